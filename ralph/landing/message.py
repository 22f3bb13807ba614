"""The message of a story's commit. It passes commitlint's conventional preset."""

import textwrap
from collections.abc import Iterator

from ralph.prd.story import Story
from ralph.text import one_line, printable

WIDTH = 72
# commitlint allows 100, and counts some characters twice.
_MAX_UTF16_UNITS = 100


def commit_message(story: Story, subject_pattern: str, summary: str) -> str:
    subject = one_line(subject_pattern.replace("{id}", story.id).replace("{title}", story.title), WIDTH)
    # A line of the agent's must not pass for Ralph's trailer, nor hide it.
    lines = [line for line in printable(summary).splitlines() if "ralph-story:" not in line.lower()]
    body = "\n".join(part for line in lines for part in _wrapped(line.replace("---", "—")))
    return "\n\n".join(filter(None, [subject.rstrip(". ") or subject, body, f"Ralph-Story: {story.id}\n"]))


def _wrapped(line: str) -> Iterator[str]:
    """A path or an address stays whole if it can."""
    for part in textwrap.wrap(line, WIDTH, break_long_words=False, break_on_hyphens=False) or [""]:
        fits = len(part.encode("utf-16-le")) <= 2 * _MAX_UTF16_UNITS
        yield from [part] if fits else textwrap.wrap(part, _MAX_UTF16_UNITS // 2)
