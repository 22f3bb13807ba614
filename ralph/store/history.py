"""What the journal says about one story."""

from dataclasses import dataclass, field

from ralph.git.work_refs import UNMERGED
from ralph.store import events as e
from ralph.store.events import Phase, Purpose
from ralph.store.story_commits import StoryCommit, StoryCommits, change_of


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
    revisions: int = 0
    """How many were queued when it began."""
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
    commits: StoryCommits = field(default_factory=StoryCommits)
    title: str = ""
    words: str = ""
    """With the title, which story this is the history of."""
    briefed: AttemptHistory | None = None
    """The attempt in which an agent last worked on it."""
    revisions: list[e.Revise] = field(default_factory=list)
    """Those that are still to be made."""
    declined: dict[str, str] = field(default_factory=dict)
    """By their source, the revisions that called for no change, and why."""
    chore: e.Sync | e.Undo | None = None
    """What is still to be done, if this is the history of no story."""
    chore_begun: e.ChoreBegun | None = None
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
    def landed(self) -> StoryCommit | None:
        return self.commits.latest

    @property
    def wishes(self) -> list[str]:
        """All that a person has said of it beyond the PRD."""
        made = [revision for commit in self.commits.present for revision in commit.revisions]
        return [*self.hints, *(revision.text for revision in (*made, *self.revisions))]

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

    def revise(self, revision: e.Revise) -> None:
        if not self.revisions:
            self._reopen()
        self.revisions.append(revision)
        self.requeue()

    def skip(self) -> None:
        """Without its revisions a story is done as it was, and a chore is called off."""
        if self.revisions and self.commits.present:
            self.revisions = []
            self._close()
        elif self.chore:
            self.chore = None
            self._forget_work()
        else:
            self.skipped = True

    def queue_chore(self, chore: e.Sync | e.Undo) -> None:
        self.chore = chore
        self._reopen()

    def apply(self, event: e.StoryEvent) -> None:
        if self.attempts and not self.attempts[-1].end:
            self._follow_attempt(self.attempts[-1], event)
        match event:
            case e.AttemptStarted():
                self.attempts.append(AttemptHistory(event, revisions=len(self.revisions)))
                self.title, self.words = event.title, event.words
            case e.CallStarted(purpose=Purpose.WORK):
                self.accepted = self.awaits_review = False
                self.claim = None
                self.briefed = self.attempts[-1] if self.attempts else None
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
            case e.Parked():
                self.parked = event
                self.accepted = False
            case _:
                self._follow_the_branch(event)

    def _follow_the_branch(self, event: e.StoryEvent) -> None:
        match event:
            case e.Landing():
                self.landing = event
            case e.Landed() if self.landing:
                self._note_landing(self.landing)
            case e.Found():
                self.commits.add(StoryCommit(event.change, [event.commit], None, event.at, commit=event.commit))
                self.commits.is_reopened = bool(self.revisions)
                self.title, self.words = event.title, event.words
                self.parked = None
            case e.Located():
                self.commits.locate(event)
            case e.Reopened():
                self.revisions = [each for commit in self.commits.missing for each in commit.revisions] + self.revisions
                self._reopen()
                self.commits.is_built_anew = True
                self.claim = None  # a revision's work is not the whole story
            case e.Declined():
                self.declined |= {revision.source: event.reason for revision in self._take_revisions()}
                self._close()
            case e.ChoreBegun():
                self.chore_begun = event
                self.briefed = None
            case e.ChoreEnded():
                self.chore = None
                self._forget_work()

    def _note_landing(self, landing: e.Landing) -> None:
        change, made = change_of(landing.story, landing), self._take_revisions()
        commit = StoryCommit(change, [landing.commit], landing, landing.at, self.claim or {}, made, landing.commit)
        self.commits.add(commit)
        self.landing = None
        self._close()

    def _take_revisions(self) -> list[e.Revise]:
        """Those that the latest attempt knew of."""
        known = self.attempts[-1].revisions if self.attempts else 0
        taken, self.revisions = self.revisions[:known], self.revisions[known:]
        return taken

    def _close(self) -> None:
        """A revision that came meanwhile keeps the story open."""
        self.commits.is_reopened = bool(self.revisions)
        self.commits.is_built_anew = False
        self._forget_work()

    def _forget_work(self) -> None:
        self.work = self.claim = self.parked = self.briefed = self.chore_begun = None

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
        if self.landed:
            self._forget_work()  # of a revision that was called off
        self.commits.is_reopened = True
        self.acceptance = None
        self.left_out = []
        self.had_conflict = False
        self.conflicts = {}
        self.requeue()
