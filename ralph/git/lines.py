"""What commits change, in a form that adds up: a squash is the sum of its commits, and a revert is the negative."""

from collections import Counter
from collections.abc import Iterable, Iterator

from ralph.git.command import Git

type Lines = Counter[tuple[str, str]]
"""For each file and line, how many more there are than before. Indentation and blank lines do not count."""

_OPTIONS = ("--stdin", "-r", "--root", "--always", "--no-renames", "--no-ext-diff", "--no-textconv")
_MAX_TEXT = "core.bigFileThreshold=1m"  # a larger file is compared as a whole
_ADDED, _REMOVED = ">", "<"


def changed_paths(git: Git, commits: Iterable[str]) -> dict[str, set[str]]:
    """Each is a commit, or a commit and the one parent to compare it with."""
    return {commit: set(lines) for commit, lines in _diffs(git, commits, "--name-only")}


def changed_lines(git: Git, commits: Iterable[str]) -> dict[str, Lines]:
    """Likewise."""
    signs = (f"--output-indicator-new={_ADDED}", f"--output-indicator-old={_REMOVED}")
    diffs = _diffs(git, commits, "--patch", "--unified=0", "--full-index", *signs)
    return {commit: _net(lines) for commit, lines in diffs}


def _diffs(git: Git, commits: Iterable[str], *options: str) -> Iterator[tuple[str, list[str]]]:
    listed = "".join(f"{commit}\n" for commit in commits)
    output = git.output("-c", _MAX_TEXT, "diff-tree", *_OPTIONS, "--format=%x00%H", *options, stdin=listed)
    for entry in f"\n{output}".split("\n\0")[1:]:
        commit, *lines = entry.split("\n")
        yield commit, list(filter(None, lines))


def _net(diff: list[str]) -> Lines:
    net: Lines = Counter()
    file = blobs = ""
    for line in diff:
        if line[0] in (_ADDED, _REMOVED):
            if text := line[1:].strip():
                net[file, text] += 1 if line[0] == _ADDED else -1
        elif line.startswith("diff --git "):
            file = line
        elif line.startswith("index "):
            blobs = line.split()[1]
        elif line.startswith(("new file mode", "new mode", "deleted file mode", "old mode")):
            net[file, "x" if line.endswith("755") else "-"] += 1 if line.startswith("new") else -1
        elif line.startswith("Binary files "):
            for blob, sign in zip(blobs.split(".."), (-1, 1), strict=True):
                net[file, blob] += sign if blob.strip("0") else 0
    return Counter({key: number for key, number in net.items() if number})
