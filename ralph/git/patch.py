"""A story's whole change as one commit, and the files that it touches."""

import contextlib
import re
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from ralph.git.command import Git, nul_separated
from ralph.model import Model


class Patch(Model):
    commit: str
    tree: str
    base: str
    """The commit's first parent. Only a sync has a second."""


@dataclass(frozen=True)
class Change:
    kind: str
    """A, D, M, R or T, as git names them."""
    old_path: str
    path: str
    old_blob: str
    blob: str


def make_patch(git: Git, tree: str, base: str, message: str = "Work in progress\n", *, signed: bool = False) -> Patch:
    """No hook sees its commit, and no ref names it yet."""
    signing = ["--gpg-sign"] if signed else []
    return Patch(commit=git("commit-tree", *signing, tree, "-p", base, stdin=message), tree=tree, base=base)


def make_merge(git: Git, tree: str, parents: tuple[str, str], message: str, *, signed: bool) -> str:
    signing = ["--gpg-sign"] if signed else []
    return git("commit-tree", *signing, tree, "-p", parents[0], "-p", parents[1], stdin=message)


def changes(git: Git, old: str, new: str) -> list[Change]:
    fields = iter(git.paths("diff-tree", "-r", "-z", "--find-renames", "--ignore-submodules=none", old, new))
    found = []
    for header in fields:
        _, _, old_blob, blob, kind = header.split(" ")
        old_path = next(fields)
        path = next(fields) if kind[0] == "R" else old_path
        found.append(Change(kind[0], old_path, path, old_blob, blob))
    return found


def unresolved(git: Git, patch: Patch) -> list[str]:
    """The files with conflict markers, and those that git set aside under names such as `file~1a2b3c4 (subject)`."""
    listing = ("diff-tree", "-r", "-z", "--name-only", "--diff-filter=AM")
    marked = git.paths(*listing, "--text", "-G^(<{7}|>{7}) ", patch.base, patch.tree)
    written = git.paths(*listing, patch.base, patch.tree)
    return marked + [path for path in written if re.search(r"~(HEAD$|[0-9a-f]{7,} \()", path)]


def with_entries(git: Git, commit: str, entries: Mapping[str, str | None]) -> Patch:
    """A change to the commit. Each path has its mode, type and object as `ls-tree` shows them, or None to go."""
    removal = f"0 {'0' * len(commit)}"
    lines = (f"{entry or removal}\t{path}" for path, entry in sorted(entries.items(), key=lambda item: bool(item[1])))
    with _own_index(git) as apart:
        apart("read-tree", commit)
        apart("update-index", "--replace", "-z", "--index-info", stdin=nul_separated(lines))
        return make_patch(git, apart("write-tree"), commit)


def as_if_added(git: Git, commit: str, paths: list[str]) -> Patch:
    """The commit's tree, as a change that adds these of its files."""
    return make_patch(git, git.tree_of(commit), with_entries(git, commit, dict.fromkeys(paths)).commit)


@contextlib.contextmanager
def _own_index(git: Git) -> Iterator[Git]:
    with tempfile.TemporaryDirectory() as scratch:
        yield replace(git, env={**git.env, "GIT_INDEX_FILE": f"{scratch}/index"})
