"""The files in a worktree that git does not track, and which of them setup made."""

import posixpath
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from pathlib import Path, PurePosixPath

from ralph import ecosystems
from ralph.ecosystems.discovery import is_aside
from ralph.files import give_owner_rights, is_real_folder
from ralph.git.worktree import Worktree
from ralph.model import Model

type Stamp = tuple[int, int]


class SetupFiles(Model):
    """Taken just before the agent starts."""

    files: dict[str, Stamp] = {}
    folders: list[str] = []
    """Not listed file by file: installed dependencies, the places of links that were taken away, a clone's .git."""

    @classmethod
    def of(cls, worktree: Worktree, unlinked: Iterable[str] = ()) -> SetupFiles:
        status = worktree.status()
        folders = set(unlinked)
        installed = installed_in(worktree.path)
        files = {}
        for path in expand(worktree.path, status.untracked + status.ignored + worktree.untracked_in_submodules()):
            if folder := next((each for each in folders_of(path) if installed(each) or each.endswith("/.git")), None):
                folders.add(folder)
            else:
                files[path] = stamp(worktree.path / path)
        return cls(files=files, folders=sorted(folders))

    def older_than(self, root: Path, moment_ns: int) -> SetupFiles:
        files = {path: known for path, known in self.files.items() if (root / path).lstat().st_ctime_ns < moment_ns}
        folders = [path for path in self.folders if ecosystems.is_installed(root / path)]
        return SetupFiles(files=files, folders=folders)

    def has_cloned(self, folder: str) -> bool:
        return f"{folder}.git" in self.folders or f"{folder}.git" in self.files

    def is_untouched(self, root: Path, path: str) -> bool:
        if any(folder in self.folders for folder in folders_of(path)):
            return True
        return path in self.files and self.files[path] == stamp(root / path)


def stamp(path: Path) -> Stamp:
    status = path.lstat()
    return status.st_size, status.st_mtime_ns


def folders_of(path: str) -> list[str]:
    """From the top down. A path that ends with a slash is among its own."""
    folders = [str(folder) for folder in reversed(PurePosixPath(path).parents[:-1])]
    return [*folders, path.rstrip("/")] if path.endswith("/") else folders


def is_in_output(root: Path, path: str) -> bool:
    """Whether it is, or lies in, a place where a build would write."""
    return any(ecosystems.is_output(root / each) for each in (*folders_of(path), path))


def is_where_packages_install(root: Path, folder: str) -> bool:
    """At the top, or beside the manifest of a package."""
    parent = posixpath.dirname(folder)
    return not parent or (ecosystems.has_manifest(root / parent) and not is_aside(parent))


def installed_in(root: Path) -> Callable[[str], bool]:
    return cache(lambda folder: ecosystems.is_installed(root / folder))


def expand(root: Path, entries: Iterable[str]) -> Iterator[str]:
    """The files of the folders among git's entries. An installed folder stays whole, and no link is followed."""
    for entry in entries:
        if not entry.endswith("/") or ecosystems.is_installed(root / entry):
            yield entry
            continue
        give_owner_rights(root / entry)
        for child in sorted((root / entry).iterdir()):
            yield from expand(root, [f"{entry}{child.name}/" if is_real_folder(child) else entry + child.name])
