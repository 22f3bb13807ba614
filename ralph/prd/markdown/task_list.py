"""A list of numbered boxes that is written in order. Each task without tasks of its own is a story."""

import bisect
import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from ralph.prd.markdown.blocks import Page, lines_of
from ralph.prd.markdown.checklist import new_item
from ralph.prd.markdown.claims import Claim
from ralph.prd.markdown.formats import ListFormat
from ralph.prd.markdown.marks import Box, Task, boxes_in, with_box, wrapped_lines
from ralph.prd.markdown.syntax import MarkdownSyntax
from ralph.prd.statuses import LEFT_OUT
from ralph.prd.story import Fields, Story
from ralph.text import clip

_RULE = re.compile(r" {0,3}(-{3,}|\*{3,})\s*")
_BOLD = re.compile(r"(`[^`]*`)|(?<![/*])\*\*(?![/*])")
"""Its group is code, in which stars stay."""
_MAX_SURROUNDINGS = 2000


@dataclass(eq=False)
class _Item:
    box: Box
    name: str
    title: str
    is_starred: bool
    heading: int
    """How many headings come before it."""
    parents: list[_Item] = field(default_factory=list)
    """The outermost first."""
    leaves: list[int] = field(default_factory=list)
    """The positions of the stories below it."""
    last: int = 0
    """The line after its own text."""


