"""Plans in JSON, and changing one value without touching another byte."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from ralph.errors import RalphError
from ralph.prd.data_syntax import MAX_DEPTH, TOO_DEEP, DataSyntax, without_repeats
from ralph.prd.story import Fields
from ralph.prd.story_lists import Route, ways_to
from ralph.prd.syntax import CONVERT

_SPACE = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()
_FENCED = re.compile(r"(?m)^ {0,3}(?:```|~~~)(?:json\w*)?\s*^[\[{]")


class JsonSyntax(DataSyntax):
    kind = "a list of stories in JSON"

    def __init__(self, text: str, root: Any, at: Route = ()) -> None:
        super().__init__(root, at)
        self._text = text
        self._ascii = text.isascii()

    def spans(self) -> list[tuple[int, int]]:
        routes = set(self.routes)
        on_the_way = ways_to(routes)

        def walk(start: int, route: Route) -> Iterator[tuple[int, int]]:
            for member in _members(self._text, start):
                if route in routes:
                    yield member.start, member.end
                elif (*route, member.key) in on_the_way:
                    yield from walk(member.start, (*route, member.key))

        return list(walk(_skip(self._text, 0), ()))

    def with_field(self, source: str, key: str, value: str | bool) -> str:
        fields = json.loads(source)
        fits = isinstance(fields[key], type(value) | None) if key in fields else "userStories" in self.header
        return self._set(source, key, value) if fits else source

    def entry_like(self, source: str, name: str, title: str, criterion: str) -> str:
        fields = self._fields_like(source, name, title, criterion)
        margin = re.search(r"\r?\n[ \t]*(?=\}$)", source)
        inner = re.search(r"\r?\n[ \t]*", source)
        step = inner[0].removeprefix(margin[0]).strip("\r\n") if inner and margin else None
        return json.dumps(fields, indent=step, ensure_ascii=self._ascii).replace("\n", margin[0] if margin else "")

    def joined(self, first: str, second: str, before: str) -> str:
        return f"{first},{before[len(before.rstrip()) :]}{second}"

    def _fields_of(self, source: str) -> Fields:
        return dict(json.loads(source))

    def _set(self, source: str, key: str, value: str | bool) -> str:
        written = json.dumps(value, ensure_ascii=self._ascii)
        members = list(_members(source, 0))
        for member in members:
            if member.key == key:
                return source[: member.start] + written + source[member.end :]
        # Before the last member, so that no other line gains a comma.
        head, tail = source[: members[-1].key_start], source[members[-1].key_start :]
        return head + self.joined(f'"{key}": {written}', tail, head)


def parse(text: str) -> Any:
    try:
        root = json.loads(text, object_pairs_hook=without_repeats)
    except json.JSONDecodeError as error:
        raise RalphError(f"{_what_is_wrong(text, error)} {CONVERT}") from error
    except RecursionError:
        raise RalphError(TOO_DEEP) from None
    except ValueError as error:
        raise RalphError("it holds a number too long to read. Put the number in quotes.") from error
    level = [root] if isinstance(root, dict | list) else []
    for _ in range(MAX_DEPTH):
        children = (node.values() if isinstance(node, dict) else node for node in level)
        level = [child for values in children for child in values if type(child) in (dict, list)]
    if level:
        raise RalphError(TOO_DEEP)
    return root


def about_a_fence(text: str) -> str:
    """Empty if the text has no JSON in one."""
    said = "its JSON stands inside a Markdown fence. Save the JSON alone, in a .json file."
    return said if _FENCED.search(text) else ""


def _what_is_wrong(text: str, error: json.JSONDecodeError) -> str:
    place = f"line {error.lineno}, column {error.colno}"
    begins_as_json = text.lstrip().startswith(("{", "["))
    if not begins_as_json and (fence := about_a_fence(text)):
        return fence
    if text.startswith(("//", "/*"), error.pos) or (begins_as_json and text.startswith("#", error.pos)):
        return f"{place}: this is a comment, which JSON does not allow. Remove it."
    if not begins_as_json:
        return "it is not JSON, and its name ends in neither .md nor .yaml."
    if error.msg == "Extra data" and text.startswith("{", error.pos):
        return "it has one JSON object a line (JSONL), which Ralph does not run."
    return f"{place}: {error.msg.removesuffix(' at')}. Fix the JSON there."


class _Member(NamedTuple):
    key: str | int
    key_start: int
    start: int
    end: int


def _members(text: str, opening: int) -> Iterator[_Member]:
    """The members of the object or array that opens at this place in valid JSON."""
    position, number = _skip(text, opening + 1), 0
    while text[position] not in "]}":
        key, start = number, position
        if text[opening] == "{":
            key, after_key = _DECODER.raw_decode(text, position)
            start = _skip(text, after_key)
        end = _DECODER.raw_decode(text, start)[1]
        yield _Member(key, position, start, end)
        position, number = _skip(text, end), number + 1


def _skip(text: str, position: int) -> int:
    match = _SPACE.match(text, position)
    return match.end() if match else position
