"""Stories under headings such as `### US-001:`, whose boxes are criteria."""

import itertools
import re
import textwrap
from typing import NamedTuple

from ralph.prd import statuses
from ralph.prd.markdown.blocks import ID, Block, Page, blocks_of, labels_in, lines_of, with_first_box
from ralph.prd.markdown.syntax import MarkdownSyntax
from ralph.prd.story import Fields
from ralph.prd.syntax import newline_in
from ralph.text import one_line

_HEADING = re.compile(rf"\W*({ID}|(?i:story) \d+(?:\.\d+)*)[\s*\]:.–—-]*(.*?)\**", re.DOTALL)
_SURELY_A_STORY = re.compile(r"US-|story", re.IGNORECASE)
_SURELY_A_GROUP = re.compile(r"phase|sprint|epic|milestone|week|part|stage", re.IGNORECASE)
_SURE_STATES = ("done", "completed", "complete", "cancelled", "canceled", "skipped", "wontfix")
_STATE = re.compile(r"in[ _-]progress|not[ _-]\w+|to do|[^\W\d]+", re.IGNORECASE)


class _Section(NamedTuple):
    heading: Block
    name: str
    title: str
    parent: Block | None
    blocks: list[Block]
    last: int


class StorySections(MarkdownSyntax):
    kind = "a PRD with a section for each story"

    def __init__(self, page: Page) -> None:
        super().__init__(page)
        sections = _stories_among(self._sections(page.blocks), page.blocks)
        names = [section.name for section in sections]
        for section in sections:
            self._add(section.heading.first, section.last, self._fields(section, names))
        if sections:
            self._tell_of(self._loose_boxes(), advice="Put them under a `### US-001: Title` heading.")

    def with_flag(self, source: str, done: bool) -> str:
        lines, word = lines_of(source), "done" if done else "pending"
        status = labels_in(lines).get("status")
        boxes = [block.first for block in blocks_of(textwrap.dedent(source)) if block.box]
        if status:
            start, end = (status.found.start("value") + each for each in _state_in(status.found["value"]))
            lines[status.line] = lines[status.line][:start] + word + lines[status.line][end:]
        elif boxes:
            for number in boxes:
                lines[number] = with_first_box(lines[number], done)
        else:
            lines[0] = self.joined(lines[0], f"**Status:** {word}{newline_in(source)}", "")
        return "".join(lines)

    def entry_like(self, source: str, name: str, title: str, criterion: str) -> str:
        return new_section(source, f"{name}: {title}", criterion)

    def _status(self, name: str, said: str) -> str:
        """Here a status may be prose, of which only the plainest first words count."""
        start, end = _state_in(said)
        state = said[start:end]
        if statuses.meaning(state) and (statuses.leading(said) == (start, end) or state.lower() in _SURE_STATES):
            return state
        self.notices.append(f"{name} has the status {one_line(said, 60)!r}, which counts as not done.")
        return ""

    def _sections(self, blocks: list[Block]) -> list[_Section]:
        """Every heading that begins with an id, each reaching to the next such or the next no deeper."""
        starts, above = [], list[Block]()
        for number, block in enumerate(blocks):
            if block.level:
                above = [*(heading for heading in above if heading.level < block.level), block]
                if found := _HEADING.fullmatch(block.text):
                    starts.append((number, found[1], found[2], above[-2] if above[1:] else None))
        sections = []
        for start, name, title, parent in starts:
            heading, stop = blocks[start], start + 1
            while stop < len(blocks) and not _ends(heading, blocks[stop]):
                stop += 1
            last = blocks[stop].first if stop < len(blocks) else len(self._page.lines)
            sections.append(_Section(heading, name.replace(" ", "-"), title, parent, blocks[start + 1 : stop], last))
        return sections

    def _fields(self, section: _Section, names: list[str]) -> Fields:
        first = section.heading.last
        lines = self._page.lines[first : section.last]
        labels = labels_in(lines)
        boxes = [block for block in section.blocks if block.box]
        criteria = boxes
        if not boxes and "criteria" in labels:
            criteria = [b for b in section.blocks if not b.level and b.first > first + labels["criteria"].line]
        fields: Fields = {key: labels[key].value for key in ("priority", "size", "model") if key in labels}
        if label := labels.get("dependsOn"):
            below = itertools.takewhile(lambda line: re.match(r"\s*$|\s*[-*] (?!\[.\])", line), lines[label.line + 1 :])
            fields["dependsOn"] = _dependencies(label.value or "".join(below), names, bool(label.found["bold"]))
        if label := labels.get("status"):
            fields["status"] = self._status(section.name, label.value)
        else:
            fields["passes"] = bool(boxes) and all(block.box == "x" for block in boxes)
        for key, label in labels.items():
            if key in ("description", "criteria"):
                lines[label.line] = label.found.string[label.found.start("value") :]
            elif "|" not in lines[label.line] and len(label.value.split()) < 2:  # it says no more than the field
                lines[label.line] = ""
        for number in (number for block in criteria for number in block.own_lines):
            lines[number - first] = ""
        words = {"description": "".join(lines), "criteria": [block.words for block in criteria]}
        return {"id": section.name, "title": section.title, **fields, **words}


def _state_in(said: str) -> tuple[int, int]:
    """Where the status stands: it is one that Ralph knows, or else the first word."""
    start, end = statuses.leading(said)
    if statuses.meaning(said[start:end]):
        return start, end
    return state.span() if (state := _STATE.search(said)) else (0, 0)


def _ends(heading: Block, block: Block) -> bool:
    nested = _HEADING.fullmatch(block.text) if block.level else None
    return 0 < block.level <= heading.level or bool(nested and _SURELY_A_STORY.match(nested[1]))


def _stories_among(sections: list[_Section], blocks: list[Block]) -> list[_Section]:
    """Headings such as `RISK-1` and `Phase-1` begin with an id too, but are no stories."""
    sections = [section for section in sections if not _SURELY_A_GROUP.match(section.name)]
    if families := {(s.parent, s.heading.level) for s in sections if _SURELY_A_STORY.match(s.name)}:
        stories = [section for section in sections if (section.parent, section.heading.level) in families]
    else:
        stories = [s for s in sections if any(block.box for block in s.blocks)]
        boxes_inside = {block for section in stories for block in section.blocks if block.box}
        stories = stories if len(boxes_inside) == sum(bool(block.box) for block in blocks) else []
    apart: list[_Section] = []
    for story in stories:
        if not apart or story.heading.first >= apart[-1].last:
            apart.append(story)
    return apart


def _dependencies(text: str, names: list[str], surely_stories: bool) -> list[str]:
    if re.match(r"\W*(none|no|n/a)\b", text, re.IGNORECASE):
        return []
    needs = re.findall(ID, re.sub(r"(?i)\b(story) (?=\d)", r"\1-", text))
    for start, end in re.findall(rf"({ID})\s*(?:through|to|–|\.\.)\s*({ID})", text):
        needs += names[names.index(start) : names.index(end)] if start in names and end in names else []
    return [text.strip()] if surely_stories and not needs else needs


def new_section(model: str, heading: str, box: str) -> str:
    level = next(blocks_of(model)).level
    return newline_in(model).join(["", f"{'#' * level} {heading}", "", f"- [ ] {box}", "", ""])
