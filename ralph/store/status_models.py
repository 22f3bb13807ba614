"""The status document: what status.json holds and `ralph status --json` prints. docs/files.md describes it."""

from enum import StrEnum

from ralph.model import Model
from ralph.proof.evidence import Grade
from ralph.store.events import Circuit, Phase, RunStatus

VERSION = 1
LIVE = (RunStatus.RUNNING, RunStatus.WAITING, RunStatus.PAUSED)


class StoryState(StrEnum):
    PENDING = "pending"
    RUNNING = "running"
    DONE = "done"
    BLOCKED = "blocked"  # the agent has a question
    PARKED = "parked"
    SKIPPED = "skipped"
    MISSING = "missing"  # it landed, and git no longer shows it


class StoryStatus(Model):
    id: str
    title: str
    state: StoryState
    attempts: int
    reason: str | None
    checked: bool | None
    """None unless Ralph landed it."""
    evidence: Grade | None = None
    """Likewise. Release 0.1.0 did not write it."""
    commit: str | None
    work_ref: str | None
    seconds: float
    cost_usd: float | None
    input_tokens: int
    output_tokens: int

    @property
    def unchecked(self) -> bool:
        return self.checked is False


class WorkerStatus(Model):
    worker: int
    story: str
    phase: Phase
    since: str


class CircuitStatus(Model):
    state: Circuit
    reason: str | None


class Need(Model):
    """Something that only a person can settle, and the command that does it."""

    what: str
    command: str
    story: str | None = None


class Status(Model):
    version: int
    project: str
    timestamp: str
    status: RunStatus
    reason: str
    pid: int | None
    branch: str | None
    loop_count: int
    current_story: str | None
    stories_complete: int
    stories_total: int
    calls_this_hour: int
    max_calls_per_hour: int
    circuit: CircuitStatus
    waiting_until: str | None
    cost_usd: float | None
    cost_is_partial: bool
    run_cost_usd: float | None
    input_tokens: int
    output_tokens: int
    seconds_left: int | None
    needs_you: list[Need]
    workers: list[WorkerStatus]
    stories: list[StoryStatus]
    repository: str = ""
    base: str | None = None
    tips: list[str] = []
    """The commits of the branch and its base that this was worked out from. Release 0.1.0 wrote none of the three."""

    @property
    def stories_unchecked(self) -> int:
        return sum(story.unchecked for story in self.stories)

    @property
    def stories_proven(self) -> int:
        return sum(story.evidence == Grade.PROVEN for story in self.stories)


class Unreadable(Model):
    """What a list of projects says of one whose stories cannot be read."""

    project: str
    repository: str
    status: RunStatus
    needs_you: list[Need]
    stories_complete: int = 0
    stories_total: int = 0
    cost_usd: float = 0
    cost_is_partial: bool = False


type Glance = Status | Unreadable
