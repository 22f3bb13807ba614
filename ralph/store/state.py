"""What the journal adds up to. The run, the status, the dashboard and the report all read this."""

from collections import defaultdict, deque
from dataclasses import dataclass

from ralph.checks.required import RequiredChecks
from ralph.store import chores
from ralph.store import events as e
from ralph.store.events import Circuit, Outcome, ParkKind
from ralph.store.history import AttemptHistory, Spend, StoryHistory

HOUR = 3600


@dataclass(slots=True)
class Period:
    start: float
    end: float | None = None
    reason: str = ""


class State:
    def __init__(self) -> None:
        self.histories: defaultdict[str, StoryHistory] = defaultdict(StoryHistory)
        self.active: dict[str, AttemptHistory] = {}
        self.run: e.RunStarted | None = None
        self.first_ready: e.RunReady | None = None
        self.floor: str | None = None
        """No commit of this project's is among those that this revision comes from."""
        self.chores: dict[str, StoryHistory] = {}
        """Those that are still to be done, in the order in which they were asked for."""
        self.chores_done: list[e.ChoreEnded] = []
        self.sources: set[str] = set()
        """Of all revisions that were ever queued."""
        self.ended: e.RunEnded | None = None
        self.ready = False
        self.verified_tip: str | None = None
        self.required = RequiredChecks()
        self.red: list[str] = []
        """The checks that keep the project from being complete."""
        self.story_cost_cap: float | None = None
        self.dropped_fallbacks: set[str] = set()
        self.waiting: e.Waiting | None = None
        self.circuit = e.CircuitChanged(state=Circuit.CLOSED)
        self.paused = False
        self.stop: e.Stop | None = None
        self.hints: list[str] = []
        self.call_times: deque[float] = deque()
        self.attempt_count = 0
        self.runs: list[Period] = []
        self.waits: list[Period] = []
        self.notices: deque[e.Notice] = deque(maxlen=20)
        self.spend = Spend()
        self.run_spend = Spend()
        self.updated_at: float | None = None
        self._has_checks_event = False

    @property
    def is_stopping_now(self) -> bool:
        return bool(self.stop and self.stop.now)

    @property
    def questions(self) -> list[str]:
        """The stories whose agent has one."""
        parked = ((name, history.parked) for name, history in self.histories.items() if not history.skipped)
        return [name for name, how in parked if how and how.kind == ParkKind.BLOCKED]

    def is_being_undone(self, story: str) -> bool:
        return chores.id_of(e.Undo(story=story)) in self.chores

    def calls_in_hour(self, now: float) -> int:
        return sum(moment > now - HOUR for moment in self.call_times)

    def apply(self, event: e.Event) -> None:
        if isinstance(event, e.Request):
            self._obey(event)
        elif isinstance(event, e.StoryEvent):
            self._story_event(event)
        else:
            self._run_event(event)
        self.updated_at = event.at

    def _run_event(self, event: e.Event) -> None:
        match event:
            case e.RunStarted():
                self._start_run(event)
            case e.RunReady():
                self.ready = True
                self.first_ready = self.first_ready or event
                self.floor = self.floor or event.tip
                self.verified_tip = event.tip
            case e.TipVerified():
                self.verified_tip = event.commit
            case e.ChecksChanged():
                self.required = event.required
                self._has_checks_event = True
                self.red = event.required.blocking
            case e.StoryCostCapped():
                self.story_cost_cap = event.dollars
            case e.FallbackDropped():
                self.dropped_fallbacks.add(event.agent)
            case e.RunEnded():
                self._end_run(event)
            case e.Waiting():
                self._wait(event)
            case e.Notice():
                self.notices.append(event)
            case e.CircuitChanged():
                self.circuit = event

    def _start_run(self, event: e.RunStarted) -> None:
        self._close_attempts("cut short by a crash")
        _end(self.updated_at, self.runs, self.waits)
        self.runs.append(Period(event.at))
        self.notices.clear()
        if self.run and self.run.branch != event.branch:
            self.first_ready = None
        self.run = event
        self.ended = self.stop = self.waiting = None
        self.ready = False
        self.run_spend = Spend()
        self.story_cost_cap = event.story_cost_cap
        self.dropped_fallbacks = set()

    def _end_run(self, event: e.RunEnded) -> None:
        self._close_attempts("the run ended")
        _end(event.at, self.runs, self.waits)
        self.ended = event
        self.red = event.red
        self.waiting = None
        self.paused = False

    def _wait(self, event: e.Waiting) -> None:
        _end(event.at, self.waits)
        self.waiting = None
        if event.until or event.reason:
            self.waiting = event
            self.waits.append(Period(event.at, None, event.reason))

    def _story_event(self, event: e.StoryEvent) -> None:
        history = self.histories[event.story]
        landing, chore = history.landing, history.chore
        history.apply(event)
        match event:
            case e.AttemptStarted():
                self.active[event.story] = history.attempts[-1]
                self.attempt_count += 1
            case e.CallStarted():
                self.call_times.append(event.at)
                while self.call_times[0] <= event.at - HOUR:
                    self.call_times.popleft()
            case e.CallEnded():
                self.spend.add(event)
                self.run_spend.add(event)
            case e.Landed() if landing:
                self._note_landing(landing)
            case e.Found():
                self.floor = self.floor or f"{event.commit}^"
            case e.ChoreEnded():
                self._end_chore(event, chore)
            case e.AttemptEnded():
                self.active.pop(event.story, None)
            case e.Replaced():
                del self.histories[event.story]
            case e.Renamed():
                self.histories[event.to] = self.histories.pop(event.story)

    def _end_chore(self, event: e.ChoreEnded, chore: e.Sync | e.Undo | None) -> None:
        self.chores.pop(event.story, None)
        if isinstance(chore, e.Undo):
            self.histories[chore.story].commits.take_out_the_vouched(event.commit)
        if event.commit:
            self.chores_done.append(event)
            self.verified_tip = event.commit

    def _note_landing(self, landing: e.Landing) -> None:
        self.verified_tip = landing.commit
        # Release 0.1.0 recorded which checks had passed only with each story.
        if not self._has_checks_event and not set(landing.checks) <= set(self.required.passed):
            self.required = RequiredChecks(passed=list(dict.fromkeys(self.required.passed + landing.checks)))

    def _obey(self, request: e.Request) -> None:
        match request:
            case e.Pause():
                self.paused = True
            case e.Resume():
                self.paused = False
                if not self.is_stopping_now:
                    self.stop = None
            case e.Stop() if not self.is_stopping_now:
                self.stop = request
            case e.Reset():
                self._reset()
            case e.Hint():
                self._take_hint(request)
            case e.Retry(story=story):
                self.histories[story].requeue()
            case e.Skip(story=story):
                self.histories[story].skip()
                self.chores.pop(story, None)
            case e.Accept(story=story):
                self.histories[story].accept()
            case e.Merged(story=story):
                self.histories[story].commits.vouch()
            case e.Revise(story=story):
                self.histories[story].revise(request)
                self.sources.add(request.source)
            case e.Sync() | e.Undo():
                history = self.histories[chores.id_of(request)]
                history.queue_chore(request)
                self.chores[chores.id_of(request)] = history

    def _reset(self) -> None:
        self.circuit = e.CircuitChanged(state=Circuit.CLOSED)
        self.paused = False
        for history in self.histories.values():
            if (history.parked or history.tries) and not (history.skipped or history.landed):
                history.requeue()

    def _take_hint(self, hint: e.Hint) -> None:
        for story, attempt in self.active.items():
            if hint.story in (None, story):
                attempt.missed_hint = True
        if hint.story:
            history = self.histories[hint.story]
            history.hints.append(hint.text)
            if history.parked or history.skipped:
                history.requeue()
            return
        self.hints.append(hint.text)
        for history in self.histories.values():
            if history.parked and history.parked.kind == ParkKind.BLOCKED:
                history.requeue()

    def _close_attempts(self, reason: str) -> None:
        moment = self.updated_at or 0
        for story, attempt in list(self.active.items()):
            if attempt.in_call:
                self._story_event(e.CallEnded(story=story, cost=None))
            outcome = Outcome.LANDED if self.histories[story].landed else Outcome.INTERRUPTED
            self._story_event(e.AttemptEnded(story=story, outcome=outcome, reason=reason, at=moment))


def _end(moment: float | None, *histories: list[Period]) -> None:
    for periods in histories:
        if periods and periods[-1].end is None:
            periods[-1].end = moment
