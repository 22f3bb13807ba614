"""What a commit's message says about stories. A rebase keeps it, and a squash may quote it, indented."""

import functools
import re
from typing import NamedTuple

STORY = "Ralph-Story"
CHANGE = "Ralph-Change"
UNDOES = "Ralph-Undoes"
_REVISION = "-r"
_KINDS = (
    rf"{STORY}: (.+?)",
    rf"{CHANGE}: (\S+)",
    rf"{UNDOES}: (\S+)",
    r"This reverts commit ([0-9a-f]{7,}).*",
    r'Revert "(.*)".*?',
)
_MARK = re.compile(rf"^[ \t*]*(?:{'|'.join(_KINDS)})[ \t\r]*$", re.MULTILINE)


class Marks(NamedTuple):
    stories: tuple[str, ...] = ()
    changes: tuple[str, ...] = ()
    undone: tuple[str, ...] = ()
    """The changes that `ralph undo` took out."""
    reverted: tuple[str, ...] = ()
    """The commits that `git revert` took out, and below, their subjects."""
    reverted_subjects: tuple[str, ...] = ()

    @property
    def own(self) -> set[str]:
        """Those that tell one of Ralph's commits from any other."""
        return {*self.changes, *(f"not {change}" for change in self.undone)}


@functools.lru_cache(maxsize=4096)
def marks_in(message: str) -> Marks:
    if not ("Ralph-" in message or "evert" in message):  # most commits, and far quicker than the pattern
        return Marks()
    return Marks(*(tuple(filter(None, column)) for column in zip(*_MARK.findall(message), strict=True)))


def is_a_mark(line: str) -> bool:
    return "ralph-story:" in line.lower() or bool(_MARK.search(line))


def change_id(story_key: str, work: str, is_revision: bool) -> str:
    """Its first half says whose story it is, and the second tells it from that story's other commits."""
    return f"{story_key}{_REVISION if is_revision else '-'}{work}"


def story_key_of(change: str) -> str:
    return change.partition("-")[0]


def is_revision(change: str) -> bool:
    return _REVISION in change
