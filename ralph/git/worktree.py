"""A checkout of Ralph's own, outside the user's repository. It is empty between uses."""

import errno
import os
import posixpath
import shutil
import uuid
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from subprocess import CompletedProcess

from ralph.files import delete, exclusively, give_owner_rights, is_real_folder, real, unlock
from ralph.git.command import Git, GitError, error_of, nul_separated
from ralph.git.config import Entry, read_config, with_confined_drivers, with_required_filters
from ralph.git.private import PrivateRepository, link_filter_keys
from ralph.process.wall.rules import Access
from ralph.process.wall.wall import Wall

# Holds each `.git` file of the checkout, for as long as a private repository stands in its place.
_POINTERS = "ralph-pointers"
# All else in a worktree's git folder is left over from its last use. `modules` has the submodules' objects.
_LASTING = ("HEAD", "commondir", "gitdir", "config.worktree", "reftable", "refs", "modules")
_CONFIG = {
    "core.fileMode": "true",  # the user's setting describes the disk that their own checkout is on
    "checkout.workers": "0",  # one for each core
}
_SYMLINK, _SUBMODULE = "120000", "160000"


@dataclass
class Status:
    """How the files differ from the index. A folder that git does not look into ends with a slash."""

    changed: list[str] = field(default_factory=list)
    untracked: list[str] = field(default_factory=list)
    ignored: list[str] = field(default_factory=list)


