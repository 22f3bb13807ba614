"""The story branch. Only Ralph's landings and a person's own commits may move it."""

import itertools
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from ralph.errors import Exit, RalphError
from ralph.git import operations
from ralph.git.command import SPARSE, GitError, locked
from ralph.git.repository import Repository
from ralph.text import one_line

# The committer in the agent's environment. Git writes it into the reflog of any ref that the agent moves.
AGENT = "Ralph agent"
LOCK_SECONDS = 3


class Branch:
    def __init__(self, repository: Repository, name: str, worktrees: Path, say: Callable[[str], None]) -> None:
        self.name = name
        self.tip = ""
        """Where Ralph last saw it, or put it."""
        self._ref = f"refs/heads/{name}"
        self._git = repository.git
        self._common_dir = repository.common_dir
        self._worktrees = worktrees
        self._say = say
        self._checked_out_in: Path | None = None

    @property
    def is_checked_out(self) -> bool:
        return self._checked_out_in is not None

    def busy_with(self) -> str:
        """The git command that a person is halfway through with it, as of the last `look`."""
        place = self._checked_out_in
        held = operations.holding(self._common_dir, self.name)
        return held or (operations.unfinished(self._git.at(place)) if place else "")

    def in_use(self, command: str) -> RalphError:
        return RalphError(
            f"A {command} of {self.name} is under way, and Ralph will not move the branch under it. "
            "Finish or abort that, then start again. No work is lost.",
            Exit.STORIES_LEFT,
        )

    def look(self) -> str:
        """The tip, after undoing what an agent did to the branch. Empty if it does not exist yet."""
        line = self._git("for-each-ref", "--format=%(objectname) %(worktreepath)", self._ref)
        actual, _, place = line.partition(" ")
        in_use = place and Path(place).is_dir() and not Path(place).is_relative_to(self._worktrees)
        self._checked_out_in = Path(place) if in_use else None
        if actual == self.tip:
            return actual
        rightful = self._before_the_agent(actual) if actual else self.tip
        if rightful != actual:
            self._update(rightful, actual, "undo an unchecked move")
            what = f"An agent moved {self.name} to {actual[:12]}" if actual else f"{self.name} was deleted"
            self._say(f"{what}; it is back at {rightful[:12]}.")
        if self.tip and rightful != self.tip:
            self._say(f"{self.name} moved from {self.tip[:12]} to {rightful[:12]}. Ralph builds on it once checked.")
        self.tip = rightful
        return rightful

    def advance(self, commit: str) -> bool:
        """Moves it from `tip`, in a checkout only forwards. False if someone else has moved it first."""
        self.require_unlocked()
        try:
            if self._checked_out_in:
                merge = ("merge", "--ff-only", "--no-autostash", "--no-overwrite-ignore", "--quiet", commit)
                config = {key: value for key, value in self._git.config.items() if key != SPARSE}
                replace(self._git, folder=self._checked_out_in, config=config).see_through(*merge)
            else:
                self._update(commit, self.tip, "land")
        except GitError as error:
            if (self._git.resolve(self._ref) or "") != self.tip:
                return False
            if not self._checked_out_in:
                raise
            raise RalphError(
                f"{self.name} is checked out in {self._checked_out_in} and cannot be fast-forwarded there: "
                f"{one_line(error.output)} Commit or move those changes, or switch branch, then start again. "
                "The checked work is kept.",
                Exit.STORIES_LEFT,
            ) from error
        self.tip = commit
        return True

    def require_unlocked(self) -> None:
        """Asked first, because a merge changes the user's index and files before it meets a locked ref."""
        locks = [self._common_dir / f"{self._ref}.lock", self._common_dir / "reftable/tables.list.lock"]
        if self._checked_out_in:
            git_dir = Path(self._git.at(self._checked_out_in)("rev-parse", "--absolute-git-dir"))
            locks += [git_dir / name for name in ("index.lock", "HEAD.lock", "ORIG_HEAD.lock")]
        deadline = time.monotonic() + LOCK_SECONDS
        while lock := next(filter(Path.exists, locks), None):
            if time.monotonic() > deadline:
                raise RalphError(locked(lock), Exit.STORIES_LEFT)
            time.sleep(0.05)

    def _before_the_agent(self, actual: str) -> str:
        reflog = self._git.ask("log", "--walk-reflogs", "-n200", "--format=%H %gn", self._ref, "--") or ""
        entries = reflog.split("\n")
        others = list(itertools.dropwhile(lambda entry: entry.partition(" ")[2].startswith(AGENT), entries))
        if len(others) == len(entries):
            return actual
        return others[0].partition(" ")[0] if others else self.tip or actual

    def _update(self, new: str, old: str, why: str) -> None:
        self._git("update-ref", "--create-reflog", "-m", f"ralph: {why}", self._ref, new, old)
