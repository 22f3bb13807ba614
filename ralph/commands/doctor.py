"""`ralph doctor`: everything that a run needs, each with its fix."""

import contextlib
import re
import shutil
import subprocess
from collections.abc import Iterator
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple

from ralph import agents
from ralph.checks.check import CheckSpec, check
from ralph.checks.required import RequiredChecks
from ralph.checks.results import Result
from ralph.ecosystems.base import Kind
from ralph.errors import RalphError
from ralph.git.command import Git
from ralph.git.repository import Repository
from ralph.prd.browser import asking_for_a_browser
from ralph.process.wall.wall import Wall
from ralph.process.worker import Worker
from ralph.run.browsers import NoBrowser, without_a_browser, working_browser
from ralph.run.commit_trial import try_committing
from ralph.run.diagnosis import fix_for_missing, leftover_warnings, likely_causes
from ralph.run.outline import outline
from ralph.run.plan import Plan, logged_out, make_plan, require_installed
from ralph.run.scratch import scratch_worker
from ralph.run.specs import Specs
from ralph.run.walls import build_wall
from ralph.secrets.sources import learn_secrets
from ralph.store import project as store
from ralph.store import settings
from ralph.store.settings import Settings
from ralph.text import count

OLDEST = {"git": (2, 31), "tmux": (3, 2)}


class Level(Enum):
    OK = auto()
    WARNING = auto()
    FAULT = auto()


class Finding(NamedTuple):
    level: Level
    subject: str
    text: str


def examine(name: str | None) -> Iterator[Finding]:
    yield _program("git", "--version", Level.FAULT, "")
    yield _program("tmux", "-V", Level.WARNING, " Only --monitor needs it.")
    project = store.find(name) if name else None
    root = project.root if project else store.root_above(Path.cwd()) or Path.cwd()
    known = [project] if project else store.candidates(root)
    meant = known[0] if len(known) == 1 else None  # as `start` has it
    chosen = Settings()
    try:
        chosen = settings.load(root, meant.folder if meant else root)
        yield Finding(Level.OK, "settings", "valid")
    except RalphError as error:
        yield Finding(Level.FAULT, "settings", str(error))
    for subject, findings in (
        ("agent", _agents(root, chosen)),
        ("project", _project(project)),
        ("git", _repository(root, chosen, meant)),
    ):
        try:
            yield from findings
        except RalphError as error:
            yield Finding(Level.FAULT, subject, str(error))


def _program(name: str, flag: str, level: Level, remark: str) -> Finding:
    if not shutil.which(name):
        return Finding(level, name, f"not installed. Run `sudo apt install {name}` or `brew install {name}`.{remark}")
    said = subprocess.run([name, flag], capture_output=True, text=True).stdout.strip()
    version = tuple(map(int, re.findall(r"\d+", said)[:2]))
    if version and version < OLDEST[name]:
        return Finding(level, name, f"{said} is too old. Install {'.'.join(map(str, OLDEST[name]))} or later.{remark}")
    return Finding(Level.OK, name, said)


def _agents(root: Path, chosen: Settings) -> Iterator[Finding]:
    for name in dict.fromkeys(filter(None, (chosen.agent, chosen.fallback, chosen.review_agent))):
        agent = agents.load(name, chosen.agent_command)
        require_installed(agent)
        logged_in = agent.logged_in(root)
        if logged_in is False:
            raise logged_out(agent)
        login = "logged in" if logged_in else "only a call can show whether it is logged in"
        billing = ", billed per token" if agent.bills_per_token(root) else ""
        yield Finding(Level.OK, "agent", f"{name} is installed; {login}{billing}")


def _project(project: store.Project | None) -> Iterator[Finding]:
    if project:
        plan = make_plan(project, {})
        yield Finding(Level.OK, "project", f"{count(len(plan.view.document.stories), 'story')}, for {plan.branch}")


