"""A run from its locks to its last event."""

import contextlib
import os
from collections.abc import Iterable

from ralph.errors import Cancelled, Exit, RalphError
from ralph.process.awake import kept_awake
from ralph.run.breaker import Breaker
from ralph.run.limits import Halt
from ralph.run.plan import Plan
from ralph.run.pool import Crew
from ralph.run.preflight import preflight
from ralph.run.recovery import drop_landed_work, recover
from ralph.run.run import Run, Show
from ralph.run.runner import Interrupts, Runner
from ralph.store import events as e
from ralph.store import locks
from ralph.store.backlog import Backlog, trusted_prd
from ralph.store.event_store import EventStore, Listener
from ralph.store.events import RunStatus
from ralph.store.status_writer import StatusWriter


def run_project(
    plan: Plan, listeners: Iterable[Listener], show: Show, interrupts: Interrupts, *, calls_agents: bool = True
) -> Halt:
    """Without `calls_agents`, only work that a person has accepted is landed."""
    project = plan.project
    with locks.hold_project(project), locks.hold_branch(project, plan.branch), kept_awake():
        project.make_runtime()
        breaker = Breaker(plan.settings)
        store = EventStore(project, [breaker.observe])
        store.listeners += listeners
        run = Run(plan, store, _open_backlog(plan, store), show)
        crashed, red_before = bool(store.state.run and not store.state.ended), store.state.red
        refs = plan.repository.refs()
        store.record(
            e.RunStarted(pid=os.getpid(), branch=plan.branch, jobs=plan.settings.jobs, max_calls=plan.settings.calls)
        )
        crew = Crew(run)
        runner = Runner(run, crew, breaker, interrupts, calls_agents)
        with StatusWriter(project, store, run.backlog):
            halt = Halt(RunStatus.ERROR, "a bug in Ralph", Exit.BUG)
            try:
                recover(run, crashed)
                halt = _work(run, crew, runner, calls_agents, must_check=bool(red_before))
            except Cancelled:
                halt = runner.halt() or Halt(RunStatus.STOPPED, "stopped on request")
            except RalphError as error:
                halt = Halt(RunStatus.ERROR, str(error), error.exit_code)
            except OSError as error:
                halt = Halt(RunStatus.ERROR, f"{error}. Mend that and start again; no work is lost.", Exit.STORIES_LEFT)
            finally:
                crew.dismiss()
                with contextlib.suppress(OSError):  # on a full disk this is a crash, which the next run mends
                    _close(run, halt, refs, red_before)
        return halt


def _open_backlog(plan: Plan, store: EventStore) -> Backlog:
    document = trusted_prd(plan.project, store.state)
    for story in document.stories:
        record = store.state.histories.get(story.id)
        if record and record.landed and not story.done:
            store.record(e.Reopened(story=story.id))  # before the copy is made, in which it would count as done
    return Backlog(plan.project, document, store.notice)


def _work(run: Run, crew: Crew, runner: Runner, calls_agents: bool, must_check: bool) -> Halt:
    run.backlog.refresh()
    for notice in run.plan.notices:
        run.store.notice(notice)
    if run.state.paused:
        run.store.notice(f"The project is paused. No call is made until `ralph resume {run.project.argument}`.")
    for story in list(run.state.histories):
        runner.park_if_due(story)
    startable = runner.startable()
    if not (startable or must_check):
        return runner.ending(None)
    preflight(run, crew.hire(max(1, min(run.settings.jobs, startable))), runner.obey, calls_agents and startable > 0)
    return runner.loop()


def _close(run: Run, halt: Halt, refs: dict[str, str], red_before: list[str]) -> None:
    with contextlib.suppress(RalphError):
        if run.branch.tip:
            run.branch.look()  # an interrupted agent may have left its own commits there
        drop_landed_work(run)
    moved = []
    with contextlib.suppress(RalphError):
        moved = run.plan.repository.moved_since(refs, {run.branch.name, *locks.branches_of(run.project.root)})
    run.backlog.refresh()
    red = run.policy.still_red() if run.state.ready else red_before
    run.store.record(e.RunEnded(status=halt.status, reason=halt.reason, red=red, moved_refs=moved))
    if not any(record.landing for record in run.state.histories.values()):
        run.backlog.close()
