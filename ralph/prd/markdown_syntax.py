"""Finding the stories in Markdown: `### US-001:` sections, or else the items of a checklist."""

import itertools
import re
import textwrap
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from markdown_it import MarkdownIt

from ralph.errors import RalphError
from ralph.prd.story import Fields

_PARSER = MarkdownIt("commonmark").disable("inline")
_ID = r"[A-Za-z][A-Za-z0-9]*(?:-[A-Za-z]+)*-\d+(?:\.\d+)*[a-z]?"
_TITLED = re.compile(rf"[*\[]*({_ID})[*\]]*\s*(?::|\s[-–—])[*\s]*(.+?)\**", re.DOTALL)
_BOX = re.compile(r"\[([ xX~/!-])\]\s+")
_LABELLED = re.compile(r"([-*\s]*\**([A-Za-z ]{3,20})(?::\*\*|\*\*:|:)[ \t]*)(.*?)\s*")
_LABELS = {
    "priority": "priority",
    "status": "status",
    "depends on": "dependsOn",
    "dependencies": "dependsOn",
    "size": "size",
    "model": "model",
    "description": "description",
    "acceptance criteria": "criteria",
}


class _Block(NamedTuple):
    """A heading (with its level) or a list item (level 0), and the lines it covers."""

    level: int
    text: str
    first: int
    last: int

    @property
    def box(self) -> re.Match[str] | None:
        return None if self.level else _BOX.match(self.text)


class MarkdownSyntax:
    def __init__(self, text: str) -> None:
        self.header: Fields = {}
        self._lines = _split(text)
        blocks = list(_blocks(text))
        found = list(self._sections(blocks))
        self._sectioned = bool(found)
        found = found or self._checklist(blocks)
        if not found:
            raise RalphError(
                "it has neither `### US-001: Title` sections nor a `- [ ]` checklist. "
                "Run `ralph convert` on it to have the agent break it into stories."
            )
        self._ranges = [(first, last) for first, last, _ in found]
        self.entries = [fields for _, _, fields in found]

    def spans(self) -> list[tuple[int, int]]:
        offsets = [0, *itertools.accumulate(map(len, self._lines))]
        return [(offsets[first], offsets[last]) for first, last in self._ranges]

    def with_flag(self, source: str, done: bool) -> str:
        lines = _split(source)
        status = _labelled(lines).get("status") if self._sectioned else None
        boxes = [block.first for block in _blocks(textwrap.dedent(source)) if block.box]
        word = "done" if done else "pending"
        if status:
            number, match = status
            lines[number] = match[1] + word + lines[number][match.end(3) :]
        elif boxes:
            for number in boxes if self._sectioned else boxes[:1]:
                if (box := _BOX.search(lines[number])) and (box[1] in "xX") != done:
                    lines[number] = lines[number][: box.start(1)] + " x"[done] + lines[number][box.end(1) :]
        else:
            lines[0] = self.joined(lines[0], f"**Status:** {word}{_newline(source)}", "")
        return "".join(lines)

    def with_field(self, source: str, key: str, value: str | bool) -> str:
        return source

    def joined(self, first: str, second: str, before: str) -> str:
        return first + ("" if first.endswith("\n") else _newline(second)) + second

    def _sections(self, blocks: list[_Block]) -> Iterator[tuple[int, int, Fields]]:
        starts = [(n, m) for n, block in enumerate(blocks) if block.level and (m := _TITLED.fullmatch(block.text))]
        # `### FR-1:` or `## EPIC-1:` headings may stand beside the stories.
        starts = [(n, m) for n, m in starts if m[1].upper().startswith("US-")] or starts
        for (start, titled), (stop, _) in itertools.pairwise([*starts, (len(blocks), None)]):
            heading = blocks[start]
            stop = next((n for n in range(start + 1, stop) if 0 < blocks[n].level <= heading.level), stop)
            last = blocks[stop].first if stop < len(blocks) else len(self._lines)
            fields = self._section_fields(heading.last, last, blocks[start + 1 : stop])
            assert titled
            yield heading.first, last, {"id": titled[1], "title": titled[2], **fields}

    def _section_fields(self, first: int, last: int, blocks: list[_Block]) -> Fields:
        lines = self._lines[first:last]
        labelled = _labelled(lines)
        boxes = [block for block in blocks if block.box]
        criteria = boxes
        if not boxes and "criteria" in labelled:
            criteria = [b for b in blocks if not b.level and b.first > first + labelled["criteria"][0]]
        fields: Fields = {}
        for key, (number, match) in labelled.items():
            lines[number] = match[3] + "\n" if key in ("description", "criteria") else ""
            if key not in ("description", "criteria"):
                fields[key] = re.findall(_ID, match[3]) or match[3] if key == "dependsOn" else match[3]
        for block in criteria:
            for number in range(block.first, block.first + block.text.count("\n") + 1):
                lines[number - first] = ""
        if "status" not in fields:
            fields["passes"] = bool(boxes) and all(block.text[1] in "xX" for block in boxes)
        return {**fields, "description": "".join(lines), "criteria": [_plain(block) for block in criteria]}

    def _checklist(self, blocks: list[_Block]) -> list[tuple[int, int, Fields]]:
        found: list[tuple[int, int, Fields]] = []
        section = ""
        for block in blocks:
            if block.level:
                section = block.text
            elif found and block.first < found[-1][1]:
                found[-1][2]["criteria"].append(_plain(block))
            elif block.box:
                flag = "cancelled" if block.text[1] == "-" else block.text[1] in "xX"
                fields: Fields = {"title": _plain(block), "passes": flag, "section": section, "criteria": []}
                found.append((block.first, block.last, fields))
        titled = [_TITLED.fullmatch(fields["title"]) for _, _, fields in found]
        uses = Counter(match[1] for match in titled if match)
        items = {n for b in blocks if not b.level for n in range(b.first, b.first + b.text.count("\n") + 1)}
        for (first, last, fields), match in zip(found, titled, strict=True):
            if match and uses[match[1]] == 1:  # a ticket number that several items share is no id
                fields.update(id=match[1], title=match[2])
            fields["description"] = "".join(self._lines[n] for n in range(first, last) if n not in items)
        return found


def _blocks(text: str) -> Iterator[_Block]:
    tokens = _PARSER.parse(text)
    for number, token in enumerate(tokens):
        if token.type == "heading_open" and token.map:
            yield _Block(int(token.tag[1]), tokens[number + 1].content, *token.map)
        elif token.type == "list_item_open" and token.map and tokens[number + 1].type == "paragraph_open":
            yield _Block(0, tokens[number + 2].content, *token.map)


def _labelled(lines: list[str]) -> dict[str, tuple[int, re.Match[str]]]:
    """The first `**Label:** value` line for each label that Ralph knows, outside code fences."""
    found: dict[str, tuple[int, re.Match[str]]] = {}
    in_code = False
    for number, line in enumerate(lines):
        in_code ^= line.lstrip().startswith(("```", "~~~"))
        match = None if in_code or "**" not in line or len(line) > 5000 else _LABELLED.fullmatch(line)
        if match and (key := _LABELS.get(match[2].strip().lower())):
            found.setdefault(key, (number, match))
    return found


def _plain(block: _Block) -> str:
    return " ".join(block.text[block.box.end() if block.box else 0 :].split())


def _split(text: str) -> list[str]:
    """Lines as Markdown counts them, with their endings."""
    return re.findall(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+", text)


def _newline(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"
