"""`ralph doctor`: everything that a run needs, each with its fix."""

import contextlib
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple

from ralph import agents
from ralph.checks.check import check
from ralph.checks.required import RequiredChecks
from ralph.checks.results import Result
from ralph.ecosystems.base import Kind
from ralph.errors import RalphError
from ralph.git.command import Git
from ralph.git.repository import Repository
from ralph.git.worktree import Worktree
from ralph.logs import Log
from ralph.process.shell import Shell
from ralph.process.wall.wall import Wall
from ralph.process.worker import Worker
from ralph.run.plan import logged_out, make_plan, require_installed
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
    chosen = Settings()
    try:
        chosen = settings.load(root, project.folder if project else root)
        yield Finding(Level.OK, "settings", "valid")
    except RalphError as error:
        yield Finding(Level.FAULT, "settings", str(error))
    for subject, findings in (
        ("agent", _agents(root, chosen)),
        ("project", _project(project)),
        ("git", _repository(root, chosen)),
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


def _repository(root: Path, chosen: Settings) -> Iterator[Finding]:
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
    yield from _checks(repository, chosen, wall)


def _checks(repository: Repository, chosen: Settings, wall: Wall | None) -> Iterator[Finding]:
    """Runs them as a run would: in a clean room."""
    head = repository.git.resolve("HEAD") or repository.empty_commit()
    spec = Specs(repository, chosen, "", wall).survey(head, RequiredChecks().for_new_run(chosen.checks, ()))
    with _worker(repository, chosen) as worker:
        results = check(spec, worker)
    if failure := results.setup_failure:
        yield Finding(Level.FAULT, "setup", _failure(failure, "setup"))
        return
    if not results.checks:
        yield Finding(Level.WARNING, "checks", "none found. Add tests, or set `checks` in ralph.toml.")
    for result in results.checks:
        if result.failed:
            level = Level.WARNING if result.kind == Kind.LINT and not result.opened_by else Level.FAULT
            yield Finding(level, "checks", _failure(result, "checks"))
        else:
            yield Finding(Level.OK, "checks", f"`{result.command}`: {result.conclusion}")


def _failure(result: Result, key: str) -> str:
    fix = "Add that line" if result.opened_by else "Fix it"
    return f"{result.summary}. {fix}, or set `{key}`.\n{result.output}"


@contextlib.contextmanager
def _worker(repository: Repository, chosen: Settings) -> Iterator[Worker]:
    """One that leaves nothing behind."""
    store.make_state_home()
    with contextlib.ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="ralph-")))
        log = stack.enter_context(Log(scratch, "doctor", chosen.max_log_mb, lambda _: None))
        shell = stack.enter_context(contextlib.closing(Shell(f"doctor:{os.getpid()}:")))
        worker = Worker(0, store.worktrees_home() / f"doctor-{os.getpid()}", shell, log)
        stack.callback(Worktree(repository.git, repository.common_dir, worker.check_folder).remove)
        yield worker
