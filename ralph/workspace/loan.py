"""Lending a worktree to an agent, and taking back all that it did as one commit.

A loan is written to disk before the call and removed once the work is on a ref. A later run therefore
finds and saves the work of one that died at any moment in between.
"""

import json
import os
import shutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from ralph import files
from ralph.workspace.fence import Fence
from ralph.workspace.products import BUILT, COSTLY
from ralph.workspace.worktree import Survey, Worktree, delete

VERSION = 1
# Claude's sandbox mounts over these. After a kill they stay behind as empty files.
_PLACEHOLDERS = (
    *(".bash_profile", ".bashrc", ".gitconfig", ".gitmodules", ".idea", ".mcp.json", ".profile"),
    *(".ripgreprc", ".vscode", ".zprofile", ".zshrc", ".claude"),
)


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
        survey = worktree.survey()
        if not (survey.changed or survey.untracked) and self._return_to_own_branch(survey):
            survey = worktree.survey()
        if nested := [path for path in survey.untracked if path.endswith("/") and not worktree.products.stays(path)]:
            for folder in nested:  # a scaffolder ran `git init`; git would commit a link and no files
                self._set_aside(f"{folder}.git", aside)
            survey = worktree.survey()
        left_out = list(self._sort(survey, forced, fence, aside))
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
        return Work(commit, tree, base, left_out)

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

    def _sort(self, survey: Survey, forced: set[str], fence: Fence, aside: Path) -> Iterator[str]:
        """Stages what may be committed, and yields a line for each path that may not."""
        worktree, products = self.worktree, self.worktree.products
        forced = {path for path in forced - {*survey.changed} if os.path.lexists(worktree.path / path)}
        new = [path for path in dict.fromkeys([*survey.untracked, *forced]) if not products.stays(path)]
        deleted = {PurePosixPath(path).name for path in survey.changed if not os.path.lexists(worktree.path / path)}
        keep, undo = [], []
        for path, is_new in [*((path, False) for path in survey.changed), *((path, True) for path in new)]:
            file = worktree.path / path
            if is_new and path.split("/")[0] in _PLACEHOLDERS and file.is_file() and not file.stat().st_size:
                worktree.discard([path])
                continue
            if fence.protects(path):
                why = "protected"
            elif fence.allows(path):
                why = None
            elif path in fence.scripts and worktree.git.resolve(f"{self.base}:{path}"):
                why = "a check runs it"
            elif is_new and path in products.passing:
                why = "a check makes it"
            else:
                why = None if is_new and file.name in deleted else fence.objection(file, is_new)
            if not why:
                keep.append(path)
                continue
            self._set_aside(path, aside)
            undo += [path] * (not is_new)
            yield f"{path} ({why})"
        worktree.stage(keep)
        worktree.restore(undo)
        # The checks must not pass thanks to a file that the branch will lack.
        for path in survey.ignored:
            parts = set(PurePosixPath(path).parts)
            if products.stays(path) or parts & COSTLY or any(name.startswith(path) for name in forced):
                continue
            if parts & BUILT:
                worktree.discard([path])
            else:
                self._set_aside(path, aside)
                yield f"{path} (ignored by git)"

    def _set_aside(self, path: str, aside: Path) -> None:
        source, target = self.worktree.path / path, aside / path
        if os.path.lexists(source):
            delete(target)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(source, target)
            self.worktree.prune(source.parent)


def _terms(worktree: Worktree) -> Path:
    return worktree.git_dir / "ralph-loan.json"
