"""Everything that can happen to a project. The journal is a list of these."""

import time
from dataclasses import dataclass, field
from enum import StrEnum


class Outcome(StrEnum):
    """How an attempt ended."""

    LANDED = "landed"
    UNFINISHED = "unfinished"  # the agent did not say COMPLETE
    TIMED_OUT = "timed_out"
    CRASHED = "crashed"
    REJECTED = "rejected"  # by a check, a hook, setup, the test-first proof or the review
    SUSPECT = "suspect"  # it weakens the tests
    UNCHANGED = "unchanged"  # COMPLETE, with nothing to show for it
    CONFLICT = "conflict"  # sound by itself, but not with what landed meanwhile
    BLOCKED = "blocked"
    INTERRUPTED = "interrupted"
    DEFERRED = "deferred"  # no call was allowed just then
    LIMITED = "limited"
    OUTAGE = "outage"


NOT_THE_STORYS_DOING = (Outcome.INTERRUPTED, Outcome.DEFERRED, Outcome.LIMITED, Outcome.OUTAGE)


@dataclass
class Event:
    at: float = field(default_factory=time.time, kw_only=True)


@dataclass
class RunStarted(Event):
    pid: int
    branch: str
    jobs: int
    max_calls: int


@dataclass
class RunReady(Event):
    """Preflight has passed."""

    tip: str
    target: str
    """The branch that the user was on, where the work is meant to go."""


@dataclass
class RunEnded(Event):
    status: str
    reason: str = ""
    red: list[str] = field(default_factory=list)
    moved_refs: list[str] = field(default_factory=list)


@dataclass
class Notice(Event):
    text: str


@dataclass
class Waiting(Event):
    until: float | None
    """None ends the wait."""
    reason: str = ""


@dataclass
class CircuitChanged(Event):
    state: str
    reason: str = ""
    until: float | None = None
    """The end of the cool-down. Without one, only a person closes the circuit."""
    log: str = ""


@dataclass
class AttemptStarted(Event):
    story: str
    title: str
    worker: int
    log: str


@dataclass
class PhaseChanged(Event):
    story: str
    phase: str


@dataclass
class CallStarted(Event):
    story: str
    agent: str
    model: str | None = None
    purpose: str = "work"


@dataclass
class CallEnded(Event):
    story: str
    cost: float | None
    input_tokens: int = 0
    output_tokens: int = 0


@dataclass
class WorkSaved(Event):
    story: str
    ref: str
    base: str
    claim: dict[str, str] | None = None
    """The agent's status block, if it said COMPLETE: no call is then needed to go on."""
    left_out: list[str] = field(default_factory=list)
    had_conflict: bool = False


@dataclass
class Landing(Event):
    """Written before the branch moves, so that a crash after the move loses nothing."""

    story: str
    commit: str
    checks: list[str]
    files: list[str]
    notes: str
    review: str = ""


@dataclass
class Landed(Event):
    story: str


@dataclass
class AttemptEnded(Event):
    story: str
    outcome: str
    reason: str = ""
    feedback: str = ""
    """For the story's next prompt."""
    progress: bool = False

    @property
    def counts(self) -> bool:
        return self.outcome not in NOT_THE_STORYS_DOING

    @property
    def failed(self) -> bool:
        if self.outcome in (Outcome.UNFINISHED, Outcome.TIMED_OUT):
            return not self.progress
        return self.outcome in (Outcome.CRASHED, Outcome.REJECTED, Outcome.SUSPECT)


@dataclass
class Parked(Event):
    story: str
    kind: str
    """`failed`, `blocked` (the agent has a question) or `held` (a person must decide)."""
    reason: str


@dataclass
class Reopened(Event):
    story: str


@dataclass
class Replaced(Event):
    """The id now names another story, so its history no longer applies."""

    story: str


@dataclass
class Request(Event):
    """What a person asks for. Any process may append these to the journal; a run obeys them."""


@dataclass
class Pause(Request):
    pass


@dataclass
class Resume(Request):
    pass


@dataclass
class Stop(Request):
    now: bool = False


@dataclass
class Reset(Request):
    pass


@dataclass
class Hint(Request):
    text: str
    story: str | None = None


@dataclass
class Retry(Request):
    story: str


@dataclass
class Skip(Request):
    story: str


@dataclass
class Accept(Request):
    story: str
