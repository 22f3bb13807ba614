"""The one way that Ralph calls git."""

import os
import shutil
import subprocess
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NoReturn

from ralph.errors import Exit, RalphError
from ralph.text import one_line

# Set when Ralph is started from a hook or an alias; they would aim git at the user's index.
_REDIRECTING = (
    *("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_PREFIX"),
    *("GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_NAMESPACE", "GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"),
)
CONFIG = {
    "gc.auto": "0",  # these three would start processes that outlive the command
    "maintenance.auto": "false",
    "core.fsmonitor": "false",
    "core.fsync": "committed,reference",  # what Ralph calls done must survive a power cut
    "core.splitIndex": "false",  # a worktree's index is saved as one file
    "core.sparseCheckout": "false",  # the checks must see the whole tree
    "rerere.enabled": "false",
    "submodule.recurse": "false",
}
OPTIONS = [word for key, value in CONFIG.items() for word in ("-c", f"{key}={value}")]


class GitError(RalphError):
    def __init__(self, args: Iterable[str], output: str) -> None:
        super().__init__(
            f"`git {one_line(' '.join(args), 120)}` failed: {one_line(output, 600)} "
            "Mend that and run the same command again; no work is lost.",
            Exit.STORIES_LEFT,
        )
        self.output = output


def clean_environment() -> dict[str, str]:
    return {key: value for key, value in os.environ.items() if key not in _REDIRECTING}


class Git:
    """Runs no hooks. The one command that should, a story's commit, goes through the supervisor."""

    def __init__(self, folder: Path, env: Mapping[str, str] | None = None, *, hooks: bool = False) -> None:
        self.folder = folder
        self.env = {**(env or clean_environment()), "GIT_TERMINAL_PROMPT": "0"}
        program = shutil.which("git")
        if not program:
            raise RalphError("git is not installed. Install it, and run the same command again.")
        without_hooks = [] if hooks else ["-c", f"core.hooksPath={os.devnull}"]
        self._command = [program, *OPTIONS, *without_hooks, "-C", str(folder)]

    def at(self, folder: Path) -> "Git":
        return Git(folder, self.env)

    def __call__(self, *args: str, stdin: str = "") -> str:
        done = self.run(*args, stdin=stdin)
        if done.returncode:
            self.fail(done)
        return os.fsdecode(done.stdout).removesuffix("\n")

    def fail(self, done: subprocess.CompletedProcess[bytes]) -> NoReturn:
        raise GitError(done.args[len(self._command) :], os.fsdecode(done.stderr or done.stdout))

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
        return subprocess.run(
            [*self._command, *args],
            input=stdin.encode(errors="surrogateescape"),
            capture_output=True,
            env=self.env,
            start_new_session=True,  # Ctrl-C must not stop git halfway
        )


def nul_separated(paths: Iterable[str]) -> str:
    return "".join(f"{path}\0" for path in paths)
