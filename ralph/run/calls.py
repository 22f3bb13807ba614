"""The runner's side of an agent call: within the limits, in the journal, and again after a transient fault."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import tenacity

from ralph.agents.base import Agent, FaultKind, Mode, Reply, Request
from ralph.build.call import TRIES, Answer, CallSpec, unavailable
from ralph.process.worker import Worker
from ralph.run.attempt import Attempt, AttemptFailed
from ralph.run.limits import CallLimits, Go, note_quota
from ralph.run.plan import Plan, reading_mode
from ralph.store import events as e
from ralph.store.backlog import Backlog
from ralph.store.event_store import EventStore
from ralph.store.events import Circuit, Outcome, Purpose
from ralph.store.project import stand_ins_home
from ralph.text import duration, money


@dataclass(frozen=True)
class Call:
    attempt: Attempt
    purpose: Purpose
    agent: Agent
    model: str | None
    budget: float | None


class TransientFault(AttemptFailed):
    """The call is worth making again at once."""


class AgentCalls:
    def __init__(self, plan: Plan, store: EventStore, limits: CallLimits, backlog: Backlog) -> None:
        self._plan = plan
        self._settings = plan.settings
        self._store = store
        self._limits = limits
        self._backlog = backlog

    async def retrying[T](self, attempt: Attempt, once: Callable[[], Awaitable[T]]) -> T:
        async def pause(seconds: float) -> None:
            attempt.worker.log.say(f"A temporary fault; trying again in {duration(seconds)}.")
            await asyncio.to_thread(attempt.cancelled.wait, seconds)

        is_probe = self._store.state.circuit.state == Circuit.HALF_OPEN
        retrying = tenacity.AsyncRetrying(
            retry=tenacity.retry_if_exception_type(TransientFault),
            stop=tenacity.stop_after_attempt(1 if is_probe else TRIES),
            wait=tenacity.wait_exponential(self._settings.retry_seconds),
            sleep=pause,
            reraise=True,
        )
        return await retrying(once)

    @contextlib.contextmanager
    def granted(self, attempt: Attempt, purpose: Purpose) -> Iterator[Call]:
        """Ends the attempt if the limits allow no call just now."""
        decision = self._limits.decide(self._plan.agents_for(purpose), time.time())
        if not isinstance(decision, Go) or attempt.cancelled.is_set():
            raise _deferral()
        stories_left = sum(not story.done for story in self._backlog.document.stories)
        budget = self._limits.grant(attempt.story.id, stories_left)
        try:
            yield Call(attempt, purpose, decision.agent, self._model(attempt, decision.agent, purpose), budget)
        finally:
            self._limits.release(attempt.story.id)

    def spec(self, call: Call, prompt: str, context: Path | None = None, commands: Sequence[str] = ()) -> CallSpec:
        settings = self._settings
        works = call.purpose == Purpose.WORK
        request = Request(
            mode=Mode(settings.permissions) if works else reading_mode(call.agent, settings),
            checkout=self._plan.project.root,
            context=context,
            model=call.model,
            commands=list(commands),
            allow=settings.allow,
            tools=settings.tools,
            budget=call.budget,
            command_seconds=settings.check_timeout * 60,
        )
        return CallSpec(
            agent=call.agent.name,
            agent_command=settings.agent_command,
            request=request,
            prompt=prompt,
            seconds=settings.timeout * 60,
            hosts=settings.allow_hosts,
            stand_ins=stand_ins_home(),
        )

    def worker(self, call: Call) -> Worker:
        """The attempt's worker, which asks the runner's thread once more before it starts the agent."""
        loop = asyncio.get_running_loop()

        def may_call() -> bool:
            return asyncio.run_coroutine_threadsafe(self._begin(call), loop).result()

        return replace(call.attempt.worker, may_call=may_call)

    def on_answer(self, call: Call) -> Callable[[Answer], None]:
        """For a worker's thread, so that the cost is in the journal however long the work takes to save."""
        loop = asyncio.get_running_loop()

        async def record(answer: Answer) -> None:
            self.record(call, answer)

        return lambda answer: asyncio.run_coroutine_threadsafe(record(answer), loop).result()

    def record(self, call: Call, answer: Answer | None) -> None:
        if not answer:
            return
        reply = answer.reply
        call.attempt.denied += reply.denied
        note_quota(call.agent.name, reply)
        self._store.record(
            e.CallEnded(
                story=call.attempt.story.id,
                cost=reply.cost,
                input_tokens=reply.input_tokens,
                output_tokens=reply.output_tokens,
            )
        )

    def require_answer(self, call: Call, answer: Answer | None) -> Reply:
        """Ends the attempt unless the agent gave a final answer."""
        if answer is None:
            raise _deferral()
        if answer.cancelled:
            raise AttemptFailed(Outcome.INTERRUPTED, "interrupted")
        fault = answer.reply.fault
        if not fault and answer.timed_out:
            limit = duration(self._settings.timeout * 60)
            feedback = f"The last call was ended at its limit of {limit}."
            raise AttemptFailed(Outcome.TIMED_OUT, f"timed out after {limit}", feedback)
        if not fault:
            return answer.reply
        match fault.kind:
            case FaultKind.LIMIT:
                raise AttemptFailed(Outcome.LIMITED, fault.message)
            case FaultKind.TRANSIENT:
                failure = TransientFault if answer.worth_retrying else AttemptFailed
                raise failure(Outcome.OUTAGE, fault.message)
            case FaultKind.BUDGET:
                raise AttemptFailed(Outcome.INTERRUPTED, f"the call has spent its budget ({money(answer.reply.cost)})")
            case FaultKind.CRASH:
                raise AttemptFailed(Outcome.CRASHED, f"the agent failed: {fault.message}")
            case FaultKind.UNAVAILABLE:
                raise self._unavailable(call, fault.message)

    async def _begin(self, call: Call) -> bool:
        if call.attempt.cancelled.is_set() or not isinstance(self._limits.decide([call.agent], time.time()), Go):
            return False
        story = call.attempt.story.id
        self._store.record(e.CallStarted(story=story, agent=call.agent.name, model=call.model, purpose=call.purpose))
        return True

    def _unavailable(self, call: Call, message: str) -> Exception:
        error = unavailable(call.agent, message)
        if self._is_fallback(call.agent):
            if call.agent.name not in self._store.state.dropped_fallbacks:
                self._store.record(e.FallbackDropped(agent=call.agent.name))
                self._store.notice(f"Going on without the fallback. {error}")
            return AttemptFailed(Outcome.INTERRUPTED, message)
        own_model = call.attempt.story.model
        if own_model and own_model in message:
            return AttemptFailed(Outcome.BLOCKED, f"its model cannot be used: {message}")
        return error

    def _is_fallback(self, agent: Agent) -> bool:
        return agent in self._plan.builders[1:]

    def _model(self, attempt: Attempt, agent: Agent, purpose: Purpose) -> str | None:
        settings = self._settings
        if self._is_fallback(agent):
            return settings.fallback_model
        if purpose == Purpose.REVIEW:
            return settings.model_for_reviews(agent.name)
        ladder = list(dict.fromkeys(filter(None, (settings.model, *settings.escalate))))
        if own := attempt.story.model:
            ladder = ladder[ladder.index(own) :] if own in ladder else [own]
        return ladder[min(attempt.history.failures, len(ladder) - 1)] if ladder else None


def _deferral() -> AttemptFailed:
    return AttemptFailed(Outcome.DEFERRED, "no call is allowed just now")
