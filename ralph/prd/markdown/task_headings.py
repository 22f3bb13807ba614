"""Finding the headings of tasks, such as `### Task 1:`, and how far each reaches."""

import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

from ralph.prd.markdown.blocks import Page

NUMBER = r"[A-Z]{0,3}-?\d+(?:[.-]\d+)*[A-Za-z]?\b|[A-Z](?=:)"
_HEADING = re.compile(
    r" {0,3}(?P<level>#{1,6})[ \t](?P<before>\W*?(?:\[[xX]\]\W{0,9})?)"
    rf"(?P<name>(?i:task|iteration)\s+#?(?:{NUMBER})|T\d{{3}}[a-z]?\b)(?P<after>[\s*:：.)–—-]*+)(?P<title>.*)"
)
_OPENS_A_FENCE = re.compile(r"\s*```\w")


class Heading(NamedTuple):
    line: int
    level: int
    name: str
    title: str
    is_struck: bool
    runs_on: bool
    """Its number is followed by words, as in "Task 2 notes"."""


class Section(NamedTuple):
    heading: Heading
    last: int
    parent: str
    """The heading above it."""


def task_sections_in(page: Page) -> Iterator[Section]:
    """A deeper task belongs to the one above it."""
    tasks = {heading.line: heading for heading in _task_headings(page)}
    levels = {block.first: block.level for block in page.headings} | {n: task.level for n, task in tasks.items()}
    lines = sorted(levels)
    reached = 0
    above: dict[int, str] = {}
    for position, line in enumerate(lines):
        if line < reached:
            continue
        above = {level: text for level, text in above.items() if level < levels[line]}
        if line not in tasks:
            above[levels[line]] = page.lines[line]
            continue
        later = (lines[n] for n in range(position + 1, len(lines)) if levels[lines[n]] <= levels[line])
        ends = (
            each for each in later if levels[each] > 1 or each in tasks or not _has_a_nested_fence(page, line, each)
        )
        reached = next(ends, len(page.lines))
        yield Section(tasks[line], reached, next(reversed(above.values()), ""))


def _has_a_nested_fence(page: Page, first: int, last: int) -> bool:
    """That ends the outer one early, and the comments in its code then pass for first-level headings."""
    quoted = itertools.groupby(range(first, last), page.quoted.__contains__)
    return any(is_code and any(_OPENS_A_FENCE.match(page.lines[n]) for n in list(run)[1:]) for is_code, run in quoted)


def _task_headings(page: Page) -> Iterator[Heading]:
    """A nested fence also swallows the next task, which its number gives away."""
    found = [_heading(number, match) for number, line in enumerate(page.lines) if (match := _HEADING.match(line))]
    if sum(heading.level == 1 for heading in found) == 1:  # the page's title
        found = [heading for heading in found if heading.level > 1]
    plain = {heading.name for heading in found if heading.line not in page.quoted}
    last = None
    for heading in found:
        is_next = last and last.level == heading.level and heading.name == _successor(last.name)
        if heading.line not in page.quoted or (is_next and heading.name not in plain):
            last = heading
            yield heading


def _heading(line: int, match: re.Match[str]) -> Heading:
    name, title = re.sub(r"\s+#?", "-", match["name"]), match["title"].strip().rstrip("* ")
    is_struck = "~~" in match["before"] + title[:2]
    runs_on = bool(title) and match["after"].isspace()
    return Heading(line, len(match["level"]), name, title.replace("~~", ""), is_struck, runs_on)


def _successor(name: str) -> str:
    return re.sub(r"(\d{1,9})[a-z]?$", lambda found: f"{int(found[1]) + 1:0{len(found[1])}}", name)