class Worktree:
    def __init__(
        self, git: Git, common_dir: Path, path: Path, config: Sequence[Entry] = (), wall: Wall | None = None
    ) -> None:
        """`git`, `common_dir` and `config` are the repository's. The wall is the one around this worktree."""
        self.path = path
        self.git_dir = common_dir / "worktrees" / path.name
        self.cache = _cache_of(path)
        """For the build caches of tools that keep them right. It outlasts a checkout."""
        self.wall = wall.granting(Access.WRITE, [path, self.cache]) if wall else None
        own = replace(git.pinned(path, self.git_dir), config={**git.config, **_CONFIG})
        self.git = with_confined_drivers(own, config, self.wall)
        self.private = PrivateRepository(self.git, self.wall)
        self._repository = git
        self._common_dir = common_dir
        self._config = config

    def confined(self, argv: Sequence[str]) -> Sequence[str]:
        """Inside its wall, if it has one."""
        return self.wall.around(argv) if self.wall else argv

    def checkout(self, commit: str) -> None:
        """Writes every file anew, so that nothing of an earlier use can remain."""
        self.clear()
        if not self._is_registered() or self._populate(commit).returncode:
            self._register(commit)
            if (done := self._populate(commit)).returncode:
                raise error_of(done)

    def make_private(self, head: str, folder: str = "") -> None:
        """Puts a private repository in the place of each `.git` file, before any command runs here."""
        pointer = self.git_dir / _POINTERS / folder / ".git"
        pointer.parent.mkdir(parents=True, exist_ok=True)
        if folder:
            shutil.copyfile(self.path / folder / ".git", pointer)
        else:
            self._point_here(pointer)
        git = self.git_in(folder)
        common_dir = Path(git.env["GIT_DIR"]) if folder else self._common_dir
        config = read_config(git) if folder else self._config
        PrivateRepository(git).create(common_dir, config, head)
        for path, commit in self.submodules(folder).items():
            if self.exists(f"{path}/.git") and (self.path / path / ".git").is_file():
                self.make_private(commit, path)

    def start_private_at(self, head: str) -> None:
        """After setup, whatever that has done to the private repository. Its hooks and settings stay."""
        if not self.private.exists():
            self.private.create(self._common_dir, self._config, head)
        self.private.start_at(head)

    def take_back(self, submodule: str) -> None:
        """Gives it its `.git` file again, so that where its private HEAD has gone does not count."""
        give_owner_rights(self.path / submodule)
        delete(self.path / submodule / ".git")
        shutil.copyfile(self.git_dir / _POINTERS / submodule / ".git", self.path / submodule / ".git")

    def git_in(self, folder: str) -> Git:
        """Ralph's own, for one of `submodule_folders`."""
        if not folder:
            return self.git
        git_dir = self.path / folder / _read_pointer(self.git_dir / _POINTERS / folder / ".git")
        return self.git.pinned(self.path / folder, Path(os.path.normpath(git_dir)))

    def clear(self) -> None:
        if not self._is_registered():
            return
        self.repair()
        for path in self.git_dir.iterdir():
            if path.name not in _LASTING:
                delete(path)
        try:
            for path in self.path.iterdir():
                delete(path)
        except PermissionError:
            self._abandon()
            self.repair()
        self._point_here(self.path / ".git")

    def remove(self) -> None:
        try:
            delete(self.path)
        except PermissionError:
            self._abandon()
        delete(self.git_dir)
        delete(self.cache)

    def repair(self) -> None:
        """Undoes what a killed or careless process can do to the folder, and to Ralph's git files for it."""
        if not is_real_folder(self.path):
            delete(self.path)
            self.path.mkdir(parents=True)
        for folder in (self.path, self.git_dir):
            give_owner_rights(folder)
        if not os.path.lexists(self.path / ".git"):
            (self.path / ".git").touch()  # or `git worktree prune` would take the git folder, and the lease with it
        for lock in self.git_dir.rglob("*.lock"):
            delete(lock)

    def is_orphaned(self) -> bool:
        """Whether it is this repository's, but was made before the repository's folder was moved."""
        pointer = next(filter(Path.is_file, (self.git_dir / _POINTERS / ".git", self.path / ".git")), None)
        return bool(self._is_registered() and pointer and not _read_pointer(pointer).exists())

    def contains(self, path: str) -> bool:
        """Whether the way to this path stays in the worktree, and so follows no link."""
        folder = (self.path / path).parent
        return real(folder) == folder

    def exists(self, path: str) -> bool:
        return self.contains(path) and os.path.lexists(self.path / path)

    def status(self) -> Status:
        command = ["status", "--porcelain=v2", "-z", "--no-renames", "-uall"]
        command += ["--ignored=matching", "--ignore-submodules=dirty"]
        done = self.git.run(*command)
        if done.stderr:  # git only warns of a folder that it cannot read, and leaves out its files
            unlock(self.path)
            done = self.git.run(*command)
        if done.returncode:
            raise error_of(done)
        return _parse_status(os.fsdecode(done.stdout).split("\0")[:-1])

    def changed(self, git: Git | None = None) -> list[str]:
        """The tracked files that differ from the index. Quicker than `status`, which looks for others too."""
        return (git or self.git).paths("diff", "-z", "--name-only", "--no-renames", "--ignore-submodules=all")

    def submodules(self, within: str = "") -> dict[str, str]:
        """Each one's path and commit."""
        if not (self.path / within / ".gitmodules").exists():
            return {}
        entries = _entries(self.git_in(within), _SUBMODULE)
        return {posixpath.join(within, path): commit for path, commit in entries.items()}

    def links(self) -> list[str]:
        """The tracked ones, those of submodules too."""
        found = list(_entries(self.git, _SYMLINK))
        for folder in self.submodule_folders():
            found += [f"{folder}/{path}" for path in _entries(self.git_in(folder), _SYMLINK)]
        return found

    def submodule_folders(self) -> list[str]:
        """Those that were checked out and are still there, at any depth."""
        top = self.git_dir / _POINTERS
        folders = (str(pointer.parent.relative_to(top)) for pointer in top.glob("*/**/.git"))
        return sorted(folder for folder in folders if self.exists(f"{folder}/.git"))

    def untracked_in_submodules(self) -> list[str]:
        """Ignored or not."""
        return [
            f"{folder}/{path}"
            for folder in self.submodule_folders()
            for path in self.git_in(folder).paths("ls-files", "-z", "--others", "--directory")
        ]

    def detach(self) -> None:
        """From any branch, which the user could otherwise not check out."""
        self.git("update-ref", "--no-deref", "HEAD", "HEAD")

    def stage(self, paths: list[str]) -> dict[str, str]:
        """Returns the paths that git refuses, each with its reason. The others are staged."""
        if not paths:
            return {}
        done = with_required_filters(self.git).run(
            "update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=nul_separated(paths)
        )
        if not done.returncode:
            return self._not_staged(paths) if done.stderr else {}
        error = error_of(done)
        self.require_healthy(error)
        if len(paths) == 1:
            return {paths[0]: error.output}
        half = len(paths) // 2
        return self.stage(paths[:half]) | self.stage(paths[half:])

    def restore(self, paths: Iterable[str]) -> None:
        """From the index."""
        if listed := nul_separated(paths):
            self.git("checkout-index", "--force", "--index", "-z", "--stdin", stdin=listed)

    def require_healthy(self, error: GitError) -> None:
        """Raises the error if it is no story's fault: git is locked, or can store nothing at all."""
        if error.lock or "cannot lock" in error.output or os.strerror(errno.ENOSPC) in error.output:
            raise error
        if self._repository.ask("hash-object", "-w", "--stdin", stdin=uuid.uuid4().hex) is None:
            raise error

    def _not_staged(self, paths: list[str]) -> dict[str, str]:
        """Git passes over a name such as `.GIT` with a warning."""
        tracked = set(self.git.paths("ls-files", "-z"))
        missing = (path for path in paths if path not in tracked and self.exists(path))
        return {path: "git does not allow its name" for path in missing if not (self.path / path).is_dir()}

    def _populate(self, commit: str) -> CompletedProcess[bytes]:
        link_filter_keys(self._common_dir, self.git_dir)
        return self.git.run("checkout", "--quiet", "--force", "--detach", commit)

    def _point_here(self, pointer: Path) -> None:
        pointer.write_bytes(os.fsencode(f"gitdir: {self.git_dir}\n"))

    def _abandon(self) -> None:
        """It has files of another user's, as a container leaves them."""
        self.path.rename(self.path.with_name(f"undeletable-{uuid.uuid4().hex[:10]}"))

    def _is_registered(self) -> bool:
        return (self.git_dir / "gitdir").is_file()

    def _register(self, commit: str) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with exclusively(self.path.parent / ".lock"):  # git stumbles over another worktree that is half made
            self.remove()
            self._repository("worktree", "add", "--force", "--detach", "--no-checkout", str(self.path), commit)


