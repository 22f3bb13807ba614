"""What a PRD says of the whole, which every story should know: its goal, its non-goals and its technical notes."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator

from ralph.prd.story import Fields
lazy from ralph.prd.markdown.blocks import blocks_of, lines_of

_TOPICS = {
    "Goal": r"goals?|objectives?|purpose|overview|introduction|problem|vision",
    "Out of scope": r"non ?goals?|out of scope|not in scope|exclusions",
    "Technical notes": r"technical(?! debt)|tech stack|constraints|design considerations|architecture",
}
_MAX_TEXT = 300_000


def background(header: Fields, documents: Iterable[str]) -> dict[str, str]:
    """`header` has the top-level fields of prd.json, and `documents` are in Markdown."""
    found = [(key, _as_text(value)) for key, value in header.items() if value and _topic(key)]
    for document in documents:
        found += _sections(document[:_MAX_TEXT])
    # What is called a goal says more than an introduction, so it must not be the part that is cut.
    found.sort(key=lambda section: "goal" not in section[0].lower())
    texts = {topic: [text for name, text in found if text and _topic(name) == topic] for topic in _TOPICS}
    return {topic: "\n".join(dict.fromkeys(parts)) for topic, parts in texts.items() if parts}


def _topic(name: str) -> str | None:
    words = " ".join(re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))
    return next(
        (topic for topic, names in _TOPICS.items() if re.match(rf"(project |product |global )?({names})\b", words)),
        None,
    )


def _as_text(value: object) -> str:
    if isinstance(value, list):
        return "\n".join(f"- {_as_text(item)}" for item in value)
    return value.strip() if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _sections(document: str) -> Iterator[tuple[str, str]]:
    lines = lines_of(document)
    headings = [block for block in blocks_of(document) if block.level]
    uses = Counter(heading.text for heading in headings)
    for position, heading in enumerate(headings):
        if not _topic(heading.text) or uses[heading.text] > 1:  # one that recurs is part of each story
            continue
        later = headings[position + 1 :]
        ends = (
            other.first for other in later if heading.level == 1 or other.level <= heading.level or _topic(other.text)
        )
        body = lines[heading.last : next(ends, len(lines))]
        yield heading.text, "".join(line.lstrip("#") for line in body if line.strip()).strip()
