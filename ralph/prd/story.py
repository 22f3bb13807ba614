"""The one Story model, and the table that maps every dialect's fields onto it."""

import hashlib
import json
import math
import re
from dataclasses import dataclass, field
from typing import Any

from ralph.errors import RalphError
from ralph.prd.statuses import Meaning, meaning
from ralph.text import one_line, printable

type Fields = dict[str, Any]

# In each row, the first key that a story has is the one that counts.
ALIASES = {
    "id": ("id", "ID", "storyId", "story_id"),
    "title": ("title", "name", "feature", "story", "task", "summary", "description", "desc"),
    "description": ("description", "desc"),
    "criteria": (
        *("acceptanceCriteria", "acceptance_criteria", "acceptance", "criteria"),
        *("successCriteria", "success_criteria", "acceptanceTests", "acceptance_tests", "steps"),
    ),
    "steps": ("steps",),
    "flag": ("passes", "completed", "done", "passed", "tested", "complete", "status"),
    "priority": ("priority",),
    "notes": ("notes",),
    "depends_on": ("dependsOn", "depends_on", "dependencies", "deps", "blockedBy", "blocked_by"),
    "checks": ("checks",),
    "model": ("model",),
    "tdd": ("tdd",),
    "allow_test_changes": ("allowTestChanges", "allow_test_changes"),
    "closes": ("closes",),
}
TICKED = "steps that are ticked already"
BELOW = "the text below it"
ASIDES = (TICKED, BELOW)
"""Fields for the agent that do not say which story it is."""
PRIORITY_WORDS = {"critical": 0, "high": 1, "must": 1, "medium": 2, "should": 2, "low": 3, "could": 3}
REQUIRES = re.compile(r"\(REQUIRES:((?:[^()]|\([^()]*\))*)\)", re.IGNORECASE)


@dataclass(slots=True)
class Story:
    id: str
    title: str
    has_own_id: bool = True
    description: str = ""
    criteria: list[str] = field(default_factory=list)
    steps: list[str] = field(default_factory=list)
    preconditions: list[str] = field(default_factory=list)
    priority: float = math.inf
    done: bool = False
    cancelled: bool = False
    """The PRD leaves it out."""
    unknown_status: str = ""
    notes: str = ""
    depends_on: list[str] = field(default_factory=list)
    stage: int | None = None
    """In a plan that is written in order, it waits for all stories of earlier stages."""
    place: int = 0
    """Among stories of equal priority, where the format says so."""
    tag: str = ""
    """The list that it is in, where the file has several that use the same ids."""
    closes: int | None = None
    """The number of a GitHub issue."""
    checks: list[str] = field(default_factory=list)
    model: str | None = None
    tdd: bool | None = None
    allow_test_changes: bool = False
    extra: Fields = field(default_factory=dict)

    @property
    def words(self) -> str:
        """A hash of what it asks for, which neither its flag, its notes nor its place in the order changes."""
        texts = [self.title, self.description, *self.criteria, *self.steps, *self.preconditions]
        digest = hashlib.sha256(" ".join(" ".join(texts).split()).encode(errors="replace")).hexdigest()[:10]
        return f"{digest} {self.tag}".strip()

    def is_in_the_list_of(self, words: str) -> bool:
        return words.partition(" ")[2] == self.tag.strip()

    def is_test_first(self, by_default: bool) -> bool:
        return by_default if self.tdd is None else self.tdd


def key_for(name: str, fields: Fields) -> str | None:
    return next((key for key in ALIASES[name] if key in fields), None)


