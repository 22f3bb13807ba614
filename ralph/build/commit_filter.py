"""Sorting what an agent left into what is committed, what is set aside, and what a tool can make again."""

import itertools
from collections.abc import Callable, Iterable
from pathlib import Path, PurePosixPath

from ralph import files
from ralph.build.commit_rules import CommitRules
from ralph.build.extras import SetupFiles, expand, folders_of, installed_in, is_in_output, is_where_packages_install
from ralph.build.left_out import free_place, move_aside
from ralph.git.worktree import Status, Worktree
from ralph.secrets.leaks import mask_file
from ralph.text import one_line, some

# Claude's own sandbox, which `allow_hosts` uses, mounts over these. After a kill they stay behind, empty.
_PLACEHOLDERS = (
    *(".bash_profile", ".bashrc", ".gitconfig", ".gitmodules", ".idea", ".mcp.json", ".profile"),
    *(".ripgreprc", ".vscode", ".zprofile", ".zshrc", ".claude"),
)


class CommitFilter:
    def __init__(
        self, worktree: Worktree, rules: CommitRules, setup: SetupFiles, aside: Path, tell: Callable[[list[str]], None]
    ) -> None:
        """`tell` hears what is left out and why, before it is moved to `aside`."""
        self._worktree = worktree
        self._root = worktree.path
        self._rules = rules
        self._setup = setup
        self._aside = aside
        self._tell = tell
        self._is_installed = installed_in(worktree.path)
        self._tracked: dict[str, bool] = {}
        self.generated: list[str] = []
        """Build output and dependencies. They are no part of the work, so only the log names them."""
        self.refused: list[str] = []

    def new_files(self, paths: Iterable[str]) -> list[str]:
        """The untracked paths that are the agent's doing."""
        made_by_others = (self._setup.has_cloned, self._is_generated, self._is_placeholder)
        return [path for path in paths if not any(test(path) for test in made_by_others)]

    def unnest(self, status: Status) -> bool:
        """Where a scaffolder ran `git init`, git would commit a link and no files."""
        nested = [path for path in self.new_files(status.untracked) if path.endswith("/")]
        self._leave_out({f"{folder}.git": "a nested repository's history" for folder in nested})
        return bool(nested)

    def set_aside_submodule_changes(self) -> None:
        """They could never land: their commits would exist in this worktree alone."""
        present = self._worktree.submodule_folders()
        for path in present:
            if not self._rules.allows(path):
                self._worktree.take_back(path)
        for path, commit in self._worktree.submodules().items():
            if path not in present or self._rules.allows(path):
                continue
            inner = self._worktree.git_in(path)
            inner("add", "--update")
            if patch := inner.run("diff-index", "--cached", "--binary", commit).stdout:
                self._tell([f"{path} (a submodule)"])
                files.write_atomically(free_place(self._aside, f"{path}.patch"), patch)
            inner("checkout", "--quiet", "--force", "--detach", commit)

    def stage(self, status: Status, forced: set[str], base: str) -> None:
        """`forced` are the files that the agent staged itself, ignored or not."""
        worktree = self._worktree
        status.changed = [path for path in status.changed if path not in self._setup.folders]
        forced = {
            path
            for path in forced.difference(status.changed)
            if worktree.exists(path) and not files.is_real_folder(self._root / path)
        }
        new = dict.fromkeys(self.new_files([*status.untracked, *sorted(forced)]))
        deleted = {PurePosixPath(path).name: path for path in status.changed if not worktree.exists(path)}
        objections = {}
        for path in (*status.changed, *new):
            was_moved = path in new and self._was_moved(path, deleted.get(PurePosixPath(path).name))
            if why := self._objection(path, path in new, was_moved):
                objections[path] = why
        self._leave_out(objections)
        accepted = [path for path in (*status.changed, *new) if path not in objections]
        refusals = self._mask_secrets(accepted, base)
        refusals |= worktree.stage([path for path in accepted if path not in refusals])
        self.refused = [f"{path}: {one_line(why, 200)}" for path, why in refusals.items()]
        self._leave_out(dict.fromkeys(refusals, "git refuses it"))
        worktree.restore(path for path in status.changed if path in objections or path in refusals)
        for entry in status.ignored:
            self._set_aside_written(entry, "ignored by git", forced)
        for entry in filter(self._setup.has_cloned, status.untracked):
            self._set_aside_written(entry, "setup makes it", forced)
        for entry in worktree.untracked_in_submodules():
            self._set_aside_written(entry, "in a submodule", forced)

    def _was_moved(self, path: str, namesake: str | None) -> bool:
        """`namesake` is a deleted file. A link that leads somewhere else is a new one."""
        file = self._root / path
        if namesake and file.is_symlink():
            return self._worktree.git.ask("cat-file", "blob", f":0:{namesake}") == str(file.readlink())
        return bool(namesake)

    def _mask_secrets(self, paths: list[str], base: str) -> dict[str, str]:
        """Not even the ref that keeps unlanded work may hold one. Returns the files that cannot be masked, and why."""
        checked = (path for path in paths if self._worktree.exists(path) and not self._rules.allows(path))
        found = {path: mask_file(path, self._worktree.git, base) for path in checked}
        return {path: f"it holds the secret {some(names)}" for path, names in found.items() if names}

    def _is_generated(self, path: str) -> bool:
        if self._setup.is_untouched(self._root, path):
            return True
        folder = next(filter(self._is_installed, folders_of(path) or [path]), None)
        # Among tests or examples, a folder that looks the same may be a fixture.
        if not folder or not is_where_packages_install(self._root, folder) or self._has_tracked_files(folder):
            return False
        if f"{folder}/" not in self.generated:
            self.generated.append(f"{folder}/")
        return True

    def _has_tracked_files(self, folder: str) -> bool:
        if folder not in self._tracked:
            self._tracked[folder] = bool(self._worktree.git("--literal-pathspecs", "ls-files", "--", folder))
        return self._tracked[folder]

    def _is_placeholder(self, path: str) -> bool:
        file = self._root / path
        name = path.removeprefix(".claude/")
        is_mount_point = path in _PLACEHOLDERS or (name != path and "/" not in name and not name.endswith("keep"))
        return is_mount_point and file.is_file() and file.stat().st_size == 0

    def _objection(self, path: str, is_new: bool, was_moved: bool) -> str | None:
        if self._rules.protects(path):
            return "protected"
        if self._rules.allows(path):
            return None
        if path == ".gitmodules" and self._names_a_new_submodule():
            return "a submodule"
        if path in self._setup.files:
            return "a copy of the user's untracked file" if path in self._rules.borrowed else "setup makes it"
        if was_moved or not self._worktree.exists(path):
            return None
        return self._rules.objection(self._root, path, is_new, self._is_in_lfs)

    def _is_in_lfs(self, path: str) -> bool:
        """The commit then holds a pointer alone."""
        git = self._worktree.git
        is_marked = git.paths("check-attr", "-z", "filter", "--", path)[-1] == "lfs"
        return is_marked and bool(git.ask("config", "--get-regexp", r"^filter\.lfs\.(clean|process)$"))

    def _names_a_new_submodule(self) -> bool:
        """The clean room would not notice a wrong address, since git goes by the one in the user's settings."""
        git = self._worktree.git
        addresses = ("--get-regexp", r"^submodule\..*\.url$")
        before = git.ask("config", "--blob", ":.gitmodules", *addresses) or ""
        now = git.ask("config", "--file", ".gitmodules", *addresses) or ""
        return not set(now.splitlines()) <= set(before.splitlines())

    def _set_aside_written(self, entry: str, why: str, forced: set[str]) -> None:
        """What the agent wrote in a place that is never committed. `entry` is a file or a folder."""
        if not self._worktree.exists(entry.rstrip("/")):
            return
        written = [
            path
            for path in expand(self._root, [entry])
            if path not in forced
            and not self._setup.is_untouched(self._root, path)
            and not any(map(self._is_installed, folders_of(path)))
        ]
        if not written:
            return
        if is_in_output(self._root, entry):
            self.generated.append(entry)
            self._move_aside(self._smallest(written))
        else:
            self._tell([f"{entry} ({why})"])
            self._move_aside(written)

    def _smallest(self, paths: list[str]) -> list[str]:
        """Of build output. A name is only a guess, and what is written by hand is small."""
        sizes = {path: (self._root / path).lstat().st_size for path in paths}
        ranked = sorted(paths, key=sizes.__getitem__)
        totals = itertools.accumulate(sizes[path] for path in ranked)
        return [path for path, total in zip(ranked, totals, strict=True) if total <= self._rules.max_file_mb * 1e6]

    def _leave_out(self, reasons: dict[str, str]) -> None:
        if reasons:
            self._tell([f"{path} ({why})" for path, why in reasons.items()])
            self._move_aside(reasons)

    def _move_aside(self, paths: Iterable[str]) -> None:
        for path in filter(self._worktree.exists, paths):
            move_aside(self._root, path, self._aside)
