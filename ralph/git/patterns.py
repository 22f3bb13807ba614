"""Paths in the syntax of .gitignore."""

import contextlib
from collections.abc import Callable, Iterable

lazy from pathspec import GitIgnoreSpec


def matcher(lines: Iterable[str]) -> Callable[[str], bool]:
    """As in git, a line that is no valid pattern matches nothing."""
    valid = []
    for line in (line.removeprefix("./") for line in lines):
        with contextlib.suppress(ValueError):
            GitIgnoreSpec.from_lines([line])
            valid.append(line)
    return GitIgnoreSpec.from_lines(valid).match_file
