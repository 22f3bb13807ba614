"""One Markdown file for each task, as Backlog.md has them. Front matter has the status and the dependencies."""

import contextlib
import glob
import itertools
import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ralph import files
from ralph.errors import RalphError
from ralph.prd import folder, statuses
from ralph.prd.markdown.front_matter import FrontMatter
from ralph.prd.markdown.marks import Task
from ralph.prd.story import ALIASES, Fields, key_for
from ralph.prd.syntax import Syntax
from ralph.prd.yaml_syntax import load
from ralph.text import count, some

_HOLDS_TASKS = re.compile(r"task|ticket|issue|stor(y|ies)|todo|backlog|bean", re.IGNORECASE)
_ABOUT_THE_OTHERS = re.compile(
    r"(readme|index|epic|.*overview|.*template|.*-analysis|.*-status|.*sample|prompt|_.*)\.\w+", re.IGNORECASE
)
_ID_IN_NAME = re.compile(r"[A-Za-z]*[-_]?\d+(?:\.\d+)*[a-z]?(?![^\W_])|.+?(?=--)")
_PARENT_KEYS = ("parent_task_id", "parent")
_BOOKKEEPING = re.compile(r"(created|updated)(_date|_at)?|assignee|reporter|ordinal|blocking|name")
_ELSEWHERE = ("../completed", "../archive/tasks", "../done", "completed", "archive", "done")
"""Where finished tasks are moved to."""
_MARKERS = re.compile(r"(?m)^<!-- [A-Z_:]+:(BEGIN|END) -->\s*\n?")


class TaskFile:
    def __init__(self, name: str, text: str) -> None:
        self.name = name
        self.front = FrontMatter(text)
        self.task = Task(self.front.body)
        self.flag_key = "status" if "status" in self.front.fields else key_for("flag", self.front.fields)
        """Beside a status, `completed` is a date."""

    @property
    def status(self) -> Any:
        return self.front.fields.get("status") or self.task.flag().get("status")

    def fields(self) -> Fields:
        front, stem = self.front.fields, Path(self.name).stem
        text = self.task.without_marks(has_a_status=not self.flag_key, without_boxes=True)
        heading = re.match(r"\s*# +(.+)", text)
        fields = {key: value for key, value in front.items() if not _BOOKKEEPING.fullmatch(key)}
        fields["id"] = front.get("id") or (found[0] if (found := _ID_IN_NAME.match(stem)) else stem)
        fields["title"] = front.get("title") or front.get("name") or (heading[1] if heading else stem)
        said = (front.get("description"), _MARKERS.sub("", text[heading.end() :] if heading else text))
        fields["description"] = "\n\n".join(map(str, filter(None, said)))
        if self.task.boxes:
            fields["criteria"] = [re.sub(r"^#\d+ ", "", box.text) for box in self.task.boxes]
        others = {key: value for key, value in fields.items() if key not in ALIASES["flag"]}
        return others | ({self.flag_key: front[self.flag_key]} if self.flag_key else self.task.flag())

    def with_flag(self, done: bool, words: dict[bool, str]) -> str:
        key = self.flag_key
        if key and key != "status":
            return self.front.with_value(key, str(done).lower())
        return self.front.with_value(key, words[done]) if key else self.front.head + self.task.with_flag(done, words)


class _TaskFiles(Syntax):
    def _read(self, tasks: list[TaskFile], place: Path) -> None:
        """`place` is the folder that they lie in."""
        self._board = _board(place)
        said = [*self._board, *(task.status for task in tasks if task.status)]
        usual = (
            "completed"
            if place.name == ".beans"
            else "closed"
            if "open" in said
            else "Done"
            if "To Do" in said
            else "done"
        )
        self._words = statuses.own_words(said, done_word=self._board[-1] if self._board else usual)
        if self._board:
            self._words[False] = self._board[0]
        self.entries = [task.fields() for task in tasks]
        for entry in self.entries:
            if isinstance(entry.get("status"), str):
                entry["status"] = self._in_known_words(entry["status"])

    def _in_known_words(self, status: str) -> str:
        """A board may have columns of its own, of which the last means done."""
        if statuses.meaning(status) or status.casefold() not in map(str.casefold, self._board):
            return statuses.on_a_board(status)
        return "done" if status.casefold() == self._words[True].casefold() else "pending"


