"""Carrying out `start`: here, in tmux or in the background."""

import contextlib
import signal
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from ralph import files
from ralph.commands.dry_run import preview
from ralph.errors import Exit, RalphError
from ralph.run.lifecycle import run_project
from ralph.run.limits import Interrupts
from ralph.run.plan import Plan, flags_as_before, make_plan, plan_as_before
from ralph.store import steering
from ralph.store.events import Merged, Notice, Reset, Retry, RunStatus
from ralph.store.project import Project
from ralph.store.status import missing
from ralph.store.status_models import StoryState
from ralph.store.view import View
from ralph.text import some
from ralph.ui import launcher
from ralph.ui.console import Console
from ralph.ui.notify import Notifier, require_notifiers
from ralph.ui.stories import print_stories
from ralph.ui.summary import print_summary
from ralph.ui.terminal import echo
lazy from ralph.ui.tmux import Session


def prepare(projects: Sequence[Project], flags: dict[str, Any], after_reset: bool) -> list[Plan]:
    plans = [_plan(project, flags) for project in projects]
    branches: dict[tuple[object, str], Plan] = {}
    for plan in plans:
        plan.require_startable(after_reset=after_reset)
        require_notifiers(plan.settings)
        if (other := branches.setdefault((plan.project.root, plan.branch), plan)) is not plan:
            raise RalphError(
                f"{other.project.name} and {plan.project.name} both use the branch {plan.branch}. "
                'Give each its own "branchName".'
            )
    return plans


def _plan(project: Project, flags: dict[str, Any]) -> Plan:
    """Two of the flags are no settings."""
    settings = {key: value for key, value in flags.items() if key not in ("as_before", "only")}
    plan = make_plan(project, flags_as_before(View(project)) | settings if "as_before" in flags else settings)
    if "only" in flags:
        plan.only = {steering.story_named(plan.view, name).id for name in flags["only"]}
    return plan


def only(view: View, stories: Collection[str], flags: dict[str, Any], *, calls_agents: bool = True) -> int:
    """Runs these stories or chores here, as the last run would have. Returns 0 if they are then done."""
    code = one(plan_as_before(view, stories, flags, calls_agents=calls_agents))
    view.refresh()
    is_left = any(view.state_of(story) != StoryState.DONE for story in map(view.stories.get, stories) if story)
    return (code or Exit.STORIES_LEFT) if is_left else Exit.OK


def one(plan: Plan) -> int:
    plan.require_startable()
    return here([plan])


def settle_missing(project: Project, rebuild: bool) -> None:
    view = View(project)
    if gone := missing(view.document, view.state):
        steering.deliver(view, [(Retry if rebuild else Merged)(story=story) for story in gone])
        echo(f"{project.name}: {some(gone)} {'will be built again' if rebuild else 'counted as merged'}.")


def reset(project: Project) -> None:
    view = View(project)
    if view.state.run:
        steering.send(view, Reset())
        dropped = " The calls in flight are dropped, and their work is kept." if view.live else ""
        echo(f"{project.name}: the breaker is closed and parked stories are queued again.{dropped}")


def dry_run(project: Project, flags: dict[str, Any]) -> None:
    plan = _plan(project, flags)
    seen = preview(plan)
    echo(plan.view.document.reading)
    echo(f"{project.name} would run on {plan.branch} with {plan.settings.agent}, in this order:", bold=True)
    print_stories(seen.order)
    echo()
    for label, commands in seen.outline.lists().items():
        echo(f"{label}: {commands}")
    for notice in filter(None, (seen.browser, *seen.outline.gaps(), *plan.notices)):
        echo(notice)
    if seen.prompt:
        echo("\nThe first prompt:\n", bold=True)
        echo(seen.prompt)


def here(plans: Sequence[Plan]) -> int:
    interrupts = Interrupts()

    def run(plan: Plan) -> int:
        console = Console(plan.project.name, labelled=len(plans) > 1, parallel=plan.settings.jobs > 1)
        notifier = Notifier(plan.project, plan.settings, lambda text: console.hear(Notice(text=text)))
        try:
            halt, document = run_project(plan, [console.hear, notifier.hear], console.show, interrupts)
            if halt.status == RunStatus.ERROR:
                echo(halt.reason, "red", err=True)
            if halt.exit_code != Exit.BAD_INPUT:
                print_summary(View(plan.project, document=document))
        finally:
            notifier.close()
        return halt.exit_code

    with _noting_signals(interrupts):
        if len(plans) == 1:
            return run(plans[0])
        with ThreadPoolExecutor(len(plans)) as pool:
            return max(pool.map(run, plans))


@contextlib.contextmanager
def _noting_signals(interrupts: Interrupts) -> Iterator[None]:
    before = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)}
    for number, handler in before.items():
        if handler != signal.SIG_IGN:  # as under nohup
            signal.signal(number, lambda number, _: setattr(interrupts, "number", number))
    try:
        yield
    finally:
        if not interrupts.number:  # or a second Ctrl-C would cut the way out short
            for number, handler in before.items():
                signal.signal(number, handler)


def in_background(plans: Sequence[Plan], flags: dict[str, Any]) -> int:
    for project in (plan.project for plan in plans):
        before = files.signature(project.journal)
        process, output = launcher.detach(project, _arguments([project], flags))
        launcher.wait_for_start(project, before, lambda: process.poll() is not None)  # noqa: B023
        if process.returncode:
            raise RalphError(output.read_text(errors="replace").strip(), process.returncode)
        echo(f"{project.name} is running in the background (pid {process.pid}), writing to {project.shown(output)}.")
        echo(f"Watch it with `ralph monitor {project.argument}`.")
    return Exit.OK


def in_tmux(projects: Sequence[Project], plans: Sequence[Plan], flags: dict[str, Any]) -> int:
    first, alone = projects[0], len(projects) == 1
    starting = [plan.project for plan in plans]
    hosted = starting or projects  # those already running have their own pane, which must stay
    session = Session("+".join(p.name for p in hosted)[:80], " ".join(p.key for p in hosted))
    dashboard = ["monitor", str(first.prd)] if alone else ["monitor"]
    if not starting:
        session.open(dashboard, ["logs", str(first.prd), "--follow"], "logs")
    else:
        before = files.signature(starting[0].journal)
        session.open(dashboard, _arguments(starting, flags), "loop")
        launcher.wait_for_start(starting[0], before, session.loop_has_ended)
    session.attach()
    return Exit.OK


def _arguments(projects: Sequence[Project], flags: dict[str, Any]) -> list[str]:
    pairs = ((key, each) for key, value in flags.items() for each in (value if isinstance(value, tuple) else [value]))
    options = (f"--{key.replace('_', '-')}{'' if value is True else f'={value}'}" for key, value in pairs)
    return ["start", *(str(project.prd) for project in projects), *options]
