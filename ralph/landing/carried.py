"""A message outlasts the lines that it speaks of. Whether a commit still carries the change that its trailer names."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping

from ralph.git.command import Git
from ralph.git.lines import Lines, changed_lines, changed_paths
from ralph.git.log import Commit
from ralph.landing.marks import marks_in

NEARLY = 0.75
"""The share of its text that stands for a whole commit, after a review or a conflict."""


def hollow(git: Git, commits: Iterable[Commit], originals: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """Each commit with a change that it names, although it has dropped the files with nearly all of its text.

    `originals` has the commit that each change landed as.
    """
    named = {commit.hash: _named_in(commit, originals) for commit in commits}
    named = {heir: sources for heir, sources in named.items() if sources}
    paths = changed_paths(git, {*named, *(name for sources in named.values() for name in sources)}) if named else {}
    for heir, sources in named.items():
        # What one story writes and the next takes out is in no squash.
        writers = Counter(path for name in sources for path in paths[name])
        dropped = {path for path, number in writers.items() if number == 1} - paths[heir]
        if not dropped:
            continue
        lines = changed_lines(git, [heir, *sources])
        files = {file for name in sources for file, _ in lines[name]}
        kept = {file for file, _ in lines[heir]}
        moved = {text for file, text in lines[heir] if file not in files}  # with a file that has been renamed
        for name, change in sources.items():
            if paths[name] & dropped and _share_outside(lines[name], kept, moved) > NEARLY:
                yield heir, change


def _named_in(commit: Commit, originals: Mapping[str, str]) -> dict[str, str]:
    """By their original commits, the changes that it claims to hold."""
    marks = marks_in(commit.message)
    return {originals[change]: change for change in marks.changes if change in originals and change not in marks.undone}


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
