"""Everything that can happen to a project. The journal is a list of these."""

import time
from enum import StrEnum
from typing import Any

from pydantic import Field

from ralph.agents.base import Mode
from ralph.checks.required import RequiredChecks
from ralph.model import Model, Prose
from ralph.proof.evidence import Evidence, Grade

DONE_IN = "Done in "


class Outcome(StrEnum):
    """How an attempt ended."""

    LANDED = "landed"
    UNFINISHED = "unfinished"  # the agent did not say COMPLETE
    TIMED_OUT = "timed_out"
    CRASHED = "crashed"
    REJECTED = "rejected"  # by git, a hook, setup, a check, the want of a proof, or the review
    SUSPECT = "suspect"  # a doubt about its tests that the reviewer has not cleared
    UNCHANGED = "unchanged"  # COMPLETE, with nothing to show for it
    CONFLICT = "conflict"  # sound by itself, but not with what landed meanwhile
    BLOCKED = "blocked"
    INTERRUPTED = "interrupted"
    DEFERRED = "deferred"  # no call was allowed just then
    LIMITED = "limited"
    OUTAGE = "outage"


NOT_THE_STORYS_DOING = (Outcome.INTERRUPTED, Outcome.DEFERRED, Outcome.LIMITED, Outcome.OUTAGE)


class RunStatus(StrEnum):
    CREATED = "created"
    RUNNING = "running"
    WAITING = "waiting"
    PAUSED = "paused"
    COMPLETE = "complete"
    BLOCKED = "blocked"
    HALTED = "halted"
    STOPPED = "stopped"
    ERROR = "error"
    CRASHED = "crashed"


class Circuit(StrEnum):
    CLOSED = "CLOSED"
    OPEN = "OPEN"
    HALF_OPEN = "HALF_OPEN"


class Phase(StrEnum):
    SETUP = "setup"
    AGENT = "agent"
    COMMIT = "commit"
    CHECKS = "checks"
    OLD_TESTS = "old tests"
    RED_PROOF = "red proof"
    REVIEW = "review"
    QUEUE = "queue"


class Purpose(StrEnum):
    WORK = "work"
    REVIEW = "review"


class ParkKind(StrEnum):
    FAILED = "failed"
    BLOCKED = "blocked"  # the agent has a question
    HELD = "held"  # a person must decide


class Event(Model):
    at: float = Field(default_factory=time.time)


class RunStarted(Event):
    pid: int
    branch: str
    jobs: int
    max_calls: int
    permissions: Mode = Mode.SANDBOX
    story_cost_cap: float | None = None
    tag: str = ""
    """Which of the PRD's lists it runs, where that has several."""
    overrides: dict[str, Any] | None = None
    """How this run works, as far as flags and variables said so. Commands that go on from it work in the same way."""


class RunReady(Event):
    """Preflight has passed."""

    tip: str
    target: str
    """The branch that the user was on, where the work is meant to go."""


class TipVerified(Event):
    """A person's commits on the branch have passed the checks."""

    commit: str


class ChecksChanged(Event):
    required: RequiredChecks


class StoryCostCapped(Event):
    dollars: float


class FallbackDropped(Event):
    """For the rest of this run."""

    agent: str


class RunEnded(Event):
    status: RunStatus
    reason: Prose = ""
    red: list[str] = []
    """The checks whose failure keeps the project from being complete."""
    moved_refs: list[str] = []


class Notice(Event):
    text: Prose


class Waiting(Event):
    until: float | None
    """None ends the wait, unless there is a reason: then it lasts until a person acts."""
    reason: Prose = ""


class CircuitChanged(Event):
    state: Circuit
    reason: Prose = ""
    until: float | None = None
    """The end of the cool-down. Without one, only a person closes the circuit."""
    log: str = ""


class StoryEvent(Event):
    story: str


class AttemptStarted(StoryEvent):
    title: Prose
    words: str = ""
    """`Story.words`. Release 0.1.0 did not record them."""
    worker: int
    log: str


class PhaseChanged(StoryEvent):
    phase: Phase


class CallStarted(StoryEvent):
    agent: str
    model: str | None = None
    purpose: Purpose = Purpose.WORK