class TaskList(MarkdownSyntax):
    def __init__(self, page: Page, form: ListFormat) -> None:
        super().__init__(page)
        self.kind, self.documents = form.kind, form.documents
        self._form = form
        self._start = re.compile(rf"[*~\[]*({form.id})(?![^\W_])(?P<star>\.?\\?\*(?!\*))?[*\].:)：]*\s*(?:[-–—] )?(.*)")
        self._heading_lines = [heading.first for heading in page.headings]
        boxes = [box for box in boxes_in(page) if box.is_known or self._start.match(box.text)]
        items = list(self._items(boxes))
        self._measure(items, boxes)
        # One whose subtasks are all optional is work of its own.
        needed = (item for item in items if not self._is_left_out(item)) if form.has_parents else ()
        parents = {parent for item in needed for parent in item.parents}
        self._leaves = [item for item in items if item not in parents]
        self.has_ids = any(item.name for item in items)
        self._surroundings = list(self._headings_with_their_text(items))
        for position, item in enumerate(self._leaves):
            self._add(item.box.line, item.last, self._fields(item))
            for parent in parents.intersection(item.parents):
                parent.leaves.append(position)
        self.stages = list(self._stages())
        self._link()
        loose = self._loose_boxes((each.box.line, each.last) for each in parents)
        self._tell_of(loose, too_many=max(len(self.entries), 10))
        self.is_likely = len(self.entries) > min(len(loose), 2)
        ticked = (each for each in items if each.leaves and each.box.is_ticked)
        self._weigh_as_a_plan(Claim(each.box.line, self._lines_below(each)) for each in ticked)

    def with_flag(self, source: str, done: bool) -> str:
        lines = lines_of(source)
        for box in _unindented(lines).boxes:
            lines[box.line] = with_box(lines[box.line], done)
        return "".join(lines)

    def mark_parents(self, pieces: list[str], stories: Sequence[Story], position: int) -> None:
        for parent in (each for each in self._leaves[position].parents if each.leaves):
            gap = parent.leaves[0]
            while gap and self._ranges[gap - 1][0] > parent.box.line:
                gap -= 1
            lines = lines_of(pieces[2 * gap])
            number = parent.box.line - (self._ranges[gap - 1][1] if gap else 0)
            is_done = all(stories[leaf].done or stories[leaf].cancelled for leaf in parent.leaves)
            lines[number] = with_box(lines[number], is_done)
            pieces[2 * gap] = "".join(lines)

    def entry_like(self, source: str, name: str, title: str, criterion: str) -> str:
        return new_item(source, f"{name}. " if name.isdecimal() else name and f"{name} ", title, criterion)

    def _items(self, boxes: list[Box]) -> Iterator[_Item]:
        """A box without an id is a step, if it is nested in a task."""
        needs_ids = self._form.needs_ids and any(self._start.match(box.text) for box in boxes)
        by_name: dict[str, _Item] = {}
        around: list[_Item] = []
        for box in boxes:
            heading = bisect.bisect(self._heading_lines, box.line)
            around = [item for item in around if item.box.depth < box.depth and item.heading == heading]
            found = self._start.match(box.text)
            if not found and (around or needs_ids):
                continue
            name, title = (found[1], found[3]) if found else ("", box.text)
            item = _Item(box, name, title, bool(box.found["star"] or (found and found["star"])), heading)
            by_number = by_name.get(name.rpartition(".")[0]) if "." in name else None
            if name and name in by_name and by_name[name].title == title:  # Kiro sometimes writes a line twice
                by_number = by_name[name]
            parent = by_number or next((each for each in reversed(around) if not _are_siblings(each.name, name)), None)
            item.parents = [*parent.parents, parent] if parent else []
            by_name[name] = item
            around.append(item)
            yield item

    def _measure(self, items: list[_Item], boxes: list[Box]) -> None:
        """A task's text goes on until the next task, heading or rule, even where it is not indented."""
        page = self._page
        rules = (
            number for number, line in enumerate(page.lines) if _RULE.fullmatch(line) and number not in page.quoted
        )
        stops = sorted({*self._heading_lines, *rules, *(item.box.line for item in items), len(page.lines)})
        box_lines = [box.line for box in boxes]
        for item in items:
            stop = stops[bisect.bisect(stops, item.box.line)]
            inside = boxes[bisect.bisect(box_lines, item.box.line) : bisect.bisect_left(box_lines, stop)]
            item.last = next((box.line for box in inside if box.depth <= item.box.depth), stop)

    def _headings_with_their_text(self, items: list[_Item]) -> Iterator[str]:
        """For the place after each heading, all those above it but the title, with what they say before any task."""
        stops = sorted({*self._heading_lines, *(item.box.line for item in items), len(self._page.lines)})
        above: dict[int, str] = {}
        yield ""
        for heading in self._page.headings:
            text = self._page.between(heading.last, stops[bisect.bisect(stops, heading.first)])
            above = {level: said for level, said in above.items() if level < heading.level}
            if heading.level > 1:
                above[heading.level] = f"{heading.text} {' '.join(text.split())}".strip()
            yield clip(" > ".join(above.values()), _MAX_SURROUNDINGS)

    def _fields(self, item: _Item) -> Fields:
        task = self._task(item)
        title, text = self._words(item, task)
        fields: Fields = {"id": self._unique(item.name)} if item.name else {}
        fields |= {"title": title or item.name, "description": text, "section": self._surroundings[item.heading]}
        wholes = ("\n".join(self._words(each, self._task(each))).strip() for each in item.parents)
        fields["part of"] = "\n".join(f"{each.name} {said}" for each, said in zip(item.parents, wholes, strict=True))
        if not item.box.is_known:
            return fields | {"status": f"[{item.box.mark}]?"}
        is_left_out = any(map(self._is_left_out, (*item.parents, item)))
        return fields | {"passes": item.box.is_ticked or (LEFT_OUT if is_left_out else False)} | task.progress(1)

    def _lines_below(self, parent: _Item) -> range:
        return range(self._ranges[parent.leaves[0]][0], self._ranges[parent.leaves[-1]][1])

    def _is_left_out(self, item: _Item) -> bool:
        return item.is_starred or item.box.mark in self._form.left_out or item.box.text.startswith("~~")

    def _task(self, item: _Item) -> Task:
        return _unindented(self._page.lines[item.box.line : item.last])

    def _words(self, item: _Item, task: Task) -> tuple[str, str]:
        """The title, which may be wrapped over several lines, and the rest."""
        lines = lines_of(task.without_marks())
        wrapped = wrapped_lines(lines, 1)
        title = " ".join([item.title, *map(str.strip, wrapped)])
        rest = "".join(lines[1 + len(wrapped) :]).replace("\r\n", "\n")
        return _BOLD.sub(r"\1", title), textwrap.dedent(rest)

    def _stages(self) -> Iterator[int]:
        label, stage = self._form.overlaps, 0
        overlapping_under = None
        for item in self._leaves:
            overlaps = bool(label) and label in item.title
            stage += not (overlaps and overlapping_under == item.heading)
            overlapping_under = item.heading if overlaps else None
            yield stage

    def _link(self) -> None:
        """Prose may name a task that the list has lost, which is then no dependency."""
        if not self._form.dependencies:
            return
        names = [entry.get("id", "") for entry in self.entries]
        places = {name: place for place, name in enumerate(names)}
        named = re.compile(rf"({self._form.id})(?:\s*(?:[-–—]|to|through)\s*({self._form.id}))?")
        for name, entry in zip(names, self.entries, strict=True):
            needs = []
            for phrase in re.findall(self._form.dependencies, f"{entry['title']}\n{entry['description']}"):
                for start, end in named.findall(re.sub(r"(?<=\d)-(?=T\d)", "–", phrase)):
                    needs += names[places[start] : places.get(end, places[start]) + 1] if start in places else []
            entry["dependsOn"] = [each for each in needs if each != name]


def _unindented(lines: list[str]) -> Task:
    """Or its fences would be taken for indented code."""
    margin = lines[0].removesuffix(lines[0].lstrip())
    return Task("".join(line.removeprefix(margin) for line in lines), may_have_a_status=False)


def _are_siblings(one: str, other: str) -> bool:
    """As 2.1 and 2.2 are, however they are indented."""
    return "." in one and one.rpartition(".")[0] == other.rpartition(".")[0]
