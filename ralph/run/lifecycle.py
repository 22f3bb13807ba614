"""A run from its locks to its last event, and the steps that each of its attempts takes."""

import asyncio
import contextlib
import os
import time
from collections.abc import AsyncIterator, Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import NamedTuple

from ralph.agents.base import Mode
from ralph.errors import Cancelled, Exit, RalphError
from ralph.git.branch import Branch
from ralph.git.command import Git
from ralph.git.config import with_confined_drivers
from ralph.landing.ledger import Ledger
from ralph.prd.document import Document
from ralph.process.awake import kept_awake
from ralph.run.approval import Approver
from ralph.run.attempt import TICK_SECONDS, Attempt
from ralph.run.breaker import Breaker
from ralph.run.browsers import Browsers
from ralph.run.builder import Builder
from ralph.run.calls import AgentCalls
from ralph.run.checker import Checker
from ralph.run.chores import Chores
from ralph.run.committer import Committer
from ralph.run.currency import has_nothing_to_change, require_current, require_its_dependencies, require_nothing_missing
from ralph.run.lander import Lander
from ralph.run.limits import CallLimits, Halt, Halted, Interrupts
from ralph.run.plan import Plan
from ralph.run.pool import Show, WorkerPool
from ralph.run.preflight import Preflight
from ralph.run.prover import Prover
from ralph.run.recovery import recover, tidy_refs
from ralph.run.reviewer import Reviewer
from ralph.run.rounds import Rounds
from ralph.run.runner import Runner
from ralph.run.specs import Specs
from ralph.store import events as e
from ralph.store import locks
from ralph.store.backlog import Backlog
from ralph.store.chores import SYNC
from ralph.store.event_store import EventStore, Listener
from ralph.store.events import RunStatus
from ralph.store.project import worktrees_home
from ralph.store.status_writer import StatusWriter


class Ending(NamedTuple):
    halt: Halt
    document: Document
    """The run's own, since the user may be on a branch with another PRD."""


def run_project(plan: Plan, listeners: Iterable[Listener], show: Show, interrupts: Interrupts) -> Ending:
    project = plan.project
    with locks.hold_project(project), locks.hold_branch(project, plan.repository.common_dir, plan.branch), kept_awake():
        project.make_runtime()
        return asyncio.run(Run(plan, listeners, show, interrupts).execute())


