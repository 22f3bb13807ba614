"""Lending a worktree to an agent, and taking back all that it did as one commit.

A loan is written to disk before the call and removed once the work is on a ref. A later run therefore
finds and saves the work of one that died at any moment in between.
"""

import json
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from ralph import files
from ralph.build.commit_filter import Sieve
from ralph.build.commit_rules import Fence
from ralph.git.worktree import Survey, Worktree

VERSION = 1


@dataclass(frozen=True)
class Work:
    """A story's whole change, as one commit on `base`."""

    commit: str
    tree: str
    base: str
    left_out: list[str] = field(default_factory=list)


@dataclass
class Loan:
    worktree: Worktree
    story: str
    base: str
    committer: str

    @classmethod
    def make(cls, worktree: Worktree, story: str, base: str, committer: str) -> "Loan":
        """The worktree's commit becomes uncommitted changes on top of `base`."""
        if worktree.at != base:
            worktree.move_head(base)
        worktree.at = None
        saved_index = worktree.git_dir / "ralph-index"
        saved_index.unlink(missing_ok=True)
        os.link(worktree.git_dir / "index", saved_index)  # git replaces an index and never edits it
        terms = {"version": VERSION, "story": story, "base": base, "committer": committer}
        files.write_atomically(_terms(worktree), json.dumps(terms).encode())
        return cls(worktree, story, base, committer)

    @classmethod
    def outstanding(cls, worktree: Worktree) -> "Loan | None":
        if not (_terms(worktree).exists() and worktree.path.is_dir()):
            return None
        terms = json.loads(_terms(worktree).read_bytes())
        return cls(worktree, terms["story"], terms["base"], terms["committer"])

    def collect(self, fence: Fence, aside: Path, ref: str, message: str) -> Work:
        """Saves the work on `ref` and leaves it checked out. What is left out of it is moved to `aside`."""
        worktree = self.worktree
        worktree.repair()
        forced = self._take_back_index()
        sieve = Sieve(worktree, self.base, fence, aside)
        sieve.undo_submodule_changes()
        survey = worktree.survey()
        idle = not survey.changed and all(map(worktree.products.stays, survey.untracked))
        if (idle and self._return_to_own_branch(survey)) or sieve.unnest(survey):
            survey = worktree.survey()
        survey.changed = self._without_phantoms(survey.changed)
        sieve.sort(survey, forced)
        base = self.base
        if survey.head != base:
            base = worktree.git.ask("merge-base", base, survey.head) or base
        with ThreadPoolExecutor(1) as meanwhile:
            empty = meanwhile.submit(worktree.empty_folders)
            commit, tree = worktree.commit_index(base, message)
            moves = f"update {ref} {commit}\nupdate HEAD {commit}\n"
            worktree.git("update-ref", "--no-deref", "--create-reflog", "--stdin", stdin=moves)
        worktree.discard(set(empty.result()) - worktree.products.folders)  # git stores none, so no check may see one
        worktree.at = commit
        return Work(commit, tree, base, sieve.left_out)

    def end(self) -> None:
        _terms(self.worktree).unlink(missing_ok=True)

    def _take_back_index(self) -> set[str]:
        """The agent's index may hide edits, so Ralph's replaces it. Returns the files that it added."""
        index, saved = self.worktree.git_dir / "index", self.worktree.git_dir / "ralph-index"
        if index.exists() and index.samefile(saved):
            return set()
        added = self.worktree.git.ask("diff-index", "--cached", "-z", "--name-only", "--diff-filter=A", self.base)
        index.unlink(missing_ok=True)
        os.link(saved, index)
        return set((added or "").split("\0")[:-1])

    def _return_to_own_branch(self, survey: Survey) -> bool:
        """For an agent that committed on a branch and then switched away from it."""
        git = self.worktree.git
        tips = git("for-each-ref", "--sort=-committerdate", "--format=%(objectname) %(committername)", "refs/heads")
        own = [line.partition(" ")[0] for line in tips.splitlines() if line.partition(" ")[2] == self.committer]
        if not own or own[0] == survey.head:
            return False
        git("checkout", "--quiet", "--force", "--detach", own[0])
        self._take_back_index()
        return True

    def _without_phantoms(self, changed: list[str]) -> list[str]:
        """Git calls an untouched file changed when its line endings do not fit .gitattributes."""
        git, lent_at = self.worktree.git, _terms(self.worktree).stat().st_ctime_ns

        def untouched(path: str) -> bool:
            if not (self.worktree.path / path).is_file() or (self.worktree.path / path).lstat().st_ctime_ns >= lent_at:
                return False
            return git.ask("hash-object", "--no-filters", "--", path) == git.resolve(f":0:{path}")

        return [path for path in changed if not untouched(path)]


def _terms(worktree: Worktree) -> Path:
    return worktree.git_dir / "ralph-loan.json"