class OneTaskFile(_TaskFiles):
    kind = "one task, whose boxes are its criteria"

    def __init__(self, text: str, path: Path) -> None:
        super().__init__()
        self._length = len(text)
        self._read([TaskFile(path.name, text)], path.parent)
        for entry in self.entries:
            if needs := _taken(entry, ALIASES["depends_on"]):
                self.notices.append(f"It depends on {some(needs)}, which Ralph sees to only if you run its folder.")

    def spans(self) -> list[tuple[int, int]]:
        return [(0, self._length)]

    def with_flag(self, source: str, done: bool) -> str:
        return TaskFile("", source).with_flag(done, self._words)

    def entry_like(self, source: str, name: str, title: str, criterion: str) -> str:
        raise RalphError("That file is one task. Add the story to its folder instead.")

    def joined(self, first: str, second: str, before: str) -> str:
        raise RalphError("it is another task now.")


class TaskFolder(_TaskFiles):
    kind = "a folder with a file for each task"

    def __init__(self, text: str, path: Path) -> None:
        super().__init__()
        lines = text.splitlines(keepends=True)
        offsets = list(itertools.accumulate(map(len, lines)))
        found = [TaskFile(name, files.decode(content, path / name)) for name, content in map(folder.file_in, lines[1:])]
        candidates = [task for task in found if not _ABOUT_THE_OTHERS.fullmatch(task.name)]
        tasks = [task for task in candidates if task.flag_key]
        if not tasks and _HOLDS_TASKS.search(path.name):
            tasks = [task for task in candidates if task.status or _ID_IN_NAME.match(task.name)]
        if not tasks:
            raise RalphError("no file in it has front matter with a status. Name the file that is the plan.")
        places = {task: place for place, task in enumerate(found)}
        self._spans = [(offsets[places[task]], offsets[places[task] + 1]) for task in tasks]
        self._read(tasks, path)
        self._link(tasks, path)
        self._rank(tasks)
        self.documents = [
            glob.escape(f"{path.name}/{task.name}") for task in found if _ABOUT_THE_OTHERS.fullmatch(task.name)
        ]
        chosen = set(tasks)
        if others := [task.name for task in candidates if task not in chosen]:
            said = f"{count(len(others), 'file')} without a status would not run: {some(others, 3)}"
            (self.doubts if len(others) > len(tasks) else self.notices).append(said)

    def spans(self) -> list[tuple[int, int]]:
        return self._spans

    def with_flag(self, source: str, done: bool) -> str:
        name, content = folder.file_in(source)
        encoding = json.detect_encoding(content)
        return folder.line_for(
            name, TaskFile(name, content.decode(encoding)).with_flag(done, self._words).encode(encoding)
        )

    def entry_like(self, source: str, name: str, title: str, criterion: str) -> str:
        model, content = folder.file_in(source)
        fields = {"id": name, "title": title, "status": self._words[False]}
        front = "".join(f"{key}: {json.dumps(value, ensure_ascii=False)}\n" for key, value in fields.items())
        text = f"## Acceptance Criteria\n\n- [ ] {criterion}\n"
        has_front_matter = FrontMatter(content.decode(json.detect_encoding(content))).head
        text = f"---\n{front}---\n\n{text}" if has_front_matter else f"# {title}\n\n{text}"
        stem = "-".join(re.findall(r"[\w.]+", name.lower() if model[0].islower() else name))
        words = "-".join(re.findall(r"\w+", title))[:50]
        return folder.line_for(f"{stem} - {words}.md", text.encode(errors="replace"))

    def _link(self, tasks: list[TaskFile], path: Path) -> None:
        """Ids are matched as the tools do: by their numbers alone. A task comes after its subtasks."""
        uses = Counter(str(entry["id"]) for entry in self.entries)
        by_key: dict[str, list[Fields]] = defaultdict(list)
        for task, entry in zip(tasks, self.entries, strict=True):
            keys = {_key(str(entry["id"])), str(entry["id"]).casefold(), Path(task.name).stem.casefold()}
            entry["id"] = Path(task.name).stem if uses[str(entry["id"])] > 1 else entry["id"]
            entry["dependsOn"] = _taken(entry, ALIASES["depends_on"]) or task.task.dependencies()
            for key in keys:
                by_key[key].append(entry)
        gone = {key for each in _ELSEWHERE for file in (path / each).glob("*.md") for key in _keys_of(file.stem)}

        def named(names: list[str]) -> Iterator[Fields]:
            return (entry for name in names for entry in by_key.get(name.casefold()) or by_key[_key(name)])

        for entry in self.entries:
            unknown = [name for name in entry["dependsOn"] if not any(named([name])) and _key(name) not in gone]
            entry["dependsOn"] = [*(each["id"] for each in named(entry["dependsOn"]) if each is not entry), *unknown]
        for task, entry in zip(tasks, self.entries, strict=True):
            for later in named(_taken(dict(task.front.fields), (*_PARENT_KEYS, "blocking"))):
                if later is not entry and later["id"] not in entry["dependsOn"]:
                    later["dependsOn"].append(entry["id"])

    def _rank(self, tasks: list[TaskFile]) -> None:
        """The order on the board goes before the priority."""
        ordinals = {place: str(task.front.fields.get("ordinal")) for place, task in enumerate(tasks)}
        placed = {place: float(text) for place, text in ordinals.items() if re.fullmatch(r"\d+(\.\d+)?", text)}
        for rank, place in enumerate(sorted(placed, key=placed.__getitem__), -len(placed)):
            self.entries[place]["priority"] = rank


