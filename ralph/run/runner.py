"""The loop. It and all its attempts share one thread, so only workers run beside it, and they hold no state."""

import asyncio
import contextlib
import errno
import shutil
import threading
import time
from collections.abc import Awaitable, Callable, Iterator

from ralph.errors import Cancelled, Exit
from ralph.logs import log_name
from ralph.prd.story import Story
from ralph.run.attempt import TICK_SECONDS, Attempt, AttemptFailed
from ralph.run.breaker import Breaker
from ralph.run.limits import CallLimits, Go, Halt, Wait
from ralph.run.plan import Plan
from ralph.run.pool import WorkerPool
from ralph.run.scheduler import Scheduler, parking
from ralph.store import events as e
from ralph.store.backlog import Backlog
from ralph.store.event_store import EventStore
from ralph.store.events import Outcome, Purpose, RunStatus
from ralph.store.project import state_home
from ralph.store.status import is_left_out, story_state
from ralph.store.status_models import StoryState
from ralph.text import count, some

FULL_DISK_BYTES = 100_000
type Steps = Callable[[Attempt], Awaitable[bool]]
"""Takes an attempt to its end, or raises AttemptFailed. False if there was nothing to land."""


class Runner:
    def __init__(
        self,
        plan: Plan,
        store: EventStore,
        backlog: Backlog,
        limits: CallLimits,
        breaker: Breaker,
        pool: WorkerPool,
        steps: Steps,
    ) -> None:
        self._plan = plan
        self._settings = plan.settings
        self._store = store
        self._state = store.state
        self._backlog = backlog
        self._limits = limits
        self._breaker = breaker
        self._pool = pool
        self._steps = steps
        self._originals = dict(backlog.document.by_id)
        self._running: dict[asyncio.Task[e.AttemptEnded], Attempt] = {}
        self._scheduled_for: int | None = None
        self._iterations = 0

    async def loop(self) -> Halt | None:
        """Returns what has held back the stories that could have started."""
        try:
            while True:
                self._backlog.refresh(repair=False)
                self.obey()
                if change := self._breaker.verdict(time.time()):
                    self._store.record(change)
                held = self._dispatch()
                if not self._running and not isinstance(held, Wait):
                    return held
                self._announce(held)
                for task in await self._finished():
                    self._settle(task)
        finally:
            await self._end_attempts()

    def obey(self) -> None:
        """Acts on requests and signals."""
        requests = self._store.requests()
        for request in requests:
            match request:
                case e.Reset():
                    self._cancel()
                case e.Skip(story=story):
                    self._cancel(story)
        self._backlog.obey(requests)
        if self._limits.must_end_now():
            self._cancel()

    def ending(self, held: Halt | None) -> Halt:
        self._backlog.refresh()
        stories = [*self._backlog.chores, *self._backlog.document.stories]
        if left := sum(not (story.done or is_left_out(story, self._state)) for story in stories):
            blocked = Halt(RunStatus.BLOCKED, f"{count(left, 'story')} left that cannot start")
            if self._plan.only is not None and self._schedule().forecast(self._is_pending):
                blocked = Halt(RunStatus.STOPPED, "the other stories wait for the next start")
            return held or self._limits.halt(time.time()) or blocked
        if red := some(f"`{command}`" for command in self._state.red):
            return Halt(RunStatus.BLOCKED, f"every story is done, but {red} still fails")
        return Halt(RunStatus.COMPLETE, "", Exit.OK)

    def startable(self) -> list[Story]:
        """The stories that this run can get to if all goes well."""
        return [*filter(self._is_due, self._backlog.chores), *self._schedule().forecast(self._is_due)]

    def has_a_question(self) -> bool:
        open_ones = {story.id for story in (*self._backlog.chores, *self._backlog.document.stories) if not story.done}
        return not open_ones.isdisjoint(self._state.questions)

    async def wait_for_a_person(self) -> Halt | None:
        """Until something can start, or no question is left."""
        self._store.record(e.Waiting(until=None, reason="waiting for an answer"))
        seen = None
        while not (halt := self._limits.halt(time.time())):
            self._backlog.refresh(repair=False)
            self.obey()
            news = (self._state.updated_at, self._backlog.version)
            if news != seen and (self.startable() or not self.has_a_question()):
                break
            seen = news
            await asyncio.sleep(TICK_SECONDS)
        self._store.record(e.Waiting(until=None))
        return halt

    def park_if_due(self, story: str) -> None:
        if story not in self._backlog.document.by_id and story not in self._state.chores:
            return
        if parked := parking(story, self._state.histories[story], self._settings, self._state.story_cost_cap):
            self._store.record(parked)

    def _dispatch(self) -> Wait | Halt | None:
        """Starts what can start, and returns what holds back the rest."""
        if self._state.stop or self._limits.must_end_now():
            return self._limits.halt(time.time())
        held: Wait | Halt | None = None
        ready = self._ready()
        while len(self._running) < self._settings.jobs and (story := next(ready, None)):
            if purpose := self._next_call(story):
                decision = held or self._may_call(purpose)
                if not isinstance(decision, Go):
                    held = decision
                    continue
            self._start(story, needs_call=purpose is not None)
        return held

    def _ready(self) -> Iterator[Story]:
        """A chore changes the ground under every story, so it goes first and alone."""
        if chores := [chore for chore in self._backlog.chores if self._is_due(chore) or chore.id in self._state.active]:
            return iter([] if self._running else chores[:1])
        lacks_merged_stories = self._backlog.ledger and self._backlog.ledger.only_in_base
        return iter([]) if lacks_merged_stories else self._schedule().ready(self._is_due)

    def _schedule(self) -> Scheduler:
        """Made anew whenever the PRD has changed."""
        if self._scheduled_for != self._backlog.version:
            self._scheduled_for = self._backlog.version
            self._scheduler = Scheduler(self._backlog.document.stories, self._state, self._settings.jobs)
        return self._scheduler

    def _is_pending(self, story: Story) -> bool:
        return story_state(story, self._state, live=True) == StoryState.PENDING

    def _is_due(self, story: Story) -> bool:
        only = self._plan.only
        renamed = self._backlog.renamed
        is_in_flight = renamed and story.id in map(renamed.get, self._state.active)
        loses_its_ground = self._state.chores and any(map(self._state.is_being_undone, story.depends_on))
        return (only is None or story.id in only) and not (is_in_flight or loses_its_ground) and self._is_pending(story)

    def _next_call(self, story: Story) -> Purpose | None:
        history = self._state.histories.get(story.id)
        if history and history.chore and not history.chore_begun:
            return None
        if not history or history.claim is None:
            return Purpose.WORK
        if history.accepted:
            return None
        # The run that built it may have been told to review by a flag, so `accept` leaves it for the next start.
        return Purpose.REVIEW if history.awaits_review or not self._plan.calls_agents else None

    def _may_call(self, purpose: Purpose) -> Go | Wait | Halt:
        if not self._plan.calls_agents:
            return Halt(RunStatus.STOPPED, "only accepted work was landed")
        now = time.time()
        most = self._settings.max_iterations
        if most and self._iterations + len(self._running) >= most:
            return self._limits.halt(now) or Halt(
                RunStatus.STOPPED, f"the limit of {count(most, 'iteration')} is reached"
            )
        running = self._running.values()
        about_to_call = sum(each.needs_call and not self._state.active[each.story.id].called for each in running)
        return self._limits.decide(self._plan.agents_for(purpose), now, about_to_call)

    def _start(self, story: Story, needs_call: bool) -> None:
        log = log_name(self._state.attempt_count + 1, story.id)
        cancelled = threading.Event()
        with contextlib.ExitStack() as stack:
            worker = stack.enter_context(self._pool.worker(log, story.id, cancelled.is_set))
            number = worker.number
            self._store.record(
                e.AttemptStarted(story=story.id, title=story.title, words=story.words, worker=number, log=log)
            )
            original = self._originals.get(story.id, story)
            attempt = Attempt(story, original, self._state.histories[story.id], worker, cancelled, needs_call)
            self._running[asyncio.create_task(self._attempt(attempt, stack.pop_all()))] = attempt

    async def _attempt(self, attempt: Attempt, held_worker: contextlib.ExitStack) -> e.AttemptEnded:
        story = attempt.story.id
        with held_worker:
            try:
                has_landed = await self._steps(attempt)
            except Cancelled:
                return e.AttemptEnded(story=story, outcome=Outcome.INTERRUPTED, reason="interrupted")
            except AttemptFailed as failure:
                return _ended_by(failure, attempt)
        reason = "" if has_landed else "needed no change"
        return e.AttemptEnded(story=story, outcome=Outcome.LANDED, reason=reason, progress=True)

    async def _finished(self) -> list[asyncio.Task[e.AttemptEnded]]:
        """The attempts that end within one tick."""
        if not self._running:
            await asyncio.sleep(TICK_SECONDS)
            return []
        await asyncio.wait(self._running, timeout=TICK_SECONDS, return_when=asyncio.FIRST_COMPLETED)
        return [task for task in self._running if task.done()]

    def _settle(self, task: asyncio.Task[e.AttemptEnded]) -> None:
        del self._running[task]
        ended = task.result()
        self._iterations += ended.counts
        self._store.record(ended)
        self._backlog.refresh()
        story = ended.story
        while story not in self._backlog.document.by_id and (renamed := self._backlog.renamed.pop(story, None)):
            self._store.record(e.Renamed(story=story, to=renamed))
            story = renamed
        self.park_if_due(story)

    def _announce(self, held: Wait | Halt | None) -> None:
        wait = held if isinstance(held, Wait) else Wait()
        known = self._state.waiting
        if wait.until != (known.until if known else None):
            self._store.record(e.Waiting(until=wait.until, reason=wait.reason))

    def _cancel(self, story: str | None = None) -> None:
        for attempt in self._running.values():
            if story in (None, attempt.story.id):
                attempt.cancelled.set()

    async def _end_attempts(self) -> None:
        """After an error. Each still saves its work."""
        self._cancel()
        await asyncio.gather(*self._running, return_exceptions=True)


def _ended_by(failure: AttemptFailed, attempt: Attempt) -> e.AttemptEnded:
    if shutil.disk_usage(state_home()).free < FULL_DISK_BYTES:  # then the story is not to blame
        raise OSError(errno.ENOSPC, "No space left on device", str(state_home())) from failure
    reason = failure.reason
    if attempt.denied and (failure.outcome == Outcome.BLOCKED or not attempt.progress):
        reason += f". It was denied a tool; to permit that, add to `allow`: {some(dict.fromkeys(attempt.denied), 3)}"
    attempt.worker.log.note(f"{failure.outcome}: {reason}")
    return e.AttemptEnded(
        story=attempt.story.id,
        outcome=failure.outcome,
        reason=reason,
        feedback=failure.feedback,
        progress=attempt.progress,
    )
