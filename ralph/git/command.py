"""The one way that Ralph calls git."""

import contextlib
import os
import re
import signal
import subprocess
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO

from ralph.errors import Cancelled, Exit, RalphError
from ralph.process.environment import clean_environment
from ralph.text import duration, one_line

SPARSE = "core.sparseCheckout"
CONFIG = {
    "gc.auto": "0",  # these three would start processes that outlive the command
    "maintenance.auto": "false",
    "core.fsmonitor": "false",
    "core.fsync": "committed,reference",  # what Ralph calls done must survive a power cut
    "core.splitIndex": "false",  # a worktree's index is saved as one file
    SPARSE: "false",  # the checks must see the whole tree
    "core.packedRefsTimeout": "3000",  # another worker may hold these two locks for a moment
    "reftable.lockTimeout": "3000",
    "rerere.enabled": "false",
    "submodule.recurse": "false",
}
NO_HOOKS = {"core.hooksPath": os.devnull}
GRACE_SECONDS = 3
_TICK_SECONDS = 0.1


class GitError(RalphError):
    def __init__(self, args: Iterable[str], output: str) -> None:
        self.problem = f"`git {one_line(' '.join(args), 120)}` failed: {one_line(output, 600)}"
        self.output = output
        lock = re.search(r"'([^'\n]+\.lock)': ", output) if "Unable to create" in output else None
        self.lock = Path(lock[1]) if lock else None
        advice = f"{self.problem} Fix that and run the same command again; no work is lost."
        super().__init__(locked(self.lock) if self.lock else advice, Exit.STORIES_LEFT)


def locked(lock: Path) -> str:
    return (
        f"git is locked by {lock}. If no git command is running there, one was killed: "
        "delete that file and run the same command again. No work is lost."
    )


def options(config: Mapping[str, str]) -> list[str]:
    return [word for key, value in config.items() for word in ("-c", f"{key}={value}")]


@dataclass(frozen=True)
class Git:
    """Runs no hooks. The one command that should, a story's commit, goes through the supervisor."""

    folder: Path
    env: Mapping[str, str] = field(default_factory=clean_environment)
    config: Mapping[str, str] = field(default_factory=lambda: CONFIG | NO_HOOKS)
    seconds: float = 900
    """How long one command may take, since a filter or a credential helper can stall it."""
    abort: Callable[[], bool] = field(default=lambda: False)
    """Once this holds, a command has only GRACE_SECONDS."""
    wrapper: Sequence[str] = ()
    """The words to put before each command."""

    def at(self, folder: Path) -> Git:
        return replace(self, folder=folder)

    def pinned(self, folder: Path, git_dir: Path) -> Git:
        """Takes no notice of any `.git` in the folder."""
        return replace(self, folder=folder, env={**self.env, "GIT_DIR": str(git_dir), "GIT_WORK_TREE": str(folder)})

    def __call__(self, *args: str, stdin: str = "") -> str:
        return self.output(*args, stdin=stdin).removesuffix("\n")

    def output(self, *args: str, stdin: str = "") -> str:
        done = self.run(*args, stdin=stdin)
        if done.returncode:
            raise error_of(done)
        return os.fsdecode(done.stdout)

    def ask(self, *args: str, stdin: str = "") -> str | None:
        """None where git answers no."""
        done = self.run(*args, stdin=stdin)
        return None if done.returncode else os.fsdecode(done.stdout).removesuffix("\n")

    def paths(self, *args: str, stdin: str = "") -> list[str]:
        """For commands that were given -z."""
        return self(*args, stdin=stdin).split("\0")[:-1]

    def resolve(self, name: str) -> str | None:
        return self.ask("rev-parse", "--quiet", "--verify", name)

    def tree_of(self, commit: str) -> str:
        return self("rev-parse", f"{commit}^{{tree}}")

    def is_ancestor(self, older: str, newer: str) -> bool:
        return self.ask("merge-base", "--is-ancestor", older, newer) is not None

    def run(self, *args: str, stdin: str = "") -> subprocess.CompletedProcess[bytes]:
        with _as_file(stdin) as source, self._start(args, source) as process:
            try:
                stdout, stderr = self._wait(process, args)
            except BaseException:
                _end(process)
                raise
        return subprocess.CompletedProcess(args, process.returncode, stdout, stderr)

    def see_through(self, *args: str) -> None:
        """For a change to the user's files, which must not stop halfway. An abort ends only the wait for it."""
        with _as_file("") as source, tempfile.TemporaryFile() as output:
            process = self._start(args, source, output.fileno())
            self._wait(process, args)
            if process.returncode:
                output.seek(0)
                raise GitError(args, os.fsdecode(output.read()))

    def _start(self, args: Iterable[str], stdin: IO[bytes], output: int = subprocess.PIPE) -> subprocess.Popen[bytes]:
        try:
            return subprocess.Popen(
                [*self.wrapper, "git", *options(self.config), "-C", str(self.folder), *args],
                stdin=stdin,
                stdout=output,
                stderr=output,
                env={**self.env, "GIT_TERMINAL_PROMPT": "0"},
                start_new_session=True,  # Ctrl-C must not stop git halfway
            )
        except FileNotFoundError as error:
            raise RalphError("git is not installed. Install it, and run the same command again.") from error

    def _wait(self, process: subprocess.Popen[bytes], args: Iterable[str]) -> tuple[bytes, bytes]:
        grace: float = GRACE_SECONDS
        for _ in range(int(self.seconds / _TICK_SECONDS) + 1):  # counting ticks leaves out time asleep
            with contextlib.suppress(subprocess.TimeoutExpired):
                return process.communicate(timeout=_TICK_SECONDS)
            if self.abort():
                grace -= _TICK_SECONDS
            if grace <= 0:
                raise Cancelled
        raise GitError(args, f"it did not end within {duration(self.seconds)}; a git filter may have stalled.")


def error_of(done: subprocess.CompletedProcess[bytes]) -> GitError:
    return GitError(done.args, os.fsdecode(done.stderr or done.stdout))


def nul_separated(paths: Iterable[str]) -> str:
    return "".join(f"{path}\0" for path in paths)


def _as_file(text: str) -> IO[bytes]:
    """Not a pipe: `communicate` stops feeding one once it has timed out."""
    if not text:
        return Path(os.devnull).open("rb")
    file = tempfile.TemporaryFile()  # noqa: SIM115
    file.write(text.encode(errors="surrogateescape"))
    file.seek(0)
    return file


def _end(process: subprocess.Popen[bytes]) -> None:
    """With its filters. On TERM, git removes its locks."""
    for number in (signal.SIGTERM, signal.SIGKILL):
        with contextlib.suppress(ProcessLookupError, PermissionError, subprocess.TimeoutExpired):
            os.killpg(process.pid, number)
            process.wait(1)
