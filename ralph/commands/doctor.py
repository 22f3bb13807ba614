"""`ralph doctor`: everything that a run needs, each with its fix."""

import contextlib
import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple

from ralph import agents
from ralph.checks.clean_room import Workbench
from ralph.checks.environment import Environment
from ralph.checks.required import Policy
from ralph.checks.results import Verdict
from ralph.ecosystems.detect import Kind
from ralph.errors import RalphError
from ralph.git.repository import Repository
from ralph.git.worktree import Worktree
from ralph.process import sandbox
from ralph.process.shell import Shell
from ralph.run.checker import summary
from ralph.run.plan import logged_out, make_plan, require_installed
from ralph.store import project as store
from ralph.store import settings
from ralph.store.settings import Settings
from ralph.text import count

OLDEST = {"git": (2, 31), "tmux": (3, 1)}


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
        ("agent", _agents(chosen)),
        ("sandbox", _sandbox(chosen)),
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


def _agents(chosen: Settings) -> Iterator[Finding]:
    for name in dict.fromkeys(filter(None, (chosen.agent, chosen.fallback, chosen.review_agent))):
        agent = agents.load(name, chosen.agent_command)
        require_installed(agent)
        logged_in = agent.logged_in(os.environ)
        if logged_in is False:
            raise logged_out(agent)
        login = "logged in" if logged_in else "only a call can show whether it is logged in"
        billing = ", billed per token" * agent.bills_per_token(os.environ)
        yield Finding(Level.OK, "agent", f"{name} is installed; {login}{billing}")


def _sandbox(chosen: Settings) -> Iterator[Finding]:
    if chosen.permissions != "sandbox":
        yield Finding(Level.OK, "sandbox", f'not used, since permissions = "{chosen.permissions}"')
    elif problem := sandbox.probe().problem:
        yield Finding(Level.WARNING, "sandbox", f'{problem}. Until then, Claude runs as "edits".')
    else:
        yield Finding(Level.OK, "sandbox", "works")


def _project(project: store.Project | None) -> Iterator[Finding]:
    if project:
        plan = make_plan(project, {})
        yield Finding(Level.OK, "project", f"{count(len(plan.view.document.stories), 'story')}, for {plan.branch}")


def _repository(root: Path, chosen: Settings) -> Iterator[Finding]:
    """Runs the checks as a run would: in a worktree, after setup."""
    repository = Repository(store.root_above(root) or store.repository_root())
    repository.require_identity()
    yield Finding(Level.OK, "git", "has an identity to commit with")
    worktree = Worktree(repository, store.state_home() / "worktrees" / f"doctor-{os.getpid()}")
    with contextlib.ExitStack() as stack:
        stack.callback(worktree.remove)
        shell = stack.enter_context(contextlib.closing(Shell(f"doctor:{os.getpid()}:")))
        worktree.create(repository.git.resolve("HEAD") or repository.empty_commit())
        policy, seconds = Policy(chosen.checks, chosen.setup), chosen.check_timeout * 60
        bench = Workbench(
            worktree, shell, Environment(repository), {}, policy.setup_for, seconds, lambda _: None, lambda: False
        )
        if failure := bench.setup():
            yield Finding(Level.FAULT, "setup", f"{summary(failure)}. Mend it, or set `setup`.\n{failure.output}")
            return
        checks = policy.for_tree(bench.declared())
        if not checks:
            yield Finding(Level.WARNING, "checks", "none found. Add tests, or set `checks` in ralph.toml.")
        for check in checks:
            result = bench.check(check.command)
            if result.verdict == Verdict.FAILED:
                level = Level.WARNING if check.kind == Kind.LINT else Level.FAULT
                yield Finding(level, "checks", f"{summary(result)}. Mend it, or set `checks`.\n{result.output}")
            else:
                yield Finding(Level.OK, "checks", f"`{check.command}`: {result.verdict}")