def _repository(root: Path, chosen: Settings, project: store.Project | None) -> Iterator[Finding]:
    repository = Repository(Git(store.root_above(root) or store.repository_root()))
    repository.require_identity()
    yield Finding(Level.OK, "git", "has an identity to commit with")
    learn_secrets(repository)
    try:
        wall = build_wall(repository, chosen)
    except RalphError as error:
        yield Finding(Level.FAULT, "wall", str(error))
        return
    state = f"holds, with {wall.backend}" if wall else f'none, since permissions = "{chosen.permissions}"'
    yield Finding(Level.OK, "wall", state)
    yield from _checks(repository, chosen, wall, _plan_if_any(project))


def _plan_if_any(project: store.Project | None) -> Plan | None:
    """A project that has no stories yet does not keep the repository from being examined."""
    with contextlib.suppress(RalphError):
        return make_plan(project, {}, calls_agents=False) if project else None
    return None


def _checks(repository: Repository, chosen: Settings, wall: Wall | None, plan: Plan | None) -> Iterator[Finding]:
    """Runs them as a run would: in a clean room, on the commit that it would start from."""
    tip = (plan.starting_point() if plan else repository.git.resolve("HEAD")) or repository.empty_commit()
    required = plan.required_checks() if plan else RequiredChecks().for_new_run(chosen.checks, ())
    specs = Specs(repository, chosen, plan.project.name if plan else "", wall)
    planned = outline(specs, chosen, tip, required)
    for label, commands in planned.lists().items():
        yield Finding(Level.OK, "plan", f"{label}: {commands}")
    for gap in planned.gaps():
        yield Finding(Level.FAULT if planned.refusal else Level.WARNING, "checks", gap)
    with scratch_worker(repository, "doctor") as worker:
        results = check(specs.survey(tip, required), worker)
        if plan and not results.setup_failure:
            story = plan.view.document.stories[0]
            if obstacle := try_committing(plan, specs, tip, story, results.has_hooks, worker):
                yield Finding(Level.FAULT if obstacle.is_final else Level.WARNING, "commit", obstacle.text)
        yield from _browser(repository, chosen, specs, worker, plan, tip)
    for warning in leftover_warnings(results):
        yield Finding(Level.WARNING, "setup", warning)
    if failure := results.setup_failure:
        yield Finding(
            Level.FAULT, "setup", _failure(failure, f"services.{failure.service}" if failure.service else "setup")
        )
    for result in results.checks:
        if result.failed:
            may_fail = result.kind in (Kind.LINT, Kind.PROPOSED) and not result.opened_by
            yield Finding(Level.WARNING if may_fail else Level.FAULT, "checks", _failure(result, "checks"))
        else:
            yield Finding(Level.OK, "checks", f"`{result.command}`: {result.conclusion}")
    if any(result.failed for result in results.in_order):
        for cause in likely_causes(repository, specs.detection(tip)):
            yield Finding(Level.WARNING, "checkout", cause)


def _browser(
    repository: Repository, chosen: Settings, specs: Specs, worker: Worker, plan: Plan | None, tip: str
) -> Iterator[Finding]:
    if not (plan and (asking := asking_for_a_browser(plan.view.document.stories))):
        return
    try:
        browser = working_browser(repository, chosen, specs, worker)
    except NoBrowser as problem:
        yield Finding(Level.WARNING, "browser", without_a_browser(asking, str(problem)))
        return
    yield Finding(Level.OK, "browser", f"{browser.chrome} works")
    room = specs.agents_room(tip, plan.view.document.by_id[asking[0]], browser)
    if room.app and (failure := check(CheckSpec(room=room, checks=[]), worker).setup_failure):
        yield Finding(Level.WARNING, "browser", _failure(failure, "services.web"))


def _failure(result: Result, key: str) -> str:
    if result.lacks:
        return f"{result.summary}. {fix_for_missing(result)}."
    fix = "Add that line" if result.opened_by else "Fix it"
    return f"{result.summary}. {fix}, or set `{key}`.\n{result.output}"
