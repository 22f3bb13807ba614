"""May an agent be called now? Every limit on calls is applied here, and nowhere else."""

import math
import signal
import time
from collections.abc import Sequence
from dataclasses import dataclass

from ralph.agents.base import Agent, FaultKind, Reply
from ralph.errors import Exit
from ralph.run.limiter import next_call_at
from ralph.store import quota
from ralph.store.events import Circuit, RunStatus
from ralph.store.settings import Settings
from ralph.store.state import State
from ralph.text import money

# Calling at the very second of the reset can still be refused.
RESET_MARGIN = 2
BLIND_WAITS = (5, 20, 60, 300, 900, 1800)


@dataclass(frozen=True)
class Go:
    agent: Agent


@dataclass(frozen=True)
class Wait:
    until: float | None = None
    """None: until something happens, such as a person resuming."""
    reason: str = ""


@dataclass(frozen=True)
class Halt:
    status: RunStatus
    reason: str
    exit_code: int = Exit.STORIES_LEFT


class Halted(Exception):
    """Ends the run from wherever it is. The calls in flight are ended, and their work is kept."""

    def __init__(self, halt: Halt) -> None:
        super().__init__(halt.reason)
        self.halt = halt


class Interrupts:
    """Set from a signal handler, where taking a lock could hang."""

    number = 0


class CallLimits:
    def __init__(self, settings: Settings, state: State, interrupts: Interrupts) -> None:
        self._settings = settings
        self._state = state
        self._interrupts = interrupts
        self._deadline = time.time() + (settings.max_time or math.inf) * 60
        self._granted: dict[str, float] = {}

    def decide(self, agents: Sequence[Agent], now: float, ahead: int = 0) -> Go | Wait | Halt:
        """`ahead` is the number of calls that were let through but have not yet begun."""
        if halt := self.halt(now):
            return halt
        state = self._state
        probing = state.circuit.state == Circuit.HALF_OPEN and (ahead or any(a.in_call for a in state.active.values()))
        if state.paused or probing or ahead >= self._settings.calls:
            return Wait()
        usable = [agents[0], *(agent for agent in agents[1:] if agent.name not in state.dropped_fallbacks)]
        waits = {agent: self._quota_wait(agent, now) for agent in usable}
        agent = min(usable, key=lambda agent: waits[agent][0])
        limit = self._settings.calls
        until, reason = max(
            waits[agent],
            (next_call_at(state.call_times, limit - ahead, now), f"the limit of {limit} calls an hour is reached"),
            (state.circuit.until or now, f"cooling down after {state.circuit.reason}"),
        )
        if until > self._deadline and not state.active:
            return Halt(RunStatus.STOPPED, f"{reason}, and the wait would pass max_time")
        return Wait(until, reason) if until > now else Go(agent)

    def halt(self, now: float) -> Halt | None:
        state, settings = self._state, self._settings
        if number := self._interrupts.number:
            return Halt(RunStatus.STOPPED, f"stopped by {signal.Signals(number).name}", 128 + number)
        if state.stop:
            return Halt(RunStatus.STOPPED, "stopped on request")
        if state.circuit.state == Circuit.OPEN and not state.circuit.until:
            return Halt(RunStatus.HALTED, f"the circuit breaker is open: {state.circuit.reason}", Exit.CIRCUIT_OPEN)
        if now >= self._deadline:
            return Halt(RunStatus.STOPPED, f"the max_time of {settings.max_time:g} minutes is reached")
        if settings.max_cost and state.run_spend.dollars >= settings.max_cost:
            return Halt(RunStatus.STOPPED, f"the max_cost of {money(settings.max_cost)} is reached")
        return None

    def must_end_now(self) -> bool:
        """Whether the run is ending without waiting for the calls in flight. Any thread may ask."""
        return bool(self._interrupts.number) or self._state.is_stopping_now or time.time() >= self._deadline

    def grant(self, story: str, stories_left: int) -> float | None:
        """The dollars that a call may spend. Calls in flight together never get more than the run has left."""
        limits = []
        if cap := self._state.story_cost_cap:
            limits.append(cap - self._state.histories[story].dollars_counted)
        if self._settings.max_cost:
            left = self._settings.max_cost - self._state.run_spend.dollars - sum(self._granted.values())
            limits.append(left / max(1, min(self._settings.jobs, stories_left) - len(self._granted)))
        if limits:
            self._granted[story] = min(limits)
        return self._granted.get(story)

    def release(self, story: str) -> None:
        self._granted.pop(story, None)

    def _quota_wait(self, agent: Agent, now: float) -> tuple[float, str]:
        known, most = quota.read(agent.name), self._settings.max_usage
        waits = [(now, ""), (known.limited_until, f"{agent.name}: {known.reason}")]
        if most and known.utilization > most:
            used = f"{agent.name}: {known.utilization:.0%} of the quota is used, and max_usage is {most:.0%}"
            waits.append((known.resets_at + RESET_MARGIN, used))
        return max(waits)


def note_quota(agent: str, reply: Reply) -> None:
    before = quota.read(agent)
    known = before.model_copy(update=_quota_news(before, reply, time.time()))
    if known != before:
        quota.write(agent, known)


def _quota_news(known: quota.Quota, reply: Reply, now: float) -> dict[str, object]:
    news: dict[str, object] = {}
    if reply.usage:
        news["utilization"], news["resets_at"] = reply.usage
    fault = reply.fault
    if not fault:
        return news | {"blind_waits": 0}
    if fault.kind != FaultKind.LIMIT:
        return news
    if fault.resets_at and fault.resets_at > now:
        return news | {"limited_until": fault.resets_at + RESET_MARGIN, "reason": fault.message}
    if known.limited_until < now:
        pause = BLIND_WAITS[min(known.blind_waits, len(BLIND_WAITS) - 1)]
        return news | {"limited_until": now + pause, "reason": fault.message, "blind_waits": known.blind_waits + 1}
    return news
