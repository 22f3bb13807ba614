"""Judging how an agent has resolved the conflicts of a merge or a revert."""

import re
from collections.abc import Iterator

from ralph.ecosystems.testfiles import is_test_file
from ralph.git.command import Git
from ralph.git.patch import Patch, with_entries
from ralph.proof.doubts import Doubt

_MARKER = re.compile(r"([<=>|])\1{6}( |$)")


def resolved(git: Git, conflicted: Patch, conflicts: list[str], tree: str) -> Patch:
    """Git's own result with the conflicts as `tree` has them. Whatever else the agent did is a change to this."""
    entries: dict[str, str | None] = dict.fromkeys(conflicts)
    for line in git.paths("ls-tree", "-r", "-z", tree) if conflicts else ():
        entry, _, path = line.partition("\t")
        if path in entries:
            entries[path] = entry
    return with_entries(git, conflicted.commit, entries)


def dropped_tests(git: Git, conflicted: Patch, conflicts: list[str], tree: str) -> Iterator[Doubt]:
    """No run shows a test that both sides had and neither has now, so the lines are compared."""
    for path in filter(is_test_file, conflicts):
        before, after = (git.ask("cat-file", "blob", f"{each}:{path}") or "" for each in (conflicted.tree, tree))
        kept = {line.strip() for line in after.splitlines()} | {""}
        if dropped := [line for line in _of_either_side(before) if line.strip() not in kept]:
            yield Doubt(path, "has lost lines of one side of its conflict", "\n".join(dropped))


def _of_either_side(text: str) -> Iterator[str]:
    is_the_ancestors = False
    for line in text.splitlines():
        if marker := _MARKER.match(line):
            is_the_ancestors = marker[1] == "|"
        elif not is_the_ancestors:
            yield line
