"""The workers. Each has a number, two worktrees and a supervisor, and serves one attempt at a time."""

import contextlib
import functools
from collections.abc import Callable, Iterator

from ralph.git.repository import Repository
from ralph.git.worktree import Worktree
from ralph.logs import Log, Pruner
from ralph.process.shell import Shell
from ralph.process.wall.wall import Wall
from ralph.process.worker import Worker
from ralph.store.project import Project, worktrees_home

type Show = Callable[[str, str], None]
"""Takes a story's id and a line of what its attempt is doing."""


class WorkerPool:
    def __init__(self, project: Project, max_log_mb: float, show: Show, abort: Callable[[], bool]) -> None:
        self._project = project
        self._max_log_mb = max_log_mb
        self._show = show
        self._abort = abort
        self._shells: list[Shell] = []
        self._busy: set[int] = set()
        self._pruner = Pruner(project.logs, max_log_mb)

    def grow(self, size: int) -> None:
        for number in range(len(self._shells), size):
            self._shells.append(Shell(f"{self._project.key}:{number}:"))

    @contextlib.contextmanager
    def worker(self, log_name: str, story: str, stop: Callable[[], bool], *, quiet: bool = False) -> Iterator[Worker]:
        """The free one with the lowest number."""
        self.grow(len(self._busy) + 1)
        number = next(number for number in range(len(self._shells)) if number not in self._busy)
        folder = worktrees_home() / f"{self._project.key}-{number}"
        show = functools.partial(_say_nothing if quiet else self._show, story)
        self._busy.add(number)
        try:
            with Log(self._project.logs, log_name, self._max_log_mb, show) as log:
                yield Worker(number, folder, self._shells[number], log, stop, self._abort)
        finally:
            self._busy.remove(number)
            self._pruner.add(log_name)

    def shutdown(self) -> None:
        for shell in self._shells:
            shell.close()


def _say_nothing(story: str, line: str) -> None:
    pass


def worktrees_of(project: Project, repository: Repository, wall: Wall | None = None) -> list[Worktree]:
    namesakes = worktrees_home().glob(f"{project.name}-{'[0-9a-f]' * 10}-*")
    worktrees = (
        Worktree(repository.git, repository.common_dir, path, repository.config, wall) for path in sorted(namesakes)
    )
    return [worktree for worktree in worktrees if worktree.path.name.startswith(project.key) or worktree.is_orphaned()]
