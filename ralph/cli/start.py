"""start: its options, and choosing where the run goes."""

from typing import Any

import click

from ralph.cli import arguments
from ralph.errors import RalphError
lazy from ralph.cli import running
lazy from ralph.store import locks
lazy from ralph.store import project as store
lazy from ralph.store.events import RunStatus
lazy from ralph.store.project import Project
lazy from ralph.store.status_models import LIVE
lazy from ralph.store.view import View, glance
lazy from ralph.ui.summary import print_status


@click.command()
@click.argument("names", nargs=-1, metavar="[NAME]...", shell_complete=arguments.project_names)
@click.option("--all", "every", is_flag=True, help="Run every project of this repository at once.")
@click.option("-m", "--monitor", is_flag=True, help="Run in tmux, beside the dashboard.")
@click.option("-d", "--detach", is_flag=True, help="Run in the background.")
@click.option("-s", "--status", "show_status", is_flag=True, help="Show the status instead.")
@click.option("-r", "--reset", is_flag=True, help="Close the circuit breaker, queue parked stories, and go on.")
@click.option("--dry-run", is_flag=True, help="Show the order, the checks and the first prompt. No call.")
@click.option("--wait", is_flag=True, default=None, help="Stay up while a question is open.")
@click.option("--as-before", is_flag=True, help="Use the last run's options, where none is given.")
@click.option("--only", metavar="ID", multiple=True, help="Work on this story and no other. May be repeated.")
@click.option("--rebuild", is_flag=True, help="Build the stories again that are missing from the branch.")
@click.option("--merged", is_flag=True, help="Count those stories as done: they were merged.")
@click.option("-j", "--jobs", metavar="N", help="Stories to work on at once (1).")
@click.option("-c", "--calls", metavar="N", help="Most agent calls in any hour (100).")
@click.option("-t", "--timeout", metavar="MIN", help="Minutes for one agent call (15).")
@click.option("-n", "--max-iterations", metavar="N", help="Stop after this many attempts.")
@click.option("--once", is_flag=True, help="Stop after one attempt.")
@click.option("--max-cost", metavar="USD", help="Stop when the run has cost this much.")
@click.option("--max-story-cost", metavar="USD", help="Park a story that has cost this much.")
@click.option("--max-time", metavar="MIN", help="Stop after this many minutes.")
@arguments.agent
@arguments.model
@click.option("--permissions", metavar="MODE", help="sandbox (default), edits or full.")
@click.option("--branch", metavar="NAME", help="The branch that the stories land on.")
@click.option("--review", is_flag=True, default=None, help="Have a second agent review each story.")
@click.option("--allow-red", is_flag=True, default=None, help="Start although the checks fail.")
def start(
    names: tuple[str, ...],
    every: bool,
    monitor: bool,
    detach: bool,
    show_status: bool,
    reset: bool,
    dry_run: bool,
    once: bool,
    rebuild: bool,
    merged: bool,
    **flags: Any,
) -> int:
    """Run the loop until every story is done or needs you."""
    flags = {key: value for key, value in flags.items() if value not in (None, False, ())}
    flags |= {"max_iterations": "1"} if once else {}
    projects = _chosen(names, every, reset)
    if show_status or dry_run:
        for project in projects:
            if show_status:
                print_status(View(project))
            else:
                running.dry_run(project, flags)
        return 0
    if rebuild and merged:
        raise RalphError(
            "Choose one of --rebuild and --merged. `ralph retry` and `ralph accept` settle one story each."
        )
    for project in projects if rebuild or merged else ():
        running.settle_missing(project, rebuild)
    live = [project for project in projects if (monitor or reset) and locks.live_pid(project)]
    plans = running.prepare([project for project in projects if project not in live], flags, reset)
    if live and flags:
        click.echo(f"{live[0].name} is already running, and keeps the options that it was started with.")
    for plan in plans if monitor or detach else ():
        plan.require_login()
    for project in projects if reset else ():
        running.reset(project)
    if monitor:
        return running.in_tmux(projects, plans, flags | {"wait": True})
    if not plans:
        return 0
    return running.in_background(plans, flags) if detach else running.here(plans)


def _chosen(names: tuple[str, ...], every: bool, reset: bool) -> list[Project]:
    if names:
        return list(dict.fromkeys(map(store.find, names)))
    known = store.candidates(store.repository_root())
    if every and known:
        runnable = [project for project in known if project.prd.suffix == ".json" or glance(project).stories_total]
        if not runnable:
            raise RalphError("No project has stories yet. Run `ralph convert NAME` first.")
        return runnable
    statuses = {project: glance(project) for project in known if reset and project.journal.exists()}
    halted = [project for project, status in statuses.items() if status.status == RunStatus.HALTED]
    stuck = [project for project, status in statuses.items() if status.needs_you or status.status in LIVE]
    return [store.only(halted or stuck or known)]