def normalise(fields: Fields) -> Story:
    """Raises RalphError, without the place, when a field cannot be understood."""
    keys = {}
    for name, aliases in ALIASES.items():
        for key in aliases:
            if key in fields and (name == "flag" or fields[key] not in (None, "", [])):
                keys[name] = key
                break
    found = {name: fields[key] for name, key in keys.items()}
    used = set(keys.values())
    extra = {key: value for key, value in fields.items() if key not in used and value not in (None, "", [])}

    headline = _text(found.get("title", ""))
    title = one_line(REQUIRES.sub("", headline))
    if not title:
        raise RalphError('has no title. Give it a "title" or a "description".')
    description = _text(found.get("description", headline))
    if keys.get("description", keys["title"]) != keys["title"] and headline != title:
        description = f"{headline}\n\n{description}"

    criteria = _lines(found.get("criteria"))
    steps = _lines(found.get("steps")) if keys.get("steps") != keys.get("criteria") else []
    priority = priority_of(found.get("priority"))
    if priority == math.inf and "priority" in found:
        extra["priority"] = found["priority"]
    closes = found.get("closes")
    if closes is not None and type(closes) is not int:
        extra["closes"], closes = closes, None
    state = _meaning(keys.get("flag"), found.get("flag"))
    return Story(
        id=_id(found["id"]) if "id" in found else derived_id(headline),
        has_own_id="id" in found,
        title=title,
        description="" if description == title else description,
        criteria=[line for line in criteria if not line.startswith("NOTE:")],
        steps=[line for line in steps if not line.startswith("NOTE:")],
        preconditions=[line[5:].strip() for line in criteria + steps if line.startswith("NOTE:")],
        priority=priority,
        done=state == Meaning.DONE,
        cancelled=state in (Meaning.LEFT_OUT, None),
        unknown_status="" if state else f"{keys['flag']} {one_line(json.dumps(found['flag'], ensure_ascii=False), 60)}",
        notes="\n".join(_lines(found.get("notes"))),
        depends_on=references(found.get("depends_on", [])),
        closes=closes,
        checks=_commands(found.get("checks", [])),
        model=_typed(found, keys, "model", str),
        tdd=_typed(found, keys, "tdd", bool),
        allow_test_changes=bool(_typed(found, keys, "allow_test_changes", bool)),
        extra=extra,
    )


def _meaning(key: str | None, flag: Any) -> Meaning | None:
    """A status is a word. Any other flag is true or false, or a word that does not claim to be done."""
    if isinstance(flag, str):
        said = meaning(flag)
        return None if said == Meaning.DONE and key != "status" else said
    if flag is True and key != "status":
        return Meaning.DONE
    return Meaning.OPEN if flag is None or (not flag and key != "status") else None


def _text(value: Any) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text.replace("\r\n", "\n").strip()


def _lines(value: Any) -> list[str]:
    items = value if isinstance(value, list) else [] if value is None else _text(value).splitlines()
    return [text for item in items if (text := _text(item))]


def _id(value: Any) -> str:
    text = str(value).strip()
    if type(value) not in (str, int, float) or not 0 < len(text) <= 200 or "\n" in text or printable(text) != text:
        raise RalphError(f"has {one_line(repr(value), 60)} as an id. Use a number or one short line of text.")
    return text


def derived_id(headline: str) -> str:
    """From the words and not the position, so that inserting a story renames no other."""
    return hashlib.sha256(" ".join(printable(headline).split()).encode()).hexdigest()[:7]


def references(value: Any) -> list[str]:
    items = value if isinstance(value, list) else str(value).split(",")
    names = (str(item.get("id", item) if isinstance(item, dict) else item).strip() for item in items)
    return [name for name in names if name.lower() not in ("", "none", "-", "n/a")]


def _commands(value: Any) -> list[str]:
    commands = value if isinstance(value, list) else [value]
    if not all(isinstance(command, str) and command.strip() and "\0" not in command for command in commands):
        raise RalphError('has "checks" that are not commands. Write them as ["npm test"].')
    return commands


def priority_of(value: Any) -> float:
    if value is None:
        return math.inf
    if match := re.match(r"p?(-?\d+(?:\.\d+)?)|([a-z]+)", str(value).strip().lower()):
        return float(match[1]) if match[1] else PRIORITY_WORDS.get(match[2], math.inf)
    return math.inf


def _typed(found: Fields, keys: dict[str, str], name: str, kind: type) -> Any:
    value = found.get(name)
    if value is not None and not isinstance(value, kind):
        wanted = "true or false" if kind is bool else "text"
        raise RalphError(f'has {one_line(repr(value), 60)} as "{keys[name]}". Make it {wanted}.')
    return value
