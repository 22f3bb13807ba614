"""The PRD's file in the user's checkout, which they may save, stash or switch away from at any moment."""

import io
from enum import Enum, auto

from ralph.errors import RalphError
from ralph.git.command import Git
from ralph.git.repository import Repository
from ralph.prd import folder
from ralph.store.project import Project


class Whereabouts(Enum):
    HOME = auto()
    NEXT_DOOR = auto()
    """On another branch with the same PRD. An edit there still counts, but Ralph writes nothing."""
    AWAY = auto()
    """The file is another branch's, or git has taken it off the disk."""


class PrdFile:
    def __init__(self, project: Project, repository: Repository) -> None:
        self.path = project.prd
        self._repository = repository
        self._git = repository.git
        self._name = project.shown(project.prd)
        self._home = repository.current_branch()
        self._first_commit = self._git.resolve("HEAD")

    def read(self) -> bytes:
        try:
            return folder.read(self.path) if self.path.is_dir() else self.path.read_bytes()
        except OSError, RalphError:
            return b""

    def whereabouts(self) -> Whereabouts:
        if not self.path.exists() and self._is_outside_a_sparse_checkout():
            return Whereabouts.AWAY
        if self._repository.current_branch() == self._home:
            return Whereabouts.HOME
        home = self._git.resolve(f"refs/heads/{self._home}") or self._first_commit
        here, at_home = (self._git.resolve(f"{commit}:{self._name}") for commit in ("HEAD", home))
        if here == at_home:
            return Whereabouts.NEXT_DOOR if here else Whereabouts.HOME
        return Whereabouts.AWAY

    def is_being_checked_out(self) -> bool:
        """Git changes the files first, and HEAD after them."""
        return (self._repository.own_dir / "index.lock").exists() and bool(self._listed())

    def is_stashed(self) -> bool:
        return self._git.resolve(f"refs/stash:{self._name}") != self._git.resolve(f"refs/stash^:{self._name}")

    def _is_outside_a_sparse_checkout(self) -> bool:
        return self._listed().startswith("S ")

    def _listed(self) -> str:
        return self._git.ask("--literal-pathspecs", "ls-files", "-t", "--", self._name) or ""


def stored_as(git: Git, name: str) -> bytes:
    """The PRD that is this blob, or this tree of task files. Nothing if there is none."""
    blobs = blobs_in(git, name)
    if not blobs:
        return git.run("cat-file", "blob", name).stdout
    output = io.BytesIO(git.run("cat-file", "--batch=%(objectsize)", stdin="\n".join([*blobs.values(), ""])).stdout)
    return folder.pack({file: output.read(int(output.readline()) + 1)[:-1] for file in blobs})


def blobs_in(git: Git, tree: str) -> dict[str, str]:
    """Those of its task files, by their names."""
    entries = (entry.partition("\t") for entry in (git.ask("ls-tree", "-z", tree) or "").split("\0"))
    return {
        name: facts.split()[2] for facts, _, name in entries if facts.startswith("100") and folder.is_a_member(name)
    }
