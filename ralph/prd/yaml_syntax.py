"""Plans in YAML. A write changes one value in the text, so that comments survive."""

import itertools
import re
import textwrap
from collections.abc import Iterator
from typing import Any

import yaml

from ralph.errors import RalphError
from ralph.prd.data_syntax import MAX_DEPTH, TOO_DEEP, DataSyntax, without_repeats
from ralph.prd.statuses import on_a_board
from ralph.prd.story import ALIASES, Fields, key_for
from ralph.prd.syntax import CONVERT, newline_in

_GROUP = "parallel_group"
_SWITCHES = (*ALIASES["flag"], *ALIASES["tdd"], *ALIASES["allow_test_changes"])
_BOOLEANS = {"true": True, "yes": True, "false": False, "no": False}
# As YAML counts them.
_LINE = re.compile(r"[^\r\n\x85\u2028\u2029]*(?:\r\n|[\r\n\x85\u2028\u2029])|.+", re.DOTALL)


class YamlSyntax(DataSyntax):
    kind = "a task list in YAML"
    keeps_its_order = True

    def __init__(self, text: str) -> None:
        self._lines = _LINE.findall(text)
        self._root = _compose(self._lines)
        super().__init__(_data(self._root), usual_flag="completed")
        if any(each.flow_style for each in self._lists()):
            raise RalphError(f"its tasks stand in brackets. Begin each on a line of its own, with a dash. {CONVERT}")
        for entry in self.entries:
            if isinstance(entry.get("status"), str):
                entry["status"] = on_a_board(entry["status"])
        says_its_order = any(key_for("depends_on", entry) or "priority" in entry for entry in self.entries)
        if not says_its_order or any(_GROUP in entry for entry in self.entries):
            self.stages = _stages([str(entry.pop(_GROUP, None) or "0") for entry in self.entries])

    def spans(self) -> list[tuple[int, int]]:
        offsets = [0, *itertools.accumulate(map(len, self._lines))]
        items = (item for each in self._lists() for item in each.value)
        return [(offsets[self._first_line(item)], offsets[_line_after(item)]) for item in items]

    def entry_like(self, source: str, name: str, title: str, criterion: str) -> str:
        fields = self._fields_like(source, name, title, criterion)
        text = yaml.safe_dump([fields], sort_keys=False, allow_unicode=True)
        return textwrap.indent(text, source[: source.index("-")]).replace("\n", newline_in(source))

    def _lists(self) -> Iterator[Any]:
        for route in self.routes:
            node = self._root
            for step in route:
                node = node.value[step] if isinstance(step, int) else _values(node)[step]
            yield node

    def _first_line(self, item: Any) -> int:
        """That of its dash."""
        return next(n for n in range(item.start_mark.line, -1, -1) if self._lines[n].lstrip().startswith("-"))

    def _fields_of(self, source: str) -> Fields:
        return dict(load(source)[0])

    def _set(self, source: str, key: str, value: str | bool) -> str:
        lines = _LINE.findall(source)
        entry = _compose(lines).value[0]
        written = str(value).lower() if isinstance(value, bool) else value
        old = _values(entry).get(key)
        if old is None and not entry.flow_style:
            margin = " " * entry.start_mark.column
            before, after = lines[: _line_after(entry)], lines[_line_after(entry) :]
            return self.joined("".join(before), f"{margin}{key}: {written}{newline_in(source)}", "") + "".join(after)
        if old is None:
            start = end = _offset(lines, entry.start_mark) + 1
            written = f"{key}: {written}, "
        else:
            start, end = _offset(lines, old.start_mark), _offset(lines, old.end_mark)
            end = start + len(source[start:end].rstrip())  # a block takes in its line break
            quote = old.style if isinstance(value, str) and old.style in ("'", '"') else ""
            written = f"{quote}{written}{quote}" if start < end else f" {written}"
        return source[:start] + written + source[end:]


def load(text: str) -> Any:
    return _data(_compose(_LINE.findall(text)))


def _compose(lines: list[str]) -> Any:
    """YAML allows no tab at the start of a line, but editors put them there."""
    text = "".join("  " * _tabs(line) + line.lstrip("\t") for line in lines)
    try:
        _require_a_plain_tree(text)
        return yaml.compose(text, yaml.CBaseLoader)
    except yaml.MarkedYAMLError as error:
        place = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        raise RalphError(f"{place}{error.problem}. Fix the YAML there. {CONVERT}") from error
    except yaml.YAMLError as error:
        raise RalphError(f"it has a character that YAML does not allow. Remove it. {CONVERT}") from error


def _require_a_plain_tree(text: str) -> None:
    depth = 0
    for event in yaml.parse(text, yaml.CBaseLoader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_DEPTH:
            raise RalphError(TOO_DEEP)
        if isinstance(event, yaml.AliasEvent):  # a flag behind one would be that of several tasks
            raise RalphError(f"it uses the alias *{event.anchor}. Write out what that stands for. {CONVERT}")


def _data(node: Any, key: str = "") -> Any:
    """Only a switch is typed, so that the ids 007 and 1.10 and the title No stay as they are written."""
    if isinstance(node, yaml.MappingNode):
        return without_repeats([(str(name.value), _data(value, str(name.value))) for name, value in node.value])
    if isinstance(node, yaml.SequenceNode):
        return [_data(item) for item in node.value]
    if node is None or (not node.style and node.value in ("", "~", "null")):
        return None
    return _BOOLEANS.get(node.value.lower(), node.value) if key in _SWITCHES else node.value


def _stages(groups: list[str]) -> list[int]:
    """A task without a group runs alone, where it stands. The groups take their places in rising order."""
    if unknown := [group for group in groups if not re.fullmatch(r"\d{1,9}", group)]:
        raise RalphError(f"{unknown[0][:60]!r} is no {_GROUP}. Use a number. {CONVERT}")
    numbers = list(map(int, groups))
    places = {number: place for place, number in reversed(list(enumerate(numbers))) if number}
    stage_of = dict(zip(sorted(places), sorted(places.values()), strict=True))
    return [stage_of.get(number, place) for place, number in enumerate(numbers)]


def _values(mapping: Any) -> dict[str, Any]:
    return {str(name.value): value for name, value in mapping.value}


def _line_after(node: Any) -> int:
    """A block's own end lies beyond the comments that follow it."""
    if isinstance(node, yaml.CollectionNode) and not node.flow_style:
        last = node.value[-1]
        return _line_after(last[1] if isinstance(node, yaml.MappingNode) else last)
    return int(node.end_mark.line + (node.end_mark.column > 0))


def _offset(lines: list[str], mark: Any) -> int:
    shift = _tabs(lines[mark.line]) if mark.column else 0
    return int(sum(map(len, lines[: mark.line])) + mark.column - shift)


def _tabs(line: str) -> int:
    return len(line) - len(line.lstrip("\t"))
