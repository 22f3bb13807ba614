"""Secrets in a story's work. They are masked before git stores the file, and work with a mask does not land."""

import re
from collections.abc import Callable, Iterator

from ralph import files, redaction
from ralph.git.command import Git
from ralph.git.patch import Patch
from ralph.secrets.sources import in_commit

_ADDED = ">"
_HUNK = re.compile(r"@@ -\S+ \+(\d+)")


def mask_file(path: str, git: Git, base: str) -> list[str]:
    """Masks the secrets that `base` does not hold already. `git` is the worktree's.

    Behind a filter, as in Git LFS, nobody would see the mask. Such a file is left as it is, and the names of its
    secrets are returned.
    """
    file = git.folder / path
    data = b"" if file.is_symlink() else files.read_if_there(file)
    values = redaction.values_in(data.decode(errors="surrogateescape"))
    public = in_commit(git, base, values)
    if values == public:
        return []
    if git.paths("check-attr", "-z", "filter", "--", path)[2] not in ("unspecified", "unset"):
        before = redaction.values_in(git.ask("cat-file", "--filters", f"{base}:{path}") or "")
        return sorted(redaction.names(values - public - before))
    files.give_owner_rights(file.parent)
    files.write_atomically(file, redaction.mask_bytes(data, apart_from=public))
    return []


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
        names = redaction.MASK.findall(redaction.mask(line, apart_from=public))
        if names and is_allowed(path):  # it may have been masked before it was allowed
            names = [name for name in redaction.MASK.findall(line) if name in redaction.names()]
        place = f"{path}, line {number}" if number else f"the name {path}"
        found += [redaction.mask(f"{name} in {place}") for name in names]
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