class CallEnded(StoryEvent):
    cost: float | None
    input_tokens: int = 0
    output_tokens: int = 0


class WorkSaved(StoryEvent):
    ref: str
    base: str
    claim: dict[str, Prose] | None = None
    """The agent's status block, if it said COMPLETE: no call is then needed to go on."""
    left_out: list[Prose] = []
    had_conflict: bool = False
    """Release 0.1.0 recorded this in place of Conflicted."""


class Conflicted(StoryEvent):
    """The story's work was put on a newer tip, and conflicts with it."""

    paths: list[str]
    ref: str
    """Holds the story's side."""
    landed: Prose
    """The commits on the other side, a line each."""


class WorkAccepted(StoryEvent):
    """What a person's `accept` has covered."""

    findings: list[Prose]


class Landing(StoryEvent):
    """Written before the branch moves, so that a crash after the move loses nothing."""

    commit: str
    checks: list[Prose]
    """Those that passed."""
    files: list[str]
    notes: Prose
    review: str = ""
    failing: list[str] = []
    """Commands that fail on this commit through no fault of the story's."""
    uncovered: list[str] = []
    """Says where it changes code that no check covers."""
    unverified: list[Prose] = []
    """The criteria that nobody has confirmed."""
    evidence: Evidence = Evidence()
    flaky: list[Prose] = []
    change: str = ""
    """Its trailer. Release 0.1.0 wrote none."""

    @property
    def note(self) -> str:
        """Release 0.1.0 recorded the story's earlier notes before it."""
        return "".join(self.notes.rpartition(DONE_IN + self.commit[:12])[1:])

    @property
    def checked(self) -> bool:
        return bool(self.checks) and not (self.failing or self.uncovered)

    @property
    def grade(self) -> Grade:
        if not self.checked:
            return Grade.UNCHECKED
        return Grade.PROVEN if self.evidence.proving else Grade.CHECKED


class Landed(StoryEvent):
    pass


class Found(StoryEvent):
    """Git has a commit of the story's that this journal does not: another clone landed it."""

    change: str
    commit: str
    title: Prose
    words: str


class Located(StoryEvent):
    """Where one of the story's commits is now. Without a `commit`, it is missing."""

    change: str
    commit: str = ""
    reverted_by: str = ""


class ChoreBegun(StoryEvent):
    """Git's own merge or revert is on the work ref."""

    merges: str = ""
    """The commit that a sync brings in."""
    squashed: str = ""
    """The commit of the branch that it holds as a squash."""
    conflicts: list[str] = []


class ChoreEnded(StoryEvent):
    commit: str = ""
    """Empty if there was nothing to do."""
    evidence: Evidence = Evidence()


class AttemptEnded(StoryEvent):
    outcome: Outcome
    reason: Prose = ""
    feedback: Prose = ""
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


class Parked(StoryEvent):
    kind: ParkKind
    reason: Prose


class Declined(StoryEvent):
    """What the pull request has asked for needs no change, so the story is done as it was."""

    reason: Prose


class Reopened(StoryEvent):
    pass


class Replaced(StoryEvent):
    """The id now names another story, so its history no longer applies."""


class Renamed(StoryEvent):
    """A story without an id of its own was reworded, and keeps its history."""

    to: str


class Request(Event):
    """What a person asks for. Any process may append these to the journal; a run obeys them."""


class Pause(Request):
    pass


class Resume(Request):
    pass


class Stop(Request):
    now: bool = False


class Reset(Request):
    pass


class Hint(Request):
    text: Prose
    story: str | None = None


class Retry(Request):
    story: str


class Skip(Request):
    story: str


class Accept(Request):
    story: str


class Merged(Request):
    """A person's word that a missing story is in the code."""

    story: str


class Revise(Request):
    story: str
    text: Prose
    source: str = ""
    """The comment or the CI run of a pull request that it comes from."""


class Undo(Request):
    story: str


class Sync(Request):
    with_remote: bool = False
    """Merges what others have pushed to the branch, in place of the base."""


KINDS = {kind.__name__: kind for family in (Event, StoryEvent, Request) for kind in family.__subclasses__()}
