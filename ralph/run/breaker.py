"""The circuit breaker: it hears events and says when the circuit should change. No I/O."""

import re
from collections import Counter

from ralph.store import events as e
from ralph.store.events import Circuit, Outcome, ParkKind
from ralph.store.settings import Settings
from ralph.text import count

MAX_COOLDOWN = 900
# What differs between two sightings of one error: durations, clock times, addresses and hashes.
_INCIDENTAL = re.compile(r"\d+(?:\.\d+)? ?m?s\b|\d+\.\d+|\d\d:\d\d:\d\d|\b(?:0x)?[0-9a-f]{7,}\b")
_NEUTRAL = (Outcome.BLOCKED, Outcome.UNCHANGED, Outcome.CONFLICT)


class Breaker:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._circuit = e.CircuitChanged(state=Circuit.CLOSED)
        self._logs: dict[str, str] = {}
        self._last: e.AttemptEnded | None = None
        self._forget()

    def _forget(self) -> None:
        self._idle = self._parked = self._cooldowns = 0
        self._errors: Counter[str] = Counter()
        self._outage: e.AttemptEnded | None = None
        self._answered = False

    def observe(self, event: e.Event) -> None:
        match event:
            case e.Reset():
                self._circuit = e.CircuitChanged(state=Circuit.CLOSED)
                self._forget()
            case e.Landed():
                self._forget()
                self._answered = True
            case e.CircuitChanged():
                self._circuit, self._outage, self._answered = event, None, False
                self._cooldowns = 0 if event.state == Circuit.CLOSED else self._cooldowns + bool(event.until)
            case e.AttemptStarted():
                self._logs[event.story] = event.log
            case e.Parked(kind=ParkKind.FAILED):
                self._parked += 1
            case e.AttemptEnded(outcome=Outcome.OUTAGE):
                self._outage = event
            case e.AttemptEnded() if event.counts:
                self._answered = True
                if event.outcome not in (*_NEUTRAL, Outcome.LANDED):
                    self._last = event
                    self._idle = 0 if event.progress else self._idle + 1
                    self._errors[_INCIDENTAL.sub("", event.reason + event.feedback)] += event.failed

    def verdict(self, now: float) -> e.CircuitChanged | None:
        circuit = self._circuit
        if circuit.state == Circuit.OPEN:
            cooled = circuit.until is not None and now >= circuit.until
            return e.CircuitChanged(state=Circuit.HALF_OPEN, reason=circuit.reason) if cooled else None
        if self._last and (reason := self._stuck()):
            log = self._logs.get(self._last.story, "")
            return e.CircuitChanged(
                state=Circuit.OPEN, reason=f"{reason}; the last: {self._last.reason}", until=None, log=log
            )
        if self._outage:
            pause = min(self._settings.cooldown_seconds * 2 ** min(self._cooldowns, 30), MAX_COOLDOWN)
            log = self._logs.get(self._outage.story, "")
            return e.CircuitChanged(
                state=Circuit.OPEN, reason=f"an outage: {self._outage.reason}", until=now + pause, log=log
            )
        if circuit.state == Circuit.HALF_OPEN and self._answered:
            return e.CircuitChanged(state=Circuit.CLOSED)
        return None

    def _stuck(self) -> str | None:
        if self._idle >= self._settings.breaker_no_progress:
            return f"{count(self._idle, 'call')} in a row without progress"
        if (most := max(self._errors.values(), default=0)) >= self._settings.breaker_same_error:
            return f"the same error {count(most, 'time')}"
        if self._parked >= self._settings.breaker_parked:
            return f"{count(self._parked, 'story')} in a row parked as failed"
        return None
