"""What the journal says about one story."""

from dataclasses import dataclass, field

from ralph.git.repository import UNMERGED
from ralph.store import events as e
from ralph.store.events import Phase, Purpose


@dataclass(slots=True)
class Spend:
    dollars: float = 0
    priced_calls: int = 0
    unpriced_calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0

    @property
    def cost(self) -> float | None:
        return None if self.unpriced_calls and not self.priced_calls else round(self.dollars, 6)

    def add(self, call: e.CallEnded) -> None:
        self.dollars += call.cost or 0
        self.priced_calls += call.cost is not None
        self.unpriced_calls += call.cost is None
        self.input_tokens += call.input_tokens
        self.output_tokens += call.output_tokens


@dataclass(slots=True)
class AttemptHistory:
    start: e.AttemptStarted
    phase: Phase = Phase.SETUP
    in_call: bool = False
    called: bool = False
    missed_hint: bool = False
    end: e.AttemptEnded | None = None


@dataclass(slots=True)
class StoryHistory:
    attempts: list[AttemptHistory] = field(default_factory=list)
    spend: Spend = field(default_factory=Spend)
    seconds: float = 0
    hints: list[str] = field(default_factory=list)
    work: e.WorkSaved | None = None
    claim: dict[str, str] | None = None
    awaits_review: bool = False
    """The claimed work cannot go on without a reviewer's call."""
    summary: str = ""
    """The agent's own, of the work that it last called complete."""
    left_out: list[str] = field(default_factory=list)
    had_conflict: bool = False
    conflicts: dict[str, e.Conflicted] = field(default_factory=dict)
    """By their refs, those that no call has finished with."""
    unmerged: list[str] = field(default_factory=list)
    """The refs with its side of conflicts that had no markers."""
    landing: e.Landing | None = None
    landed: e.Landing | None = None
    parked: e.Parked | None = None
    skipped: bool | None = None
    """None leaves it to the PRD."""
    accepted: bool = False
    """The work is as a person accepted it: no call has been made since."""
    acceptance: e.WorkAccepted | None = None
    tries: list[e.AttemptEnded] = field(default_factory=list)
    """The attempts that count against the story, since a person last queued it."""
    dollars_forgiven: float = 0

    @property
    def failures(self) -> int:
        return sum(attempt.failed for attempt in self.tries)

    @property
    def dollars_counted(self) -> float:
        """Against the story's cap."""
        return self.spend.dollars - self.dollars_forgiven

    @property
    def last(self) -> e.AttemptEnded | None:
        """The latest attempt that says something about the story itself."""
        return next((a.end for a in reversed(self.attempts) if a.end and a.end.counts), None)

    @property
    def logs(self) -> list[str]:
        return [attempt.start.log for attempt in self.attempts]

    def requeue(self) -> None:
        self.parked = None
        self.skipped = False
        self.accepted = False
        self.tries = []
        self.dollars_forgiven = self.spend.dollars

    def accept(self) -> None:
        self.requeue()
        self.accepted = True
        self.claim = {"SUMMARY": "Accepted by a person."}

    def apply(self, event: e.StoryEvent) -> None:
        if self.attempts and not self.attempts[-1].end:
            self._follow_attempt(self.attempts[-1], event)
        match event:
            case e.AttemptStarted():
                self.attempts.append(AttemptHistory(event))
            case e.CallStarted(purpose=Purpose.WORK):
                self.accepted = self.awaits_review = False
                self.claim = None
            case e.PhaseChanged(phase=Phase.REVIEW):
                self.awaits_review = True
            case e.CallEnded():
                self.spend.add(event)
            case e.Conflicted():
                self._note_conflict(event)
            case e.WorkSaved():
                self._note_work(event)
            case e.WorkAccepted():
                self.acceptance = event
            case e.Landing():
                self.landing = event
            case e.Landed():
                self.landed = self.landing
                self.landing = self.work = self.claim = self.parked = None
            case e.Parked():
                self.parked = event
                self.accepted = False
            case e.Reopened():
                self._reopen()

    def _follow_attempt(self, attempt: AttemptHistory, event: e.StoryEvent) -> None:
        match event:
            case e.PhaseChanged():
                attempt.phase = event.phase
            case e.CallStarted():
                attempt.phase = Phase.AGENT if event.purpose == Purpose.WORK else Phase.REVIEW
                attempt.in_call = attempt.called = True
            case e.CallEnded():
                attempt.in_call = False
            case e.AttemptEnded():
                attempt.end = event
                self.seconds += max(0, event.at - attempt.start.at)
                if event.counts:
                    self.tries.append(event)
                    self.claim = None

    def _note_conflict(self, conflict: e.Conflicted) -> None:
        self.had_conflict = True
        self.conflicts[conflict.ref] = conflict
        if UNMERGED in conflict.ref and conflict.ref not in self.unmerged:
            self.unmerged.append(conflict.ref)

    def _note_work(self, work: e.WorkSaved) -> None:
        self.work = work
        self.claim = work.claim
        self.left_out = list(dict.fromkeys(self.left_out + work.left_out))
        self.had_conflict |= work.had_conflict
        if work.claim is not None:
            self.conflicts = {}
            self.summary = work.claim.get("SUMMARY", "")

    def _reopen(self) -> None:
        self.landed = self.acceptance = None
        self.left_out = []
        self.had_conflict = False
        self.conflicts = {}
        self.requeue()
