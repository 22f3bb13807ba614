"""One attempt at one story: what its steps share, and how it ends without a landing."""

import threading
from dataclasses import dataclass, field

from ralph.checks.required import RequiredChecks
from ralph.checks.results import Result
from ralph.ecosystems.base import Kind
from ralph.git.patch import Patch
from ralph.prd.story import Story
from ralph.process.worker import Worker
from ralph.proof.evidence import Evidence
from ralph.store.events import Outcome
from ralph.store.history import StoryHistory

TICK_SECONDS = 0.1
"""How often the runner and a waiting attempt look for news from other threads and processes."""
type Claim = dict[str, str]
"""The status block of an agent that said COMPLETE."""


@dataclass
class Attempt:
    story: Story
    original: Story
    """The story as it stood at the run's start: an edit during the run cannot loosen what judges it."""
    history: StoryHistory
    worker: Worker
    cancelled: threading.Event
    needs_call: bool
    required: RequiredChecks = field(default_factory=RequiredChecks)
    """As they stood on the tip that it began from."""
    progress: bool = False
    denied: list[str] = field(default_factory=list)
    """Rules that would have allowed the tools that the agent was refused."""

    @property
    def own_checks(self) -> list[str]:
        return list(dict.fromkeys(self.original.checks + self.story.checks))


@dataclass(frozen=True)
class Candidate:
    """Work that may join the merge queue."""

    patch: Patch
    claim: Claim
    paths: list[str]
    change: str = ""
    review: str = ""
    evidence: Evidence = field(default_factory=Evidence)
    flaky: list[str] = field(default_factory=list)
    gained: int = 0
    """How many more tests pass than on its own base."""


class AttemptFailed(Exception):
    """`feedback` goes into the story's next prompt."""

    def __init__(self, outcome: Outcome, reason: str, feedback: str = "") -> None:
        super().__init__(reason)
        self.outcome = outcome
        self.reason = reason
        self.feedback = feedback


def rejection(failure: Result) -> AttemptFailed:
    reason = failure.summary
    lead = "The last call said COMPLETE, but"
    if failure.kind == Kind.SETUP:
        lead = "Setup does not work with this change."
    elif failure.kind in (Kind.COMMIT, Kind.COMMIT_MESSAGE):
        reason = f"the commit was refused, by a git hook or by git{failure.wall_note}: {failure.last_line}"
        lead = "Ralph committed the work with the repository's hooks, and"
    return AttemptFailed(Outcome.REJECTED, reason, f"{lead} {failure.explanation}")
