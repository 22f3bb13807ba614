"""A message outlasts the lines that it speaks of. Whether a commit still carries the change that its trailer names."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from ralph.git.command import Git
from ralph.git.lines import Lines, changed_lines, changed_paths

NEARLY = 0.75
"""The share of its text that stands for a whole commit, after a review or a conflict."""


def emptied(git: Git, sources: Mapping[str, list[str]], others: Sequence[str]) -> Iterator[str]:
    """The old commits whose heir has dropped the files with nearly all of their text.

    `sources` has each heir's old commits. Any of the `others` may have gone into it too.
    """
    paths = changed_paths(git, {*others, *sources, *(name for names in sources.values() for name in names)})
    elsewhere = {path for name in others for path in paths[name]}
    for heir, names in sources.items():
        # What one commit writes and the next takes out is in no squash.
        writers = Counter(path for name in names for path in paths[name])
        dropped = {path for path, number in writers.items() if number == 1} - paths[heir] - elsewhere
        if suspects := [name for name in names if paths[name] & dropped]:
            lines = changed_lines(git, [heir, *names])
            files = {file for name in names for file, _ in lines[name]}
            kept = {file for file, _ in lines[heir]}
            moved = {text for file, text in lines[heir] if file not in files}  # with a file that has been renamed
            yield from (name for name in suspects if _share_outside(lines[name], kept, moved) > NEARLY)


def has_every_line(git: Git, heirs: Mapping[str, str], rewritten: Collection[str]) -> bool:
    """Whether the heirs hold all that the rewritten ones among their old commits do."""
    if not rewritten:
        return True
    lines = changed_lines(git, {*heirs, *heirs.values()})
    wanted, there = _sum(lines[name] for name in heirs), _sum(lines[name] for name in set(heirs.values()))
    keys = {key for name in rewritten for key in lines[name]}
    return all(there[key] >= wanted[key] if wanted[key] > 0 else there[key] <= wanted[key] for key in keys)


def text_left(git: Git, commit: str, revision: str) -> int:
    """How much of the text that the commit added is there in a later revision."""
    added = changed_lines(git, [commit])[commit]
    before = git.resolve(f"{commit}^") or commit
    (since,) = changed_lines(git, [f"{revision} {before}"]).values()
    return sum(len(key[1]) * max(0, min(number, since[key])) for key, number in added.items())


def _share_outside(lines: Lines, files: set[str], texts: set[str]) -> float:
    outside = sum(len(text) for file, text in lines if file not in files and text not in texts)
    return outside / max(1, sum(len(text) for _, text in lines))


def _sum(changes: Iterable[Lines]) -> Lines:
    total: Lines = Counter()
    for lines in changes:
        total.update(lines)
    return total
