"""The repository that commands find in a worktree: one of their own, which borrows the objects of the user's.

They can commit, stash, configure and install hooks as in a fresh clone, and none of it reaches the user. Ralph's own
git never looks there, so it obeys nothing that they wrote.
"""

import filecmp
import os
import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ralph.files import delete, give_owner_rights, is_real_folder, read_if_there, real
from ralph.git.command import CONFIG, NO_HOOKS, Git
from ralph.git.config import Entry, as_text
from ralph.process.wall.wall import Wall

COMMIT_HOOKS = ("pre-commit", "prepare-commit-msg", "commit-msg", "post-commit")
_REFS = tuple(f"refs/{kind}" for kind in ("heads", "tags", "remotes", "notes", "replace", "ralph"))
_COPIED = ("shallow", "info/exclude", "info/attributes")
_NOT_COPIED = ("extensions.", "include.", "includeif.", "credential.", "core.worktree", "lfs.storage")
_SHA256_LENGTH = 64


class PrivateRepository:
    def __init__(self, own: Git, wall: Wall | None = None) -> None:
        """`own` is Ralph's git for the worktree."""
        self._own = own
        self._own_dir = Path(own.env["GIT_DIR"])
        self._wall = wall
        self.folder = own.folder / ".git"

    @property
    def git(self) -> Git:
        """Obeys what commands have configured, and so runs inside their wall."""
        wrapper = self._wall.around([]) if self._wall else []
        return replace(self._own.pinned(self._own.folder, self.folder), config=CONFIG | NO_HOOKS, wrapper=wrapper)

    def create(self, common_dir: Path, config: Sequence[Entry], head: str) -> None:
        delete(self.folder)
        for name in ("objects/info", "refs/heads", "refs/tags", "info", "hooks"):
            (self.folder / name).mkdir(parents=True)
        self._write("objects/info/alternates", f"{common_dir / 'objects'}\n")
        self._write("packed-refs", self._own.output("for-each-ref", "--format=%(objectname) %(refname)", *_REFS))
        self._write("config", as_text(_own_config(config, head)))
        for name in _COPIED:
            if (common_dir / name).is_file():
                shutil.copyfile(common_dir / name, self.folder / name)
        link_filter_keys(common_dir, self.folder)
        self._copy_hooks(common_dir / "hooks")
        self.start_at(head)

    def exists(self) -> bool:
        """A command may have deleted it, or put a link in its place."""
        return is_real_folder(self.folder)

    def start_at(self, head: str) -> None:
        """Gives it this HEAD and Ralph's index, and has it forget where it has been."""
        give_owner_rights(self.folder)
        for name in ("HEAD", "index", "index.lock", "logs"):
            delete(self.folder / name)  # or a link there would be written through
        self._write("HEAD", f"{head}\n")
        if (self._own_dir / "index").exists():
            shutil.copy2(self._own_dir / "index", self.folder / "index")

    def unstage(self) -> None:
        """So that `git restore` and `git clean` take an earlier call's changes back, as they would have then."""
        self.git("read-tree", "--reset", "HEAD")

    def has_moved(self) -> bool:
        """Whether HEAD or any ref may have."""
        return self.exists() and os.path.lexists(self.folder / "logs")

    def has_own_index(self) -> bool:
        index = self.folder / "index"
        return self.exists() and index.is_file() and not filecmp.cmp(index, self._own_dir / "index")

    def has_hooks(self) -> bool:
        """Whether a commit may run any. Setup often installs them."""
        if any((self.folder / "hooks" / name).exists() for name in COMMIT_HOOKS):
            return True
        return b"hookspath" in read_if_there(self.folder / "config").lower()

    def hand_over(self, tree: str, known: str) -> None:
        """Stores a tree of its own in the user's repository, which has the tree `known`."""
        pack = self.git.output("pack-objects", "--quiet", "--revs", "--stdout", stdin=f"{tree}\n^{known}\n")
        self._own("unpack-objects", "-q", stdin=pack)

    def _write(self, name: str, text: str) -> None:
        (self.folder / name).write_bytes(os.fsencode(text))

    def _copy_hooks(self, folder: Path) -> None:
        """Copies, so that an installer can write over them."""
        for hook in folder.iterdir() if folder.is_dir() else ():
            if hook.is_symlink() or hook.is_dir():
                (self.folder / "hooks" / hook.name).symlink_to(real(hook))
            elif hook.suffix != ".sample":
                shutil.copy(hook, self.folder / "hooks")


def link_filter_keys(common_dir: Path, git_dir: Path) -> None:
    """git-crypt and transcrypt look for theirs in a worktree's own git folder."""
    for name in ("git-crypt", "crypt"):
        if (common_dir / name).exists() and not os.path.lexists(git_dir / name):
            (git_dir / name).symlink_to(common_dir / name)


def _own_config(config: Sequence[Entry], head: str) -> list[Entry]:
    """All that applies in the user's repository, since an `includeIf` for its folder would not match here."""
    copied = [(key, value) for key, value in config if not (key.startswith(_NOT_COPIED) or key.endswith("header"))]
    own = {**CONFIG, "core.bare": "false", "core.fileMode": "true", "core.logAllRefUpdates": "true"}
    own |= {"commit.gpgSign": "false", "tag.gpgSign": "false"}  # the keys are hidden, and Ralph signs what lands
    own["core.repositoryFormatVersion"] = "0"
    if len(head) == _SHA256_LENGTH:
        own |= {"core.repositoryFormatVersion": "1", "extensions.objectFormat": "sha256"}
    return [*copied, *own.items()]
