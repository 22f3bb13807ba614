"""The parts of a Markdown file that stories are made of: headings, list items and labelled values."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.token import Token

BOX = re.compile(r"\[([ xX~/!-])\]\s+")
ID = r"[A-Za-z][A-Za-z0-9]*(?:-[A-Za-z]+)*-\d+(?:\.\d+)*[a-z]?\b"
PHASE = re.compile(
    r"[\W\d]*(phase|step|stage|milestone|sprint|part|chunk|wave|week|day|epic|slice|batch)\W{1,3}(\d+|[A-Z]\b|[IVX]+\b)",
    re.IGNORECASE,
)
_PARSER = MarkdownIt("commonmark").disable("inline")
_LABELS = {
    "priority": "priority",
    "status": "status",
    "depends on": "dependsOn",
    "dependencies": "dependsOn",
    "blocked by": "dependsOn",
    "size": "size",
    "model": "model",
    "description": "description",
    "acceptance criteria": "criteria",
}
# At the start of a line, or after a bar in a line of several.
_LABEL = re.compile(
    rf"(?:^(?:[ \t]*[-*] )?|\|)[ \t]*(?P<bold>\*\*)?(?P<label>{'|'.join(_LABELS)})(?:\*\*)?:(?:\*\*)?[ \t]*"
    r"(?P<value>[^|\r\n]*)",
    re.IGNORECASE,
)


class Block(NamedTuple):
    """A heading (with its level) or a list item (level 0), and the lines it covers."""

    level: int
    text: str
    first: int
    last: int

    @property
    def box(self) -> str | None:
        found = None if self.level else BOX.match(self.text)
        return found[1].lower() if found else None

    @property
    def words(self) -> str:
        return " ".join(self.text[3 if self.box else 0 :].split())

    @property
    def own_lines(self) -> range:
        """Without what is nested in it."""
        return range(self.first, self.first + self.text.count("\n") + 1)


class Label(NamedTuple):
    line: int
    found: re.Match[str]

    @property
    def value(self) -> str:
        return self.found["value"].strip("* \t")


class Page:
    """A text, parsed once for all the formats that it may be in."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.lines = lines_of(text)

    @cached_property
    def blocks(self) -> list[Block]:
        return list(_blocks(self._tokens))

    @cached_property
    def headings(self) -> list[Block]:
        """Without a line that a rule below it happens to make one."""
        return [block for block in self.blocks if block.level and "#" in self.lines[block.first]]

    @cached_property
    def quoted(self) -> set[int]:
        """The lines in code fences and comments."""
        tokens = self._tokens if re.search("```|~~~|<!--", self.text) else []
        return {number for token in tokens if token.map and _is_quoted(token) for number in range(*token.map)}

    @property
    def unclosed_fence(self) -> range:
        """Its lines, or none."""
        last = self._tokens[-1] if self._tokens else None
        if not (last and last.type == "fence" and last.map):
            return range(0)
        lines = range(*last.map)
        return lines if len(lines_of(last.content)) == len(lines) - 1 else range(0)

    @cached_property
    def _tokens(self) -> list[Token]:
        return _PARSER.parse(self.text)

    def sections(self) -> Iterator[tuple[Block, int]]:
        """Each heading, with the line at which the next one that is no deeper begins."""
        ends = {}
        open_ones: list[Block] = []
        for heading in self.headings:
            while open_ones and open_ones[-1].level >= heading.level:
                ends[open_ones.pop()] = heading.first
            open_ones.append(heading)
        return ((heading, ends.get(heading, len(self.lines))) for heading in self.headings)

    def between(self, first: int, last: int) -> str:
        return "".join(self.lines[first:last])


def blocks_of(text: str) -> Iterator[Block]:
    return _blocks(_PARSER.parse(text))


def _is_quoted(token: Token) -> bool:
    return token.type == "fence" or (token.type == "html_block" and token.content.lstrip().startswith("<!--"))


def _blocks(tokens: list[Token]) -> Iterator[Block]:
    for number, token in enumerate(tokens):
        if token.type == "heading_open" and token.map:
            yield Block(int(token.tag[1]), tokens[number + 1].content, *token.map)
        elif token.type == "list_item_open" and token.map and tokens[number + 1].type == "paragraph_open":
            yield Block(0, tokens[number + 2].content, *token.map)


def with_first_box(line: str, done: bool) -> str:
    box = BOX.search(line)
    return line[: box.start(1)] + " x"[done] + line[box.end(1) :] if box and (box[1] in "xX") != done else line


def labels_in(lines: list[str]) -> dict[str, Label]:
    """The first `**Label:** value` of each kind, outside code fences."""
    labels: dict[str, Label] = {}
    in_code = False
    for number, line in enumerate(lines):
        in_code ^= line.lstrip().startswith(("```", "~~~"))
        for found in () if in_code else _LABEL.finditer(line):
            key = _LABELS[found["label"].lower()]
            if found["bold"] or key not in ("status", "model", "size"):  # plain, these are likely prose
                labels.setdefault(key, Label(number, found))
    return labels


def lines_of(text: str) -> list[str]:
    """Lines as Markdown counts them, with their endings."""
    return re.findall(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+", text)
