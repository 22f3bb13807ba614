"""Finding the stories in Markdown: `### US-001:` sections, or else the items of a checklist."""

import itertools
import re
import textwrap
from collections import Counter
from typing import NamedTuple

from ralph.errors import RalphError
from ralph.prd.markdown_blocks import BOX, Block, blocks_of, labels_in, lines_of
from ralph.prd.story import Fields

_ID = r"[A-Za-z][A-Za-z0-9]*(?:-[A-Za-z]+)*-\d+(?:\.\d+)*[a-z]?\b"
_HEADING = re.compile(rf"\W*({_ID}|(?i:story) \d+(?:\.\d+)*)[\s*\]:.–—-]*(.*?)\**", re.DOTALL)
_ITEM = re.compile(rf"[*\[]*({_ID})[*\]]*\s*(?::|\s[-–—])[*\s]*(.+?)\**")
_SURELY_A_STORY = re.compile(r"US-|story", re.IGNORECASE)
_SURELY_A_GROUP = re.compile(r"phase|sprint|epic|milestone|week|part|stage", re.IGNORECASE)
_LEFT_OUT = re.compile(r"out of scope|non-goals", re.IGNORECASE)
_STATE = re.compile(r"in[ _-]progress|not[ _-]\w+|to do|[^\W\d]+", re.IGNORECASE)


class _Section(NamedTuple):
    heading: Block
    name: str
    title: str
    parent: Block | None
    blocks: list[Block]
    last: int


class MarkdownSyntax:
    def __init__(self, text: str) -> None:
        self.header: Fields = {}
        self._lines = lines_of(text)
        blocks = list(blocks_of(text))
        sections = _stories_among(self._sections(blocks), blocks)
        self._sectioned = bool(sections)
        names = [section.name for section in sections]
        found = [(s.heading.first, s.last, self._fields(s, names)) for s in sections] or self._checklist(blocks)
        if not found:
            raise RalphError(
                "it has neither `### US-001: Title` sections nor a `- [ ]` checklist. "
                "Run `ralph convert` on it to have the agent break it into stories."
            )
        self._ranges = [(first, last) for first, last, _ in found]
        self.entries = [fields for _, _, fields in found]
        inside = {block for section in sections for block in section.blocks}
        loose = [block.first + 1 for block in blocks if sections and block.box == " " and block not in inside]
        self.notices = [
            f"Unticked boxes outside any story are not run: {len(loose)}, the first on line {line}. "
            "Put them under a `### US-001: Title` heading."
            for line in loose[:1]
        ]

    def spans(self) -> list[tuple[int, int]]:
        offsets = [0, *itertools.accumulate(map(len, self._lines))]
        return [(offsets[first], offsets[last]) for first, last in self._ranges]

    def with_flag(self, source: str, done: bool) -> str:
        lines, word = lines_of(source), "done" if done else "pending"
        status = labels_in(lines).get("status") if self._sectioned else None
        boxes = [block.first for block in blocks_of(textwrap.dedent(source)) if block.box]
        if status:
            line, (start, end) = lines[status.line], status.found.span("value")
            start, end = state.span() if (state := _STATE.search(line, start, end)) else (start, start)
            lines[status.line] = line[:start] + word + line[end:]
        elif boxes:
            for number in boxes if self._sectioned else boxes[:1]:
                if (box := BOX.search(lines[number])) and (box[1] in "xX") != done:
                    lines[number] = lines[number][: box.start(1)] + " x"[done] + lines[number][box.end(1) :]
        else:
            lines[0] = self.joined(lines[0], f"**Status:** {word}{_newline(source)}", "")
        return "".join(lines)

    def with_field(self, source: str, key: str, value: str | bool) -> str:
        return source

    def entry_like(self, source: str, name: str, title: str, criterion: str) -> str:
        if self._sectioned:
            level = next(blocks_of(source)).level
            lines = ["", f"{'#' * level} {name}: {title}", "", f"- [ ] {criterion}", "", ""]
        else:
            marker = source[: source.index("[")]
            label = f"{name}: " if name else ""
            more = [] if criterion == title else [f"{' ' * len(marker)}- {criterion}"]
            lines = [f"{marker}[ ] {label}{title}", *more, "", ""]
        return _newline(source).join(lines)

    def joined(self, first: str, second: str, before: str) -> str:
        return first + ("" if first.endswith("\n") else _newline(second)) + second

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
            last = blocks[stop].first if stop < len(blocks) else len(self._lines)
            sections.append(_Section(heading, name.replace(" ", "-"), title, parent, blocks[start + 1 : stop], last))
        return sections

    def _fields(self, section: _Section, names: list[str]) -> Fields:
        first = section.heading.last
        lines = self._lines[first : section.last]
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
            fields["status"] = state[0] if (state := _STATE.search(label.value)) else ""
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

    def _checklist(self, blocks: list[Block]) -> list[tuple[int, int, Fields]]:
        found: list[tuple[int, int, Fields]] = []
        section = ""
        for block in blocks:
            if block.level:
                section = block.text
            elif found and block.first < found[-1][1]:
                found[-1][2]["criteria"].append(block.words)
            elif block.box:
                dropped = block.box == "-" or _LEFT_OUT.search(section)
                flag = block.box == "x" or ("cancelled" if dropped else False)
                fields: Fields = {"title": block.words, "passes": flag, "section": section, "criteria": []}
                found.append((block.first, block.last, fields))
        titled = [_ITEM.fullmatch(fields["title"]) for _, _, fields in found]
        uses = Counter(match[1] for match in titled if match)
        items = {number for block in blocks if not block.level for number in block.own_lines}
        for (first, last, fields), match in zip(found, titled, strict=True):
            if match and uses[match[1]] == 1:  # a ticket number that several items share is no id
                fields.update(id=match[1], title=match[2])
            fields["description"] = "".join(self._lines[n] for n in range(first, last) if n not in items)
        return found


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
    needs = re.findall(_ID, re.sub(r"(?i)\b(story) (?=\d)", r"\1-", text))
    for start, end in re.findall(rf"({_ID})\s*(?:through|to|–|\.\.)\s*({_ID})", text):
        needs += names[names.index(start) : names.index(end)] if start in names and end in names else []
    return [text.strip()] if surely_stories and not needs else needs


def _newline(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"
