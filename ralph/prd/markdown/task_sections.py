"""Tasks under headings such as `### Task 1:`, as ralphex and superpowers write them. Their boxes are steps."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from ralph.prd.markdown.blocks import Page, lines_of
from ralph.prd.markdown.marks import Task
from ralph.prd.markdown.story_sections import new_section
from ralph.prd.markdown.syntax import PHASE, MarkdownSyntax
from ralph.prd.statuses import own_words

_NUMBER = r"[A-Z]{0,3}-?\d+(?:[.-]\d+)*[A-Za-z]?\b|[A-Z](?=:)"
_HEADING = re.compile(
    rf" {{0,3}}(?P<level>#{{1,6}})[ \t]+[^\w\n]*(?:\[[ xX]\]\W*)?"
    rf"(?P<name>(?i:task|iteration)\s+#?(?:{_NUMBER})|T\d{{3}}[a-z]?\b)[\s*:：.)–—-]*(?P<title>.*?)[\s*]*"
)


class _Heading(NamedTuple):
    line: int
    level: int
    name: str
    title: str


class TaskSections(MarkdownSyntax):
    kind = "a plan with a section for each task"

    def __init__(self, page: Page) -> None:
        super().__init__(page)
        steps = 0
        sections = list(self._sections())
        for heading, last in sections:
            task = Task(page.between(heading.line, last))
            steps += len(task.boxes)
            text = "".join(lines_of(task.without_marks())[1:])
            fields = {"id": self._unique(heading.name), "title": heading.title or heading.name, "description": text}
            self._add(heading.line, last, fields | task.flag() | task.progress())
        if not self.entries:
            return
        self.stages = list(range(len(self.entries)))
        self._words = own_words(entry.get("status") for entry in self.entries)
        loose = self._tell_of_loose_boxes()
        if len(loose) > max(steps, 10 * len(self.entries)):
            self.doubts.append(f"most of its boxes are outside any task, the first on line {loose[0] + 1}")
        twins = Counter((heading.name, heading.title) for heading, _ in sections)
        self.doubts += [f"{name} stands in it twice" for (name, _), uses in twins.items() if uses > 1]
        self._weigh_the_phases()

    def with_flag(self, source: str, done: bool) -> str:
        return Task(source).with_flag(done, self._words)

    def entry_like(self, source: str, name: str, title: str, criterion: str) -> str:
        return new_section(source, f"{name.replace('-', ' ', 1)}: {title}", criterion)

    def _sections(self) -> Iterator[tuple[_Heading, int]]:
        """A deeper task belongs to the one above it. A number recurs only in another phase, or in a summary."""
        tasks = {heading.line: heading for heading in self._headings()}
        levels = {block.first: block.level for block in self._page.headings}
        levels |= {line: heading.level for line, heading in tasks.items()}
        lines = sorted(levels)
        reached = 0
        above: dict[int, str] = {}
        first_under: dict[str, list[str]] = {}
        for position, line in enumerate(lines):
            if line < reached:
                continue
            above = {level: text for level, text in above.items() if level < levels[line]}
            if line not in tasks:
                above[levels[line]] = self._page.lines[line]
                continue
            heading, parents = tasks[line], list(above.values())
            if first_under.setdefault(heading.name, parents) == parents or any(map(PHASE.match, parents)):
                # A fence that holds another lets the comments in its code pass for first-level headings.
                later = (
                    each for each in itertools.islice(lines, position + 1, None) if levels[each] > 1 or each in tasks
                )
                reached = next((each for each in later if levels[each] <= heading.level), len(self._page.lines))
                yield heading, reached

    def _headings(self) -> Iterator[_Heading]:
        """Such a fence also swallows the next task, which its number gives away."""
        matches = ((number, _HEADING.fullmatch(line)) for number, line in enumerate(self._page.lines))
        found = [
            _Heading(number, len(match["level"]), re.sub(r"\s+#?", "-", match["name"]), match["title"])
            for number, match in matches
            if match
        ]
        if sum(heading.level == 1 for heading in found) == 1:  # the page's title
            found = [heading for heading in found if heading.level > 1]
        plain = {heading.name for heading in found if heading.line not in self._page.quoted}
        last = None
        for heading in found:
            is_next = last and last.level == heading.level and heading.name == _successor(last.name)
            if heading.line not in self._page.quoted or (is_next and heading.name not in plain):
                last = heading
                yield heading


def _successor(name: str) -> str:
    return re.sub(r"(\d{1,9})[a-z]?$", lambda found: f"{int(found[1]) + 1:0{len(found[1])}}", name)
