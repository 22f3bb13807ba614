"""The loop."""

import signal
import time

from ralph.errors import Exit
from ralph.prd.story import Story
from ralph.run.breaker import Breaker
from ralph.run.limits import Go, Halt, Wait
from ralph.run.pool import Crew, Shift
from ralph.run.recovery import reopen
from ralph.run.run import Run
from ralph.run.scheduler import Scheduler, parking
from ralph.store import events as e
from ralph.store.events import RunStatus
from ralph.store.status import story_state
from ralph.text import count, some

TICK_SECONDS = 0.1


class Interrupts:
    """Set from a signal handler, where taking a lock could hang."""

    number = 0


class Runner:
    def __init__(self, run: Run, crew: Crew, breaker: Breaker, interrupts: Interrupts, calls_agents: bool) -> None:
        self._run, self._crew, self._breaker = run, crew, breaker
        self._interrupts, self._calls_agents = interrupts, calls_agents
        self._scheduled_for: object = None
        self._iterations = 0

    def loop(self) -> Halt:
        while True:
            with self._run.store.lock:
                self._run.backlog.refresh(repair=False)
                self.obey()
                if change := self._breaker.verdict(time.time()):
                    self._run.store.record(change)
                held = self._dispatch()
                if not self._crew.shifts and not isinstance(held, Wait):
                    return self.ending(held)
                self._announce(held)
            for shift in self._crew.finished(TICK_SECONDS):
                self._settle(shift)

    def obey(self) -> bool:
        """Acts on requests and signals. Returns whether the run is to stop."""
        run = self._run
        for request in run.store.requests():
            match request:
                case e.Stop(now=True) | e.Reset():
                    self._crew.cancel()
                case e.Skip(story=story):
                    self._crew.cancel(story)
                case e.Retry(story=story) if run.state.histories[story].landed or self._is_done(story):
                    reopen(run, story)
                    self._scheduled_for = None
        if cut := bool(self._interrupts.number or time.time() >= run.gate.deadline):
            self._crew.cancel()
        return cut or bool(run.state.stop)

    def halt(self) -> Halt | None:
        if number := self._interrupts.number:
            return Halt(RunStatus.STOPPED, f"stopped by {signal.Signals(number).name}", 128 + number)
        return self._run.gate.halt(time.time())

    def ending(self, held: Halt | None) -> Halt:
        run = self._run
        run.backlog.refresh()
        left = [story.id for story in run.backlog.document.stories if not story.done]
        red = some(f"`{command}`" for command in run.policy.still_red())
        if left:
            return held or self.halt() or Halt(RunStatus.BLOCKED, f"{count(len(left), 'story')} left that cannot start")
        if red:
            return Halt(RunStatus.BLOCKED, f"every story is done, but {red} still fails")
        return Halt(RunStatus.COMPLETE, "", Exit.OK)

    def startable(self) -> int:
        """How many stories this run can get to if all goes well."""
        return len(self._schedule().forecast(self._is_pending))

    def park_if_due(self, story: str) -> None:
        run = self._run
        if parked := parking(story, run.state.histories[story], run.settings, run.gate.story_cap):
            run.store.record(parked)

    def _dispatch(self) -> Wait | Halt | None:
        """Starts what can start, and returns what holds back the rest."""
        run, crew = self._run, self._crew
        if self._interrupts.number or run.state.stop or time.time() >= run.gate.deadline:
            return self.halt()
        held: Wait | Halt | None = None
        for story in self._schedule().ready(self._is_pending) if crew.has_room else ():
            record = run.state.histories.get(story.id)
            needs_call = not record or record.claim is None or (run.settings.review and not record.accepted)
            if needs_call:
                decision = held or self._may_call(review=bool(record and record.claim is not None))
                if not isinstance(decision, Go):
                    held = decision
                    continue
            crew.launch(story, needs_call)
            if not crew.has_room:
                break
        return held

    def _schedule(self) -> Scheduler:
        """Made anew whenever the PRD has changed."""
        run = self._run
        if self._scheduled_for is not run.backlog.document:
            self._scheduled_for = run.backlog.document
            self._scheduler = Scheduler(run.backlog.document.stories, run.settings.jobs)
            for story in run.backlog.document.stories:
                if not story.done and story.id in run.state.histories and run.state.histories[story.id].landed:
                    run.store.record(e.Reopened(story=story.id))
        return self._scheduler

    def _may_call(self, review: bool) -> Go | Wait | Halt:
        run, most = self._run, self._run.settings.max_iterations
        if not self._calls_agents:
            return Halt(RunStatus.STOPPED, "only accepted work was landed")
        if most and self._iterations + len(self._crew.shifts) >= most:
            return self.halt() or Halt(RunStatus.STOPPED, f"the limit of {count(most, 'iteration')} is reached")
        agents = run.plan.reviewers if review else run.plan.workers
        return run.gate.decide(agents, time.time(), self._crew.about_to_call)

    def _announce(self, held: Wait | Halt | None) -> None:
        wait = held if isinstance(held, Wait) else Wait()
        known = self._run.state.waiting
        if wait.until != (known.until if known else None):
            self._run.store.record(e.Waiting(until=wait.until, reason=wait.reason))

    def _settle(self, shift: Shift) -> None:
        assert shift.ended
        self._iterations += shift.ended.counts
        with self._run.store.lock:
            self._run.store.record(shift.ended)
            self._run.backlog.refresh()
            self.park_if_due(shift.story.id)
        if shift.error:
            raise shift.error

    def _is_pending(self, story: Story) -> bool:
        return story_state(story, self._run.state, live=True) == "pending"

    def _is_done(self, story: str) -> bool:
        return story in (stories := self._run.backlog.document.by_id) and stories[story].done
