"""What JSON and YAML plans share: where their stories are, and which field holds the flag."""

from abc import abstractmethod
from collections import Counter
from typing import Any

from ralph.errors import RalphError
from ralph.prd.statuses import own_words, says_done
from ralph.prd.story import Fields, key_for
from ralph.prd.story_lists import Route, flagged_outside, story_lists
from ralph.prd.syntax import CONVERT, Syntax
from ralph.text import count, one_line

MAX_DEPTH = 50
TOO_DEEP = f"it nests more than {MAX_DEPTH} levels deep. Flatten it."


class DataSyntax(Syntax):
    def __init__(self, root: Any, at: Route = (), usual_flag: str = "passes") -> None:
        """`root` is what stands at that place in the file."""
        super().__init__()
        self.header = root if isinstance(root, dict) else {}
        lists = dict(story_lists(root, at))
        if not lists:
            raise RalphError(f'it has no stories. List them under "userStories". {CONVERT}')
        self.routes = list(lists)
        self.entries = [entry for entries in lists.values() for entry in entries]
        for number, entry in enumerate(self.entries, 1):
            if not isinstance(entry, dict):
                raise RalphError(f'story {number} is not an object. Give it a "title" key. {CONVERT}')
        self._flag = next(filter(None, (key_for("flag", entry) for entry in self.entries)), usual_flag)
        self._words = own_words(entry.get("status") for entry in self.entries)
        self._tell_of_other_lists(Counter(route[:-1] for route in flagged_outside(root, self._flag, lists, at)))
        titles = (str(entry.get(key_for("title", entry) or "")) for entry in self.entries if not key_for("flag", entry))
        if title := next(filter(says_done, titles), None):
            self.doubts.append(f'"{one_line(title, 60)}" is done by its title, and has no flag')

    def with_flag(self, source: str, done: bool) -> str:
        key = key_for("flag", self._fields_of(source)) or self._flag
        return self._set(source, key, self._words[done] if key == "status" else done)

    def _fields_like(self, source: str, name: str, title: str, criterion: str) -> Fields:
        model = self._fields_of(source)
        criteria_key = key_for("criteria", model) or "acceptanceCriteria"
        flag_key = key_for("flag", model) or self._flag
        fields: Fields = {key: name for key in [key_for("id", model)] if key}
        if type(model.get(key_for("id", model) or "")) is int and name.isdecimal():
            fields = dict.fromkeys(fields, int(name))
        fields[key_for("title", model) or "title"] = title
        fields[criteria_key] = criterion if isinstance(model.get(criteria_key), str) else [criterion]
        if ranks := [entry["priority"] for entry in self.entries if type(entry.get("priority")) is int]:
            fields["priority"] = max(ranks) + 1
        fields[flag_key] = self._words[False] if flag_key == "status" else False
        if isinstance(model.get("notes"), str):
            fields["notes"] = ""
        return fields

    def _tell_of_other_lists(self, others: Counter[Route]) -> None:
        if others:
            route = others.most_common(1)[0][0]
            place = one_line(".".join(map(str, route)), 60)
            said = f'{count(others.total(), "entry")} with a flag, as under "{place}", would not run'
            if len(route) == 1 and others.total() > len(self.entries):  # deeper ones tend to be about the stories
                self.doubts.append(said)
            else:
                self.notices.append(f"{said}.")

    @abstractmethod
    def _fields_of(self, source: str) -> Fields: ...

    @abstractmethod
    def _set(self, source: str, key: str, value: str | bool) -> str: ...


def without_repeats(pairs: list[tuple[str, Any]]) -> Fields:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        repeated = Counter(key for key, _ in pairs).most_common(1)[0][0]
        label = key_for("id", fields) or key_for("title", fields)
        where = f"story {fields[label]!r}" if label else "one object"
        raise RalphError(f'the key "{repeated}" stands twice in {where}. Remove one.')
    return fields
