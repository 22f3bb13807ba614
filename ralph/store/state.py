"""What the journal adds up to. The run, the status, the dashboard and the report all read this."""

from collections import defaultdict, deque
from dataclasses import dataclass, field

from ralph.store import events as e
from ralph.store.events import Circuit, Outcome, ParkKind, Phase, Purpose

HOUR = 3600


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
    """One story's history."""

    attempts: list[AttemptHistory] = field(default_factory=list)
    spend: Spend = field(default_factory=Spend)
    seconds: float = 0
    hints: list[str] = field(default_factory=list)
    work: e.WorkSaved | None = None
    claim: dict[str, str] | None = None
    left_out: list[str] = field(default_factory=list)
    had_conflict: bool = False
    landing: e.Landing | None = None
    landed: e.Landing | None = None
    parked: e.Parked | None = None
    skipped: bool | None = None
    """None leaves it to the PRD."""
    accepted: bool = False
    tries: list[e.AttemptEnded] = field(default_factory=list)
    """The attempts that count against the story, since a person last queued it."""
    dollars_forgiven: float = 0

    @property
    def failures(self) -> int:
        return sum(attempt.failed for attempt in self.tries)

    @property
    def last(self) -> e.AttemptEnded | None:
        """The latest attempt that says something about the story itself."""
        return next((a.end for a in reversed(self.attempts) if a.end and a.end.counts), None)

    def requeue(self) -> None:
        self.parked, self.skipped, self.accepted = None, False, False
        self.tries, self.dollars_forgiven = [], self.spend.dollars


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
        self.ended: e.RunEnded | None = None
        self.ready = False
        self.red: list[str] = []
        """The checks that --allow-red let through and that still failed when a run last ended."""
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

    def calls_in_hour(self, now: float) -> int:
        return sum(moment > now - HOUR for moment in self.call_times)

    def apply(self, event: e.Event) -> None:
        if isinstance(event, e.Request):
            self._obey(event)
        elif isinstance(event, e.StoryEvent):
            self._story_event(event, self.histories[event.story], self.active.get(event.story))
        else:
            self._run_event(event)
        self.updated_at = event.at

    def _run_event(self, event: e.Event) -> None:
        match event:
            case e.RunStarted():
                self._close_attempts("cut short by a crash")
                _end(self.updated_at, self.runs, self.waits)
                self.runs.append(Period(event.at))
                self.notices.clear()
                if self.run and self.run.branch != event.branch:
                    self.first_ready = None
                self.run, self.ended, self.stop, self.waiting = event, None, None, None
                self.ready, self.run_spend = False, Spend()
            case e.RunReady():
                self.ready, self.first_ready = True, self.first_ready or event
            case e.RunEnded():
                self._close_attempts("the run ended")
                _end(event.at, self.runs, self.waits)
                self.ended, self.red, self.waiting, self.paused = event, event.red, None, False
            case e.Waiting():
                self.waiting = event if event.until else None
                _end(event.at, self.waits)
                self.waits += [Period(event.at, None, event.reason)] if event.until else []
            case e.Notice():
                self.notices.append(event)
            case e.CircuitChanged():
                self.circuit = event

    def _story_event(self, event: e.Event, record: StoryHistory, attempt: AttemptHistory | None) -> None:
        match event:
            case e.AttemptStarted():
                self.active[event.story] = attempt = AttemptHistory(event)
                record.attempts.append(attempt)
                self.attempt_count += 1
            case e.PhaseChanged() if attempt:
                attempt.phase = event.phase
            case e.CallStarted():
                self.call_times.append(event.at)
                while self.call_times[0] <= event.at - HOUR:
                    self.call_times.popleft()
                if attempt:
                    attempt.phase = Phase.AGENT if event.purpose == Purpose.WORK else Phase.REVIEW
                    attempt.in_call = attempt.called = True
            case e.CallEnded():
                for spend in (record.spend, self.spend, self.run_spend):
                    spend.add(event)
                if attempt:
                    attempt.in_call = False
            case e.WorkSaved():
                record.work, record.claim = event, event.claim
                record.left_out = list(dict.fromkeys(record.left_out + event.left_out))
                record.had_conflict |= event.had_conflict
            case e.Landing():
                record.landing = event
            case e.Landed():
                record.landed, record.landing = record.landing, None
                record.work = record.claim = record.parked = None
            case e.AttemptEnded() if attempt:
                del self.active[event.story]
                attempt.end = event
                record.seconds += max(0, event.at - attempt.start.at)
                if event.counts:
                    record.tries.append(event)
                    record.claim = None
            case e.Parked():
                record.parked, record.accepted = event, False
            case e.Reopened():
                record.landed, record.left_out, record.had_conflict = None, [], False
                record.requeue()
            case e.Replaced():
                del self.histories[event.story]

    def _obey(self, request: e.Request) -> None:
        match request:
            case e.Pause() | e.Resume():
                self.paused = isinstance(request, e.Pause)
                if not (self.paused or (self.stop and self.stop.now)):
                    self.stop = None
            case e.Stop():
                self.stop = self.stop if self.stop and self.stop.now else request
            case e.Reset():
                self.circuit, self.paused = e.CircuitChanged(state=Circuit.CLOSED), False
                for record in self.histories.values():
                    if (record.parked or record.tries) and not (record.skipped or record.landed):
                        record.requeue()
            case e.Hint(text=text, story=story):
                (self.histories[story].hints if story else self.hints).append(text)
                for name, attempt in self.active.items():
                    attempt.missed_hint |= story in (None, name)
                for record in [self.histories[story]] if story else self.histories.values():
                    if (story and (record.parked or record.skipped)) or (
                        record.parked and record.parked.kind == ParkKind.BLOCKED
                    ):
                        record.requeue()
            case e.Retry(story=story):
                self.histories[story].requeue()
            case e.Skip(story=story):
                self.histories[story].skipped = True
            case e.Accept(story=story):
                record = self.histories[story]
                record.requeue()
                record.accepted, record.claim = True, {"SUMMARY": "Accepted by a person."}

    def _close_attempts(self, reason: str) -> None:
        moment = self.updated_at or 0
        for story, attempt in list(self.active.items()):
            record = self.histories[story]
            if attempt.in_call:
                self._story_event(e.CallEnded(story=story, cost=None), record, attempt)
            outcome = Outcome.LANDED if record.landed else Outcome.INTERRUPTED
            self._story_event(e.AttemptEnded(story=story, outcome=outcome, reason=reason, at=moment), record, attempt)


def _end(moment: float | None, *histories: list[Period]) -> None:
    for periods in histories:
        if periods and periods[-1].end is None:
            periods[-1].end = moment
