"""A worker for a command that checks a commit outside any run."""

import contextlib
import os
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

lazy import psutil

from ralph.git.repository import Repository
from ralph.git.worktree import Worktree
from ralph.logs import Log
from ralph.process.shell import Shell
from ralph.process.worker import Worker
from ralph.store.project import make_state_home, worktrees_home

_MAX_LOG_MB = 100


@contextlib.contextmanager
def scratch_worker(repository: Repository, name: str, show: Callable[[str], None] = lambda _: None) -> Iterator[Worker]:
    """It leaves nothing behind."""
    make_state_home()
    _remove_abandoned(repository, name)
    with contextlib.ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="ralph-")))
        log = stack.enter_context(Log(scratch, name, _MAX_LOG_MB, show))
        shell = stack.enter_context(contextlib.closing(Shell(f"{name}:{os.getpid()}:")))
        worker = Worker(0, worktrees_home() / f"{name}-{os.getpid()}", shell, log)
        stack.callback(Worktree(repository.git, repository.common_dir, worker.check_folder).remove)
        yield worker


def _remove_abandoned(repository: Repository, name: str) -> None:
    """The worktrees of those that were killed."""
    for git_dir in repository.common_dir.glob(f"worktrees/{name}-*-clean"):
        pid = git_dir.name.removeprefix(f"{name}-").removesuffix("-clean")
        folder = worktrees_home() / git_dir.name
        if pid.isdecimal() and folder.exists() and not psutil.pid_exists(int(pid)):
            Worktree(repository.git, repository.common_dir, folder).remove()