def is_a_task_file(text: str, path: Path) -> bool:
    """As against a plan that has front matter too."""
    fields = FrontMatter(text).fields
    is_among_tasks = bool(_HOLDS_TASKS.search(path.parent.name)) and path.stem.lower() not in ("prd", "tasks", "plan")
    has_a_tasks_keys = "id" in fields and bool(key_for("depends_on", fields))
    has_criteria = "id" in fields and bool(re.search(r"(?im)^#+ acceptance criteria", text))
    has_stories = re.search(r"(?m)^#{2,} +(US-|Task )\d", text) and not has_a_tasks_keys
    return "status" in fields and (is_among_tasks or has_a_tasks_keys or has_criteria) and not has_stories


def _board(place: Path) -> list[str]:
    """The statuses that Backlog.md is set to."""
    with contextlib.suppress(RalphError, LookupError, TypeError):
        return [str(word) for word in load(files.read_text(place.parent / "config.yml"))["statuses"]]
    return []


def _taken(fields: Fields, keys: tuple[str, ...]) -> list[str]:
    """The ids under these keys, which are removed."""
    values = [fields.pop(key) for key in keys if key in fields]
    names = (name for value in values for name in (value if isinstance(value, list) else str(value or "").split(",")))
    return [
        name for each in names if (name := str(each or "").strip(" #")) and name.lower() not in ("none", "-", "n/a")
    ]


def _key(name: str) -> str:
    found = re.fullmatch(r"(?:[A-Za-z]+[-_ ]?)?(\d+(?:\.\d+)*)", name)
    return ".".join(part.lstrip("0") for part in found[1].split(".")) if found else name.casefold()


def _keys_of(stem: str) -> set[str]:
    return {_key(stem), *(_key(found[0]) for found in [_ID_IN_NAME.match(stem)] if found)}
