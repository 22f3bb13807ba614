"""Secrets in a story's work. They are masked before git stores the file, and work with a mask does not land."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from ralph import files, redaction
from ralph.git.command import Git
from ralph.git.patch import Patch
from ralph.secrets.sources import in_commit

_ADDED = ">"
_HUNK = re.compile(r"@@ -\S+ \+(\d+)")


def mask_file(file: Path, git: Git, base: str) -> None:
    """A value that `base` holds already is left as it is."""
    if file.is_symlink() or not file.is_file() or not os.access(file, os.R_OK):
        return
    data = file.read_bytes()
    values = redaction.values_in(data.decode(errors="surrogateescape"))
    public = in_commit(git, base, values)
    if values != public:
        files.give_owner_rights(file.parent)
        files.write_atomically(file, redaction.mask_bytes(data, apart_from=public))


def leaks(git: Git, patch: Patch, is_allowed: Callable[[str], bool]) -> list[str]:
    """Each place where the patch adds a mask, or a secret that a hook or a person has put there."""
    options = ("-r", "--find-renames", "--text", "--unified=0", "--no-prefix", f"--output-indicator-new={_ADDED}")
    diff = git("-c", "core.quotePath=false", "diff-tree", *options, patch.base, patch.tree)
    values = redaction.values_in(diff)
    if not (values or redaction.MASK.search(diff)):
        return []
    public = in_commit(git, patch.base, values)
    found = []
    for path, number, line in _added_lines(diff):
        shown = line if is_allowed(path) else redaction.mask(line, apart_from=public)
        place = f"{path}, line {number}" if number else f"the name {path}"
        found += [redaction.mask(f"{name} in {place}") for name in redaction.MASK.findall(shown)]
    return list(dict.fromkeys(found))


def _added_lines(diff: str) -> Iterator[tuple[str, int, str]]:
    """With its file and its number. A file's name counts as its line 0."""
    path, number = "", 0
    for line in diff.split("\n"):
        if line.startswith(("+++ ", "rename to ")):
            path = line.removeprefix("+++ ").removeprefix("rename to ").rstrip("\t")
            yield path, 0, path
        elif hunk := _HUNK.match(line):
            number = int(hunk[1])
        elif line.startswith(_ADDED):
            yield path, number, line
            number += 1