def remove_unused(path: Path) -> bool:
    """For a worktree whose repository may be gone. False, with nothing removed, if it has any file."""
    pointer = path / ".git"
    if not pointer.is_file() or any(each != pointer for each in path.iterdir()):
        return False
    git_dir = _read_pointer(pointer)
    if git_dir.parts[-2:] == ("worktrees", path.name):
        delete(git_dir)
    delete(path)
    delete(_cache_of(path))
    return True


def _cache_of(worktree: Path) -> Path:
    return worktree.parent / ".caches" / worktree.name


def _read_pointer(file: Path) -> Path:
    return Path(os.fsdecode(file.read_bytes().removeprefix(b"gitdir: ").strip()))


def _entries(git: Git, mode: str) -> dict[str, str]:
    """The tracked paths of one mode, each with its object."""
    entries = (entry.partition("\t") for entry in git.paths("ls-files", "-z", "--stage"))
    return {path: header.split()[1] for header, _, path in entries if header.startswith(mode)}


def _parse_status(entries: list[str]) -> Status:
    status = Status()
    for entry in entries:
        if entry[0] in "1u" and entry[3] != ".":
            status.changed.append(entry.split(" ", 8 if entry[0] == "1" else 10)[-1])
        elif entry[0] == "?":
            status.untracked.append(entry[2:])
        elif entry[0] == "!":
            status.ignored.append(entry[2:])
    return status
