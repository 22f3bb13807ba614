"""How a task in Markdown shows that it is done: by its boxes, or by a line with its status."""

import itertools
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ralph.prd import statuses
from ralph.prd.markdown.blocks import Page, labels_in, lines_of
from ralph.prd.story import TICKED, Fields
from ralph.prd.syntax import newline_in

_BOX = re.compile(
    r"(?P<margin>[ \t]*)(?:[-*+]|\d+[.)])[ \t]+\[(?P<mark> *[^\s\]]?\ufe0f? *)\](?![(:\[])"
    r"(?P<star>\\?\*(?=\s|\d))?[ \t]*(?P<text>[^\r\n]*)"
)
_DONE_MARKS = ("x", "X", "✓", "✔", "✅")
_OPEN_MARKS = ("", "-", "~", "/", ">", "!")
_STATUS = re.compile(
    r"(?m)^(?:(?:[-*>] +)?\*\*(?i:status)(?:\*\*:|:(?:\*\*)?)[ \t]*|#+ +(?i:status)(?::[ \t]*|\s*\n)|Status: +)"
    r"(?P<value>[^\r\n|]*)"
)
_STATUS_LINES = 12
"""Further down, a status is more likely that of an HTTP response or an order."""
_WRAPPED = re.compile(r"[ \t]+(?![-*+>] |\d+[.)] |```|~~~|\*\*|[_|<])\S")


class Box(NamedTuple):
    line: int
    found: re.Match[str]

    @property
    def mark(self) -> str:
        return self.found["mark"].strip(" \ufe0f")

    @property
    def is_ticked(self) -> bool:
        return self.mark in _DONE_MARKS

    @property
    def is_known(self) -> bool:
        """As against the `[P]` of a legend, or a mark of its author's own."""
        return self.is_ticked or self.mark in _OPEN_MARKS

    @property
    def depth(self) -> int:
        return len(self.found["margin"].expandtabs(4))

    @property
    def text(self) -> str:
        return self.found["text"].strip()


def boxes_in(page: Page) -> Iterator[Box]:
    """Line by line, as the tools do, since plans are often indented in ways that CommonMark takes for code."""
    for number, line in enumerate(page.lines):
        if number not in page.quoted and (found := _BOX.match(line)):
            yield Box(number, found)


def with_box(line: str, done: bool) -> str:
    found = _BOX.match(line)
    if not found or Box(0, found).is_ticked == done:
        return line
    return line[: found.start("mark")] + " x"[done] + line[found.end("mark") :]


def wrapped_lines(lines: list[str], first: int) -> list[str]:
    """Those from the first on that carry on the line before them."""
    return list(itertools.takewhile(_WRAPPED.match, map(lines.__getitem__, range(first, len(lines)))))


class Task:
    """One task's own text, from its heading or its box."""

    def __init__(self, source: str, *, may_have_a_status: bool = True) -> None:
        self._page = Page(source)
        self.boxes = [box for box in boxes_in(self._page) if box.is_known]
        filled = [number for number, line in enumerate(self._page.lines) if line.strip()][:_STATUS_LINES]
        found = _STATUS.search(self._page.between(0, filled[-1] + 1)) if filled and may_have_a_status else None
        is_in_code = found and len(lines_of(source[: found.start()])) in self._page.quoted
        self._status = None if is_in_code else found

    def flag(self) -> Fields:
        if self._status:
            start, end = self._status_span(self._status)
            return {"status": self._page.text[start:end]}
        if self.boxes:
            return {"passes": all(box.is_ticked for box in self.boxes)}
        return {"passes": any(statuses.says_done(line.strip()) for line in self._page.lines[:1])}

    def with_flag(self, done: bool, words: Mapping[bool, str]) -> str:
        source = self._page.text
        if self._status:
            start, end = self._status_span(self._status)
            return source[:start] + words[done] + source[end:]
        if self.boxes:
            return self.with_boxes(done)
        newline = newline_in(source)
        heading, *rest = self._page.lines or [""]
        return f"{heading.rstrip('\r\n')}{newline}**Status:** {words[done]}{newline}{''.join(rest)}"

    def with_boxes(self, done: bool) -> str:
        lines = self._page.lines.copy()
        for box in self.boxes:
            lines[box.line] = with_box(lines[box.line], done)
        return "".join(lines)

    def without_marks(self) -> str:
        """What it asks for, which is the same whether it is done or not."""
        lines = self._page.lines.copy()
        for box in self.boxes:
            start, end = box.found.span("mark")
            lines[box.line] = f"{lines[box.line][:start]} {lines[box.line][end:]}"
        return self._without_status(lines)

    def text_and_criteria(self) -> tuple[str, list[str]]:
        """Likewise, for a task whose boxes are its criteria."""
        lines = self._page.lines.copy()
        criteria = []
        for box in self.boxes:
            wrapped = wrapped_lines(lines, box.line + 1)
            criteria.append(" ".join([box.text, *map(str.strip, wrapped)]))
            lines[box.line : box.line + 1 + len(wrapped)] = [""] * (1 + len(wrapped))
        return self._without_status(lines), list(filter(None, criteria))

    def progress(self, skipped: int = 0) -> Fields:
        return {TICKED: [box.text for box in self.boxes[skipped:] if box.is_ticked]}

    def dependencies(self) -> str:
        """What stands in a line such as `**Depends on:** Task 3, 004`."""
        label = labels_in(self._page.lines).get("dependsOn")
        said = re.sub(r"\([^()]*\)", "", label.value) if label and label.found["bold"] else ""
        return "" if said.lower().startswith("no") else said

    def _without_status(self, lines: list[str]) -> str:
        return _STATUS.sub("", "".join(lines), count=1) if self._status else "".join(lines)

    def _status_span(self, found: re.Match[str]) -> tuple[int, int]:
        start, end = statuses.leading(found["value"])
        return found.start("value") + start, found.start("value") + end
