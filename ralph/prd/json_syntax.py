"""Finding the stories in a JSON PRD, and changing one value without touching another byte."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from ralph.errors import RalphError
from ralph.prd.story import DONE_WORDS, Fields, key_for

STORY_LISTS = ("userStories", "user_stories", "stories", "features", "tasks", "items", "requirements", "units")
GROUP_LISTS = ("phases", "milestones", "epics", "sprints")
MAX_DEPTH = 50

_SPACE = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()
type Route = tuple[str | int, ...]


class JsonSyntax:
    def __init__(self, text: str) -> None:
        self._text = text
        self._ascii = text.isascii()
        root = parse(text)
        self.header: Fields = root if isinstance(root, dict) else {}
        self.notices: list[str] = []
        lists = dict(_story_lists(root, ()))
        if not lists:
            raise RalphError('it has no stories. List them under "userStories", or run `ralph convert`.')
        self._routes = set(lists)
        self.entries: list[Fields] = [entry for entries in lists.values() for entry in entries]
        for number, entry in enumerate(self.entries, 1):
            if not isinstance(entry, dict):
                raise RalphError(f'story {number} is not an object. Write it as {{"title": "..."}}.')
        self._flag = next(filter(None, (key_for("flag", entry) for entry in self.entries)), "passes")
        statuses = (str(entry.get("status")) for entry in self.entries)
        self._done_word = next((word for word in statuses if word.lower() in DONE_WORDS), "done")

    def spans(self) -> list[tuple[int, int]]:
        on_the_way = {route[:length] for route in self._routes for length in range(len(route) + 1)}

        def walk(start: int, route: Route) -> Iterator[tuple[int, int]]:
            for member in _members(self._text, start):
                if route in self._routes:
                    yield member.start, member.end
                elif (*route, member.key) in on_the_way:
                    yield from walk(member.start, (*route, member.key))

        return list(walk(_skip(self._text, 0), ()))

    def with_flag(self, source: str, done: bool) -> str:
        key = key_for("flag", json.loads(source)) or self._flag
        return self._set(source, key, (self._done_word if done else "pending") if key == "status" else done)

    def with_field(self, source: str, key: str, value: str | bool) -> str:
        fields = json.loads(source)
        fits = isinstance(fields[key], type(value) | None) if key in fields else "userStories" in self.header
        return self._set(source, key, value) if fits else source

    def entry_like(self, source: str, name: str, title: str, criterion: str) -> str:
        model = json.loads(source)
        criteria_key = key_for("criteria", model) or "acceptanceCriteria"
        flag_key = key_for("flag", model) or self._flag
        fields: Fields = {key: name for key in [key_for("id", model)] if key}
        if type(model.get(key_for("id", model))) is int and name.isdecimal():
            fields = dict.fromkeys(fields, int(name))
        fields[key_for("title", model) or "title"] = title
        fields[criteria_key] = criterion if isinstance(model.get(criteria_key), str) else [criterion]
        if ranks := [entry["priority"] for entry in self.entries if type(entry.get("priority")) is int]:
            fields["priority"] = max(ranks) + 1
        fields[flag_key] = "pending" if flag_key == "status" else False
        if isinstance(model.get("notes"), str):
            fields["notes"] = ""
        margin = re.search(r"\r?\n[ \t]*(?=\}$)", source)
        inner = re.search(r"\r?\n[ \t]*", source)
        step = inner[0].removeprefix(margin[0]).strip("\r\n") if inner and margin else None
        return json.dumps(fields, indent=step, ensure_ascii=self._ascii).replace("\n", margin[0] if margin else "")

    def joined(self, first: str, second: str, before: str) -> str:
        return f"{first},{before[len(before.rstrip()) :]}{second}"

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
    too_deep = RalphError(f"it nests more than {MAX_DEPTH} levels deep. Flatten it.")
    try:
        root = json.loads(text, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise RalphError(f"{place}: {error.msg.removesuffix(' at')}. Fix the JSON there.") from error
    except RecursionError:
        raise too_deep from None
    except ValueError as error:
        raise RalphError("it holds a number too long to read. Put the number in quotes.") from error
    level = [root] if isinstance(root, dict | list) else []
    for _ in range(MAX_DEPTH):
        children = (node.values() if isinstance(node, dict) else node for node in level)
        level = [child for values in children for child in values if type(child) in (dict, list)]
    if level:
        raise too_deep
    return root


def _without_repeats(pairs: list[tuple[str, Any]]) -> Fields:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        repeated = Counter(key for key, _ in pairs).most_common(1)[0][0]
        label = key_for("id", fields) or key_for("title", fields)
        where = f"story {fields[label]!r}" if label else "one object"
        raise RalphError(f'the key "{repeated}" stands twice in {where}. Remove one.')
    return fields


def _story_lists(node: Any, route: Route) -> Iterator[tuple[Route, list[Any]]]:
    if isinstance(node, list):
        if any(map(_is_group, node)):
            yield from _groups(node, route)
        elif node:
            yield route, node
    elif isinstance(node, dict):
        key = _list_key(node)
        flat = list(_story_lists(node[key], (*route, key))) if key else []
        groups = (key for key in GROUP_LISTS if isinstance(node.get(key), list))
        # Beside a flat list, phases may be a mere legend, and beside phases a flat list may be mere requirements.
        grouped = [found for key in groups for found in _groups(node[key], (*route, key), strict=not flat)]
        flagged = [side for side in (flat, grouped) if any(_has_flags(entries) for _, entries in side)]
        for side in flagged or [flat or grouped]:
            yield from side


def _groups(groups: list[Any], route: Route, strict: bool = True) -> Iterator[tuple[Route, list[Any]]]:
    for position, group in enumerate(groups):
        found = list(_story_lists(group, (*route, position))) if isinstance(group, dict) else []
        if strict and not found and isinstance(group, dict) and not any(group.get(key) == [] for key in STORY_LISTS):
            lists = (value for value in group.values() if isinstance(value, list))
            if key_for("flag", group) not in (None, "status") or any(map(_has_flags, lists)):
                place = f"entry {position + 1} of {route[-1]!r}" if route else f"entry {position + 1}"
                raise RalphError(f'{place} has no list of stories, while others do. Put its work under "stories".')
        yield from found


def _is_group(entry: Any) -> bool:
    """A feature or phase that holds the real stories, as against a story with a list of its own."""
    key = _list_key(entry) if isinstance(entry, dict) else None
    if key is None:
        return False
    return "stories" in key.lower() or (not key_for("flag", entry) and _has_flags(entry[key]))


def _list_key(node: Fields) -> str | None:
    if isinstance(node.get("userStories"), list) and node["userStories"]:
        return "userStories"
    keys = [key for key in STORY_LISTS if isinstance(node.get(key), list)]
    keys = [key for key in keys if any(isinstance(entry, dict) for entry in node[key])]
    keys = [key for key in keys if _has_flags(node[key])] or keys
    if len(keys) > 1:
        raise RalphError(f'both "{keys[0]}" and "{keys[1]}" could be the stories. Rename the right one "userStories".')
    return keys[0] if keys else None


def _has_flags(entries: list[Any]) -> bool:
    return any(isinstance(entry, dict) and key_for("flag", entry) for entry in entries)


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