class Run:
    """Puts the parts together. Each is given what it needs, and none is given this."""

    def __init__(self, plan: Plan, listeners: Iterable[Listener], show: Show, interrupts: Interrupts) -> None:
        project, settings = plan.project, plan.settings
        breaker = Breaker(settings)
        store = EventStore(project, replay_to=[breaker.observe])
        store.listeners += listeners
        limits = CallLimits(settings, store.state, interrupts)
        plan.repository.git = _git_for_a_run(plan, limits.must_end_now)
        backlog = Backlog(project, plan.repository, store, plan.branch)
        specs = Specs(plan.repository, settings, project.name, plan.wall)
        git = plan.repository.git
        rounds = Rounds(store, settings)
        checker = Checker(git, specs, store, rounds)
        browsers = Browsers(plan.repository, settings, specs, store)

        self._plan = plan
        self._store = store
        self._backlog = backlog
        self._limits = limits
        self._status = StatusWriter(project, store.state, backlog)
        self._branch = Branch(plan.repository, plan.branch, worktrees_home(), store.notice)
        self._pool = WorkerPool(project, settings.max_log_mb, show, limits.must_end_now)
        self._calls = AgentCalls(plan, store, limits, backlog)
        self._preflight = Preflight(plan, self._branch, store, specs, checker, rounds, self._pool, browsers)
        self._builder = Builder(plan, store, backlog, specs, self._calls, browsers)
        committer = Committer(plan, store, specs, checker, rounds)
        prover = Prover(git, specs, store, checker, rounds)
        self._approver = Approver(plan, store, committer, checker, prover, Reviewer(git, store, specs, self._calls))
        self._chores = Chores(plan, store, backlog, specs, self._builder, self._approver)
        self._lander = Lander(plan, self._branch, store, backlog, specs, checker)
        self._runner = Runner(plan, store, backlog, limits, breaker, self._pool, self._attempt)
        store.listeners.append(self._status.hear)

    async def execute(self) -> Ending:
        state = self._store.state
        settings = self._plan.settings
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(settings.jobs + 2))
        crashed_on = state.run.branch if state.run and not state.ended else None
        refs = self._plan.repository.refs()
        self._store.record(_run_started(self._plan))
        halt = Halt(RunStatus.ERROR, "a bug in Ralph", Exit.BUG)
        try:
            async with _every_tick(self._status.write_if_due):
                halt = await self._work(crashed_on)
        except Halted as halted:
            halt = halted.halt
        except Cancelled:
            halt = self._limits.halt(time.time()) or Halt(RunStatus.STOPPED, "stopped on request")
        except RalphError as error:
            halt = Halt(RunStatus.ERROR, str(error), error.exit_code)
        except OSError as error:
            halt = Halt(RunStatus.ERROR, f"{error}. Fix that and start again; no work is lost.", Exit.STORIES_LEFT)
        finally:
            self._pool.shutdown()
            with contextlib.suppress(OSError):  # on a full disk this is a crash, which the next run recovers from
                self._close(halt, refs)
            self._status.write(live=False)
        return Ending(halt, self._backlog.document)

    async def _attempt(self, attempt: Attempt) -> bool:
        tip = await self._lander.verified_tip(attempt)
        attempt.required = self._store.state.required
        if attempt.history.chore:
            return await self._chore(attempt, tip)
        require_its_dependencies(attempt, self._backlog)
        patch, claim = await self._builder.finished_work(attempt, tip)
        require_current(attempt, self._backlog)
        if has_nothing_to_change(attempt, patch, self._plan.repository.git):
            self._backlog.decline(attempt.story.id, claim.get("SUMMARY", ""))
            return False
        candidate = await self._approver.approve(attempt, patch, claim)
        await self._lander.land(attempt, candidate)
        return True

    async def _chore(self, attempt: Attempt, tip: str) -> bool:
        if candidate := await self._chores.candidate(attempt, tip):
            await self._lander.land_chore(attempt, candidate)
        else:
            self._store.record(e.ChoreEnded(story=attempt.story.id))
        return bool(candidate)

    async def _work(self, crashed_on: str | None) -> Halt:
        async with _every_tick(self._runner.obey):  # so that `stop` is heard before the loop has begun
            await recover(self._plan, self._store, self._builder, crashed_on)
        self._announce()
        while True:
            halt = await self._round()
            if not (self._plan.settings.wait and halt.status == RunStatus.BLOCKED and self._runner.has_a_question()):
                return halt
            if ended := await self._runner.wait_for_a_person():
                return ended
            self._branch.tip = ""  # what was done to it meanwhile is a person's doing

    async def _round(self) -> Halt:
        """Until nothing more can start."""
        plan, state = self._plan, self._store.state
        ledger = self._follow_git()
        for story in list(state.histories):
            self._runner.park_if_due(story)
        if ledger.only_in_base and self._runner.startable() and SYNC not in state.chores:
            self._store.notice(f"Some stories are only in the base, so that is merged into {plan.branch} first.")
            self._store.submit(e.Sync())
            self._runner.obey()
        startable = self._runner.startable()
        required = state.required.for_new_run(plan.settings.checks, self._backlog.document.proposed_checks)
        if not (startable or self._preflight.is_due(required)):
            return self._runner.ending(None)
        self._pool.grow(min(plan.settings.jobs, len(startable)))
        if not (state.ready and self._branch.tip == ledger.start == state.verified_tip):
            async with _every_tick(self._runner.obey):
                await self._preflight.run(ledger, required, startable, self._is_stopping)
        held = await self._runner.loop()
        self._follow_git()
        return self._runner.ending(held)

    def _follow_git(self) -> Ledger:
        self._branch.look()
        self._backlog.refresh()
        ledger = self._backlog.follow_git()
        require_nothing_missing(self._backlog, self._store.state)
        return ledger

    def _is_stopping(self) -> bool:
        return bool(self._store.state.stop) or self._limits.must_end_now()

    def _announce(self) -> None:
        for notice in (self._backlog.document.reading, *self._plan.notices):
            self._store.notice(notice)
        if self._store.state.paused:
            name = self._plan.project.argument
            self._store.notice(f"The project is paused. No call is made until `ralph resume {name}`.")

    def _close(self, halt: Halt, refs_before: dict[str, str]) -> None:
        plan, state = self._plan, self._store.state
        with contextlib.suppress(RalphError, Cancelled):
            if self._branch.tip:
                self._branch.look()  # an agent without a wall may have left its own commits there
            tidy_refs(self._builder, state)
        moved = []
        with contextlib.suppress(RalphError, Cancelled):
            moved = plan.repository.moved_since(
                refs_before, {plan.branch, *locks.branches_of(plan.repository.common_dir)}
            )
        self._backlog.refresh()
        self._store.record(e.RunEnded(status=halt.status, reason=halt.reason, red=state.red, moved_refs=moved))
        self._backlog.close()


def _git_for_a_run(plan: Plan, abort: Callable[[], bool]) -> Git:
    """Its filters are confined too, since the user may have the story branch checked out."""
    git = with_confined_drivers(plan.repository.git, plan.repository.config, plan.wall)
    return replace(git, seconds=plan.settings.check_timeout * 60, abort=abort)


def _run_started(plan: Plan) -> e.RunStarted:
    settings = plan.settings
    return e.RunStarted(
        pid=os.getpid(),
        branch=plan.branch,
        jobs=settings.jobs,
        max_calls=settings.calls,
        permissions=Mode(settings.permissions),
        story_cost_cap=settings.max_story_cost,
        tag=plan.view.document.tag,
        overrides=plan.overrides,
    )


@contextlib.asynccontextmanager
async def _every_tick(action: Callable[[], None]) -> AsyncIterator[None]:
    async def repeat() -> None:
        while True:
            action()
            await asyncio.sleep(TICK_SECONDS)

    task = asyncio.create_task(repeat())
    try:
        yield
    finally:
        task.cancel()
        with contextlib.suppress(asyncio.CancelledError):
            await task
