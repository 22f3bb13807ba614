"""Sorting an agent's changes into those that are staged and those that are moved aside."""

import os
import shutil
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from ralph import files
from ralph.build.commit_rules import Fence
from ralph.build.products import BUILT
from ralph.git.worktree import Survey, Worktree, delete

# Claude's sandbox mounts over these. After a kill they stay behind as empty files.
_PLACEHOLDERS = (
    *(".bash_profile", ".bashrc", ".gitconfig", ".gitmodules", ".idea", ".mcp.json", ".profile"),
    *(".ripgreprc", ".vscode", ".zprofile", ".zshrc", ".claude"),
)


@dataclass
class Sieve:
    worktree: Worktree
    base: str
    fence: Fence
    aside: Path
    left_out: list[str] = field(default_factory=list)

    def unnest(self, survey: Survey) -> bool:
        """Where a scaffolder ran `git init`, git would commit a link and no files."""
        nested = [path for path in survey.untracked if path.endswith("/") and not self.worktree.products.stays(path)]
        for folder in nested:
            self._move_aside(f"{folder}.git")
        return bool(nested)

    def undo_submodule_changes(self) -> None:
        """They could never land: their commits would exist in this worktree alone."""
        for path, commit in self.worktree.submodules().items():
            if (self.worktree.path / path / ".git").exists() and not self.fence.allows(path):
                inner = self.worktree.git.at(self.worktree.path / path)
                inner("add", "--all")
                if patch := inner.run("diff-index", "--cached", "--binary", commit).stdout:
                    files.write_atomically(self.aside / f"{path}.patch", patch)
                    self.left_out.append(f"{path} (a submodule)")
                inner("checkout", "--quiet", "--force", "--detach", commit)

    def sort(self, survey: Survey, forced: set[str]) -> None:
        """`forced` are the files that the agent staged itself, ignored or not."""
        worktree, products = self.worktree, self.worktree.products
        forced = {path for path in forced - {*survey.changed} if os.path.lexists(worktree.path / path)}
        new = dict.fromkeys(path for path in (*survey.untracked, *forced) if not products.stays(path))
        deleted = {PurePosixPath(path).name for path in survey.changed if not os.path.lexists(worktree.path / path)}
        keep, undo = [], []
        for path in (*survey.changed, *new):
            file = worktree.path / path
            if path in new and path.split("/")[0] in _PLACEHOLDERS and file.is_file() and not file.stat().st_size:
                worktree.discard([path])
            elif why := self._objection(path, path in new, moved=path in new and file.name in deleted):
                self._move_aside(path, why)
                undo += [path] * (path not in new)
            else:
                keep.append(path)
        worktree.stage(keep)
        worktree.restore(undo)
        # The checks must not pass thanks to a file that the branch will lack.
        for path in products.strays(worktree.survey().ignored if forced and survey.ignored else survey.ignored):
            if products.is_one_of(BUILT, path):
                worktree.discard([path])
            else:
                self._move_aside(path, "ignored by git")

    def _objection(self, path: str, is_new: bool, moved: bool) -> str | None:
        if self.fence.protects(path):
            return "protected"
        if self.fence.allows(path):
            return None
        if path in self.fence.scripts and self.worktree.git.resolve(f"{self.base}:{path}"):
            return "a check runs it"
        if is_new and path in self.worktree.products.passing:
            return "a check makes it"
        return None if moved else self.fence.objection(self.worktree.path / path, is_new)

    def _move_aside(self, path: str, why: str = "") -> None:
        source, target = self.worktree.path / path, self.aside / path
        if os.path.lexists(source):
            delete(target)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(source, target)
            self.worktree.prune(source.parent)
        self.left_out += [f"{path} ({why})"] * bool(why)
