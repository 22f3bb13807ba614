"""A file that is one task, as in Backlog.md. Its front matter has the status, and its boxes are criteria."""

import re
from pathlib import Path

from ralph.errors import RalphError
from ralph.prd.markdown.board import Board
from ralph.prd.markdown.front_matter import FrontMatter
from ralph.prd.markdown.marks import Task
from ralph.prd.story import ALIASES, Fields, key_for, references
from ralph.prd.syntax import Syntax
from ralph.text import some

HOLDS_TASKS = re.compile(r"task|ticket|issue|stor(y|ies)|todo|backlog|bean", re.IGNORECASE)
"""The name of a folder."""
_ID_IN_NAME = re.compile(r"[A-Za-z]*[-_]?\d+(?:\.\d+)*[a-z]?(?![^\W_])|.+?(?=--)")
_NOT_FOR_THE_AGENT = (
    *(*ALIASES["flag"], *ALIASES["depends_on"], "name", "ordinal", "blocking", "assignee", "reporter"),
    *(f"{what}{when}" for what in ("created", "updated") for when in ("", "_date", "_at")),
)
_ID_OR_NUMBER = re.compile(r"(?<![\w.@^~=-])(?:[A-Za-z]+-?)?\d+(?:\.\d+)?\b")
_MARKERS = re.compile(r"(?m)^<!-- [A-Z_:]+:(BEGIN|END) -->\s*")


class TaskFile:
    def __init__(self, name: str, text: str) -> None:
        self.name = name
        self._front = FrontMatter(text)
        self.front = self._front.fields
        self.flag_key = "status" if "status" in self.front else key_for("flag", self.front)
        """Beside a status, `completed` is a date."""
        self._task = Task(self._front.body, may_have_a_status=not self.flag_key)
        self._flag = {self.flag_key: self.front[self.flag_key]} if self.flag_key else self._task.flag()
        self.status = status if isinstance(status := self._flag.get("status"), str) else ""
        self.id = str(self.front.get("id") or id_in(name) or Path(name).stem)

    def names_under(self, *keys: str) -> list[str]:
        return [name.lstrip("#") for key in keys for name in references(self.front.get(key) or [])]

    def dependencies(self) -> list[str]:
        if self.front:
            return self.names_under(*ALIASES["depends_on"])
        return _ID_OR_NUMBER.findall(self._task.dependencies())

    def fields(self, board: Board) -> Fields:
        """Without its dependencies."""
        text, criteria = self._task.text_and_criteria()
        heading = re.match(r"\s*# +(.+)", text)
        title = self.front.get("title") or self.front.get("name") or (heading[1] if heading else Path(self.name).stem)
        texts = (self.front.get("description"), _MARKERS.sub("", text[heading.end() :] if heading else text))
        fields = {key: value for key, value in self.front.items() if key not in _NOT_FOR_THE_AGENT}
        fields |= {"id": self.id, "title": title, "description": "\n\n".join(map(str, filter(None, texts)))}
        if criteria:
            fields["criteria"] = [re.sub(r"^#\d+ ", "", criterion) for criterion in criteria]
        return fields | ({"status": board.in_known_words(self.status)} if self.status else self._flag)

    def with_flag(self, done: bool, board: Board) -> str:
        if not self.flag_key:
            return self._front.head + self._task.with_flag(done, board.words)
        word = board.words[done] if self.flag_key == "status" else str(done).lower()
        return self._front.with_value(self.flag_key, word)


class OneTaskFile(Syntax):
    kind = "one task, whose boxes are its criteria"

    def __init__(self, text: str, path: Path) -> None:
        super().__init__()
        task = TaskFile(path.name, text)
        self._length = len(text)
        self._board = Board(path.parent, [task.status])
        self.entries = [task.fields(self._board)]
        if needs := task.dependencies():
            self.notices.append(f"It depends on {some(needs)}, which Ralph sees to only if you run its folder.")

    def spans(self) -> list[tuple[int, int]]:
        return [(0, self._length)]

    def with_flag(self, source: str, done: bool) -> str:
        return TaskFile("", source).with_flag(done, self._board)

    def entry_like(self, source: str, name: str, title: str, criterion: str) -> str:
        raise RalphError("That file is one task. Add the story to its folder instead.")

    def joined(self, first: str, second: str, before: str) -> str:
        raise RalphError("it is another task now.")


def id_in(file_name: str) -> str:
    found = _ID_IN_NAME.match(Path(file_name).stem)
    return found[0] if found else ""


def is_a_task_file(text: str, path: Path) -> bool:
    """As against a plan that has a status too."""
    fields = FrontMatter(text).fields
    if "status" in fields and "id" in fields and key_for("depends_on", fields):
        return True
    if re.search(r"(?m)^#{2,} +(US-|Story |Task )\d", text):
        return False
    is_among_tasks = bool(HOLDS_TASKS.search(path.parent.name) and id_in(path.name))
    if "status" not in fields:
        return is_among_tasks and bool(re.match(r"# Story \d.*\s+## Status\b", text))  # as BMAD writes them
    has_criteria = "id" in fields and re.search(r"(?im)^#+ acceptance criteria", text)
    return bool(has_criteria or (is_among_tasks and fields.keys() & {"id", "title", "name"}))
