"""A run from its locks to its last event."""

import contextlib
import os
from collections.abc import Iterable

from ralph.errors import Cancelled, Exit, RalphError
from ralph.loop.breaker import Breaker
from ralph.loop.crew import Crew
from ralph.loop.gate import Halt
from ralph.loop.plan import Plan
from ralph.loop.preflight import preflight
from ralph.loop.recovery import drop_landed_work, recover
from ralph.loop.run import Run, Show
from ralph.loop.runner import Interrupts, Runner
from ralph.store import events as e
from ralph.store import locks
from ralph.store.backlog import Backlog, trusted_prd
from ralph.store.ledger import Ledger, Listener
from ralph.store.status_writer import StatusWriter
from ralph.workspace.awake import kept_awake


def run_project(
    plan: Plan, listeners: Iterable[Listener], show: Show, interrupts: Interrupts, *, calls_agents: bool = True
) -> Halt:
    """Without `calls_agents`, only work that a person has accepted is landed."""
    project = plan.project
    with locks.hold_project(project), locks.hold_branch(project, plan.branch), kept_awake():
        project.make_runtime()
        breaker = Breaker(plan.settings)
        ledger = Ledger(project, [breaker.observe])
        ledger.listeners += listeners
        run = Run(plan, ledger, _open_backlog(plan, ledger), show)
        crashed, red_before = bool(ledger.state.run and not ledger.state.ended), ledger.state.red
        refs = plan.repository.refs()
        ledger.record(e.RunStarted(os.getpid(), plan.branch, plan.settings.jobs, plan.settings.calls))
        crew = Crew(run)
        runner = Runner(run, crew, breaker, interrupts, calls_agents)
        with StatusWriter(project, ledger, run.backlog):
            halt = Halt("error", "a bug in Ralph", Exit.BUG)
            try:
                recover(run, crashed)
                halt = _work(run, crew, runner, calls_agents, must_check=bool(red_before))
            except Cancelled:
                halt = runner.halt() or Halt("stopped", "stopped on request")
            except RalphError as error:
                halt = Halt("error", str(error), error.exit_code)
            except OSError as error:
                halt = Halt("error", f"{error}. Mend that and start again; no work is lost.", Exit.STORIES_LEFT)
            finally:
                crew.dismiss()
                with contextlib.suppress(OSError):  # on a full disk this is a crash, which the next run mends
                    _close(run, halt, refs, red_before)
        return halt


def _open_backlog(plan: Plan, ledger: Ledger) -> Backlog:
    document = trusted_prd(plan.project, ledger.state)
    for story in document.stories:
        record = ledger.state.records.get(story.id)
        if record and record.landed and not story.done:
            ledger.record(e.Reopened(story.id))  # before the copy is made, in which it would count as done
    return Backlog(plan.project, document, ledger.notice)


def _work(run: Run, crew: Crew, runner: Runner, calls_agents: bool, must_check: bool) -> Halt:
    run.backlog.refresh()
    for notice in run.plan.notices:
        run.ledger.notice(notice)
    if run.state.paused:
        run.ledger.notice(f"The project is paused. No call is made until `ralph resume {run.project.argument}`.")
    for story in list(run.state.records):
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
    run.ledger.record(e.RunEnded(halt.status, halt.reason, red, moved))
    if not any(record.landing for record in run.state.records.values()):
        run.backlog.close()
