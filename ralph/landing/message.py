"""The messages of Ralph's commits. They pass commitlint's conventional preset."""

import textwrap
from collections.abc import Iterator, Sequence

from ralph.landing.marks import CHANGE, STORY, UNDOES, is_a_mark
from ralph.prd.story import Story
from ralph.text import one_line, printable

WIDTH = 72
# commitlint allows 100, and counts some characters twice.
_MAX_UTF16_UNITS = 100


def commit_message(story: Story, subject_pattern: str, summary: str, change: str) -> str:
    subject = one_line(subject_pattern.replace("{id}", story.id).replace("{title}", story.title), WIDTH)
    trailers = f"{STORY}: {story.id}\n{CHANGE}: {change}"
    return _joined(subject.rstrip(". ") or subject, _body(summary), closing(story), trailers)


def closing(story: Story) -> str:
    """The words that have GitHub close its issue."""
    return f"Closes #{story.closes}" if story.closes else ""


def undo_message(subject: str, summary: str, changes: Sequence[str]) -> str:
    return _joined(f'Revert "{one_line(subject, WIDTH)}"', _body(summary), _undoing(changes))


def merge_message(base: str, branch: str, summary: str = "", kept_out: Sequence[str] = ()) -> str:
    return _joined(f"Merge branch '{base}' into {branch}", _body(summary), _undoing(kept_out))


def _undoing(changes: Sequence[str]) -> str:
    return "\n".join(f"{UNDOES}: {change}" for change in changes)


def _joined(*paragraphs: str) -> str:
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def _body(summary: str) -> str:
    """A line of the agent's must not pass for one of Ralph's marks, nor hide them."""
    lines = (part for line in printable(summary).splitlines() for part in _wrapped(line.replace("---", "—")))
    return "\n".join(line for line in lines if not is_a_mark(line))


def _wrapped(line: str) -> Iterator[str]:
    """A path or an address stays whole if it can."""
    for part in textwrap.wrap(line, WIDTH, break_long_words=False, break_on_hyphens=False) or [""]:
        fits = len(part.encode("utf-16-le")) <= 2 * _MAX_UTF16_UNITS
        yield from [part] if fits else textwrap.wrap(part, _MAX_UTF16_UNITS // 2)
