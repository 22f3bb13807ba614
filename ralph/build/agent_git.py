"""What an agent has done in its private repository, as far as its files alone do not show it."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property

from ralph.git.worktree import Worktree


class AgentGit:
    def __init__(self, worktree: Worktree, base: str, committer: str) -> None:
        """`committer` tells the call's own commits from any other."""
        self._worktree = worktree
        self._private = worktree.private
        self._base = base
        self._committer = committer

    def added_files(self) -> set[str]:
        """Nothing else that it staged or hid changes what Ralph sees."""
        if not self._private.has_own_index():
            return set()
        return set(self._ask("diff-index", "--cached", "-z", "--name-only", "--diff-filter=A", self._base, end="\0"))

    def undo_sparse_checkout(self) -> None:
        """What that has taken off the disk was not deleted."""
        tagged = self._ask("ls-files", "-z", "-t", end="\0") if self._private.has_own_index() else []
        if sparse := {entry[2:] for entry in tagged if entry.startswith("S ")}:
            self._worktree.restore(sparse.intersection(self._worktree.git.paths("ls-files", "-z", "--deleted")))

    def base(self) -> str:
        """An agent that went back to an older commit has worked on that one."""
        shared = self._ask("merge-base", self._base, "HEAD") if self._private.has_moved() else []
        return shared[0] if shared and self._worktree.git.is_ancestor(shared[0], self._base) else self._base

    def return_to_own_commit(self, new_files: Callable[[Iterable[str]], list[str]]) -> None:
        """For an agent that committed its work, switched away from it, and did nothing more."""
        left = self._left_behind
        if not left or self._own_among(["HEAD"]) or self._ask("diff", "--name-only", "--ignore-submodules", "HEAD"):
            return
        if not new_files(self._ask("ls-files", "-z", "--others", "--exclude-standard", end="\0")):
            self._ask("checkout", "--quiet", "--force", "--detach", left[0])
            del self._left_behind  # HEAD has moved

    def stranded(self) -> Iterator[tuple[str, str, bytes]]:
        """Work that is not in its files and would go with the repository: a name, what it is, and a patch."""
        if not self._private.has_moved():
            return
        git = self._private.git
        for commit in self._ask("log", "--walk-reflogs", "--format=%H", "refs/stash"):
            patch = git.run("stash", "show", "--binary", "--include-untracked", "--no-color", commit).stdout
            yield "stash.patch", "changes left in `git stash`", patch
        for commit in self._left_behind:
            patch = git.run("format-patch", "--stdout", "--binary", commit, "--not", "HEAD", self._base).stdout
            yield "commits.patch", "commits that the agent switched away from", patch

    @cached_property
    def _left_behind(self) -> list[str]:
        """Its own commits that HEAD does not hold, the newest first. What it has reset or amended, it meant to lose."""
        if not self._private.has_moved():
            return []
        moves = [line.partition(" ") for line in self._ask("log", "--walk-reflogs", "--format=%H %gs", "HEAD")]
        left = [before[0] for move, before in itertools.pairwise(moves) if move[2].startswith("checkout:")]
        own = self._own_among([*left, "--branches"])
        if not own:
            return []
        tips = set(self._ask("merge-base", "--independent", "HEAD", *own)) - set(self._ask("rev-parse", "HEAD"))
        return [commit for commit in own if commit in tips]

    def _own_among(self, revisions: list[str]) -> list[str]:
        lines = (line.partition(" ") for line in self._ask("log", "--no-walk", "--format=%H %cn", *revisions, "--"))
        return [commit for commit, _, committer in lines if committer == self._committer]

    def _ask(self, *arguments: str, end: str = "\n") -> list[str]:
        """Nothing where git refuses, as it may in a repository that the agent has broken."""
        answer = self._private.git.ask("-c", "log.showSignature=false", *arguments)
        return [line for line in (answer or "").split(end) if line]
