"""A checkout of Ralph's own, outside the user's repository. It is empty between uses."""

import errno
import fcntl
import os
import shutil
import uuid
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from ralph.files import delete, give_owner_rights, is_real_folder, unlock
from ralph.git.command import Git, GitError, error_of, nul_separated

# Git gives a new worktree the settings that the user has for theirs alone. This keeps them as they were then.
_OWN_CONFIG = "ralph-config.worktree"
# All else in a worktree's git folder is left over from its last use. `modules` has the submodules' objects.
_LASTING = ("HEAD", "commondir", "gitdir", "reftable", "refs", "modules", _OWN_CONFIG)
_CONFIG = {
    "core.fileMode": "true",  # the user's setting describes the disk that their own checkout is on
    "checkout.workers": "0",  # one for each core
}
_SYMLINK, _SUBMODULE = "120000", "160000"


@dataclass
class Status:
    """How the files differ from the index. A folder that git does not look into ends with a slash."""

    head: str = ""
    attached: bool = False
    changed: list[str] = field(default_factory=list)
    untracked: list[str] = field(default_factory=list)
    ignored: list[str] = field(default_factory=list)


class Worktree:
    def __init__(self, git: Git, common_dir: Path, path: Path) -> None:
        """`git` is the repository's, and `common_dir` its git folder."""
        self.path = path
        self.git = replace(git, folder=path, config={**git.config, **_CONFIG})
        self.git_dir = common_dir / "worktrees" / path.name
        self.cache = path.parent / ".caches" / path.name
        """For the build caches of tools that keep them right. It outlasts a checkout."""
        self._repository = git

    def checkout(self, commit: str) -> None:
        """Writes every file anew, so that nothing of an earlier use can remain."""
        self.clear()
        populate = ("checkout", "--quiet", "--force", "--detach", commit)
        if not self._is_registered() or self.git.run(*populate).returncode:
            self._register(commit)
            self.git(*populate)

    def clear(self) -> None:
        if not self._is_registered():
            return
        self.repair()
        for path in self.git_dir.iterdir():
            if path.name not in _LASTING:
                delete(path)
        if (self.git_dir / _OWN_CONFIG).exists():
            shutil.copyfile(self.git_dir / _OWN_CONFIG, self.git_dir / "config.worktree")
        try:
            for path in self.path.iterdir():
                if path.name != ".git":
                    delete(path)
        except PermissionError:
            self._abandon()
            self.repair()

    def remove(self) -> None:
        try:
            delete(self.path)
        except PermissionError:
            self._abandon()
        delete(self.git_dir)
        delete(self.cache)

    def repair(self) -> None:
        """Undoes what a killed or careless process can do to the worktree's own git files."""
        if not is_real_folder(self.path):
            delete(self.path)
            self.path.mkdir(parents=True)
        for folder in (self.path, self.git_dir):
            give_owner_rights(folder)
        pointer = self.path / ".git"
        text = os.fsencode(f"gitdir: {self.git_dir}\n")
        if pointer.is_symlink() or not pointer.is_file() or pointer.read_bytes() != text:
            delete(pointer)
            pointer.write_bytes(text)
        for lock in self.git_dir.rglob("*.lock"):
            delete(lock)

    def is_orphaned(self) -> bool:
        """Whether it is this repository's, but was made before the repository's folder was moved."""
        pointer = self.path / ".git"
        if not (self._is_registered() and pointer.is_file()):
            return False
        return not Path(os.fsdecode(pointer.read_bytes().removeprefix(b"gitdir: ").strip())).exists()

    def contains(self, path: str) -> bool:
        """Whether the way to this path stays in the worktree, and so follows no link."""
        folder = (self.path / path).parent
        return Path(os.path.realpath(folder)) == folder

    def exists(self, path: str) -> bool:
        return self.contains(path) and os.path.lexists(self.path / path)

    def status(self) -> Status:
        command = ["status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames", "-uall"]
        command += ["--ignored=matching", "--ignore-submodules=dirty"]
        done = self.git.run(*command)
        if done.stderr:  # git only warns of a folder that it cannot read, and leaves out its files
            unlock(self.path)
            done = self.git.run(*command)
        if done.returncode:
            raise error_of(done)
        return _parse_status(os.fsdecode(done.stdout).split("\0")[:-1])

    def changed(self) -> list[str]:
        """The tracked files that differ from the index. Quicker than `status`, which looks for others too."""
        return self.git.paths("diff", "-z", "--name-only", "--no-renames", "--ignore-submodules=all")

    def submodules(self) -> dict[str, str]:
        """Each one's path and commit."""
        return _entries(self.git, _SUBMODULE) if (self.path / ".gitmodules").exists() else {}

    def links(self) -> list[str]:
        """The tracked ones, those of submodules too."""
        found = list(_entries(self.git, _SYMLINK))
        for folder in self.submodule_folders():
            found += [f"{folder}/{path}" for path in _entries(self.git.at(self.path / folder), _SYMLINK)]
        return found

    def submodule_folders(self, within: str = "") -> Iterator[str]:
        """Those that are checked out, at any depth."""
        if not self.exists(f"{within}.gitmodules"):
            return
        for path in _entries(self.git.at(self.path / within), _SUBMODULE):
            if self.exists(f"{within}{path}/.git"):
                yield within + path
                yield from self.submodule_folders(f"{within}{path}/")

    def untracked_in_submodules(self) -> list[str]:
        """Ignored or not."""
        return [
            f"{folder}/{path}"
            for folder in self.submodule_folders()
            for path in self.git.at(self.path / folder).paths("ls-files", "-z", "--others", "--directory")
        ]

    def move_head(self, commit: str) -> None:
        """Leaves the files and the index as they are."""
        self.git("update-ref", "--no-deref", "HEAD", commit)

    def stage(self, paths: list[str]) -> dict[str, str]:
        """Returns the paths that git refuses, each with its reason. The others are staged."""
        if not paths:
            return {}
        done = self.git.run(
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

    def _abandon(self) -> None:
        """It has files of another user's, as a container leaves them."""
        self.path.rename(self.path.with_name(f"undeletable-{uuid.uuid4().hex[:10]}"))

    def _is_registered(self) -> bool:
        return (self.git_dir / "gitdir").is_file()

    def _register(self, commit: str) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with (self.path.parent / ".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)  # git stumbles over another worktree that is half made
            self.remove()
            self._repository("worktree", "add", "--force", "--detach", "--no-checkout", str(self.path), commit)
        if (self.git_dir / "config.worktree").exists():
            shutil.copyfile(self.git_dir / "config.worktree", self.git_dir / _OWN_CONFIG)


def _entries(git: Git, mode: str) -> dict[str, str]:
    """The tracked paths of one mode, each with its object."""
    entries = (entry.partition("\t") for entry in git.paths("ls-files", "-z", "--stage"))
    return {path: header.split()[1] for header, _, path in entries if header.startswith(mode)}


def _parse_status(entries: list[str]) -> Status:
    status = Status()
    for entry in entries:
        if entry.startswith("# branch.oid "):
            status.head = entry.split()[-1]
        elif entry.startswith("# branch.head "):
            status.attached = entry.split()[-1] != "(detached)"
        elif entry[0] in "1u" and entry[3] != ".":
            status.changed.append(entry.split(" ", 8 if entry[0] == "1" else 10)[-1])
        elif entry[0] == "?":
            status.untracked.append(entry[2:])
        elif entry[0] == "!":
            status.ignored.append(entry[2:])
    return status
