"""A worker's reusable checkout, outside the user's repository."""

import fcntl
import os
import shutil
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from ralph.build.products import Products
from ralph.git.command import Git, nul_separated
from ralph.git.repository import Repository

# Any of these would turn Ralph's commit into part of something that the agent began.
_UNFINISHED = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply", "sequencer")
_COMMIT_HOOKS = ("pre-commit", "prepare-commit-msg", "commit-msg", "post-commit")
_LOCKS = ("index.lock", "HEAD.lock")


@dataclass
class Survey:
    """How the files differ from the index."""

    head: str = ""
    attached: bool = False
    staged: bool = False
    changed: list[str] = field(default_factory=list)
    untracked: list[str] = field(default_factory=list)
    ignored: list[str] = field(default_factory=list)


class Worktree:
    def __init__(self, repository: Repository, path: Path) -> None:
        self.repository = repository
        self.path = path
        self.git = repository.git.at(path)
        self.git_dir = repository.common_dir / "worktrees" / path.name
        self.products = self._load_products()
        self.at: str | None = None
        """The commit that HEAD, the index and the files are known to match."""
        self.hook_setting: tuple[Path, bool] | None = None

    def is_orphaned(self) -> bool:
        """Whether it is this repository's, but was made before the repository's folder was moved."""
        pointer = self.path / ".git"
        return self.exists() and pointer.is_file() and not Path(os.fsdecode(pointer.read_bytes()[8:].strip())).exists()

    def exists(self) -> bool:
        return self.path.is_dir() and (self.git_dir / "index").is_file()

    def create(self, commit: str) -> None:
        if self.exists():
            return
        self.remove()
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with (self.path.parent / ".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)  # git stumbles over another worktree that is half made
            self.repository.git("worktree", "add", "--force", "--detach", "--no-checkout", str(self.path), commit)
        self.git("read-tree", "--reset", "-u", commit)
        self.products = self._load_products()
        self.at = commit

    def remove(self) -> None:
        for folder in (self.path, self.git_dir):
            shutil.rmtree(folder, ignore_errors=True)

    def repair(self) -> None:
        """Undoes what a killed or careless process can do to the worktree's own git files."""
        pointer, text = self.path / ".git", os.fsencode(f"gitdir: {self.git_dir}\n")
        if not pointer.is_file() or pointer.read_bytes() != text:
            delete(pointer)
            self.path.mkdir(parents=True, exist_ok=True)
            pointer.write_bytes(text)
        for path in self.git_dir.iterdir():
            if path.name in (*_UNFINISHED, *_LOCKS):
                delete(path)

    def survey(self) -> Survey:
        survey = Survey()
        options = ("--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames", "-uall")
        for entry in self.git.paths("status", *options, "--ignored=matching", "--ignore-submodules=dirty"):
            if entry.startswith("# branch.oid "):
                survey.head = entry[13:]
            elif entry.startswith("# branch.head "):
                survey.attached = entry[14:] != "(detached)"
            elif entry[0] in "1u":
                survey.staged |= entry[2] != "."
                if entry[3] != ".":
                    survey.changed.append(entry.split(" ", 8 if entry[0] == "1" else 10)[-1])
            elif entry[0] in "?!":
                (survey.untracked if entry[0] == "?" else survey.ignored).append(entry[2:])
        return survey

    def empty_folders(self) -> list[str]:
        others = self.git.paths("ls-files", "-z", "--others", "--directory", "--exclude-standard")
        folders = (path for path in others if path.endswith("/"))
        return [path for path in folders if not any(names for _, _, names in os.walk(self.path / path))]

    def submodules(self) -> dict[str, str]:
        """Each one's path and commit."""
        if not (self.path / ".gitmodules").exists():
            return {}
        entries = (entry.partition("\t") for entry in self.git.paths("ls-files", "-z", "--stage"))
        return {path: header.split()[1] for header, _, path in entries if header.startswith("160000")}

    def has_commit_hooks(self) -> bool:
        folder, always = self.hooks()
        return always or any(os.access(folder / name, os.X_OK) for name in _COMMIT_HOOKS)

    def hooks(self) -> tuple[Path, bool]:
        """Where they are, and whether git is set to sign commits or to run hooks of its configuration."""
        if self.hook_setting is None:
            configured = self.git.ask("config", "--get-regexp", r"^(commit\.gpgsign$|hook\.)")
            hooks = Git(self.path, self.git.env, hooks=True)("rev-parse", "--git-path", "hooks")
            # An ignored folder, such as husky's, may exist in the user's checkout alone.
            home = self.path if (self.path / hooks).is_dir() else self.repository.root
            self.hook_setting = home / hooks, bool(configured)
        return self.hook_setting

    def checkout(self, commit: str) -> None:
        """Exactly this commit's files, beside what setup installed. Unsaved work is gone after this."""
        if self.at == commit:
            return
        known_clean = self.at is not None
        self.at = None
        self.repair()
        self.git("checkout", "--quiet", "--force", "--detach", commit)
        if not known_clean:
            self.discard(self.leftovers(self.survey()))
        self.at = commit

    def leftovers(self, survey: Survey) -> list[str]:
        """What lies here beside the commit's files and what setup made."""
        return [path for path in survey.untracked if not self.products.stays(path)] + self.products.strays(
            survey.ignored
        )

    def move_head(self, commit: str) -> None:
        """Leaves the files and the index as they are."""
        self.git("update-ref", "--no-deref", "HEAD", commit)
        self.at = None

    def stage(self, paths: Iterable[str]) -> None:
        if listed := nul_separated(paths):
            self.git("update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=listed)

    def restore(self, paths: Iterable[str]) -> None:
        """From the index."""
        if listed := nul_separated(paths):
            self.git("checkout-index", "--force", "--index", "-z", "--stdin", stdin=listed)

    def discard(self, paths: Iterable[str]) -> None:
        for path in paths:
            delete(self.path / path)
            self.prune((self.path / path).parent)

    def prune(self, folder: Path) -> None:
        while folder != self.path and folder.is_dir() and not any(folder.iterdir()):
            folder.rmdir()
            folder = folder.parent

    def commit_index(self, parent: str, message: str) -> tuple[str, str]:
        """A commit, and its tree, that no hook sees and no ref names yet."""
        tree = self.git("write-tree")
        return self.git("commit-tree", tree, "-p", parent, stdin=message), tree

    def replay(self, commit: str, onto: str) -> tuple[str, list[str]]:
        """The commit's change on top of `onto`, and the paths where it now holds conflict markers."""
        self.checkout(onto)
        self.at = None
        picked = self.git.run("cherry-pick", "--allow-empty", "--keep-redundant-commits", "--cleanup=verbatim", commit)
        conflicts = self.git.paths("diff", "-z", "--name-only", "--diff-filter=U") if picked.returncode else []
        if conflicts:
            self.stage(conflicts)
            self.repair()
            self.move_head(self.commit_index(onto, "Work in conflict")[0])
        elif picked.returncode:
            self.git.fail(picked)
        self.at = self.git("rev-parse", "HEAD")
        return self.at, conflicts

    def _load_products(self) -> Products:
        return Products(self.path, self.git_dir / "ralph-products.json")


def delete(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
