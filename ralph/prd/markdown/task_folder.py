"""A folder with one Markdown file for each task. It reads the text that `prd.folder` has packed them into."""

import glob
import itertools
import json
import math
import re
from collections import Counter, defaultdict
from pathlib import Path

from ralph import files
from ralph.errors import RalphError
from ralph.prd import folder
from ralph.prd.markdown.board import Board
from ralph.prd.markdown.task_file import HOLDS_TASKS, TaskFile, id_in
from ralph.prd.statuses import Meaning, meaning
from ralph.prd.story import priority_of
from ralph.prd.syntax import CONVERT, Syntax
from ralph.text import count, some

_ABOUT_THE_TASKS = re.compile(
    r"(readme|index|epic|prompt|execution-status|(\d+-)?(overview|template|analysis|sample)|_.*)\.\w+", re.IGNORECASE
)
_ELSEWHERE = ("../completed", "../archive/tasks", "../done", "completed", "archive", "done")
"""Where finished tasks are moved to."""


class TaskFolder(Syntax):
    kind = "a folder with a file for each task"
    keeps_its_order = True

    def __init__(self, text: str, path: Path) -> None:
        super().__init__()
        lines = text.splitlines(keepends=True)
        found = [TaskFile(name, files.decode(content, path / name)) for name, content in map(folder.file_in, lines[1:])]
        spans = dict(zip(found, itertools.pairwise(itertools.accumulate(map(len, lines))), strict=True))
        tasks = self._tasks_among(found, path)
        self._spans = [spans[task] for task in tasks]
        self._board = Board(path, (task.status for task in tasks))
        self.entries = [task.fields(self._board) for task in tasks]
        uses = Counter(task.id for task in tasks)
        for task, entry in zip(tasks, self.entries, strict=True):
            entry["id"] = task.id if uses[task.id] == 1 else Path(task.name).stem
        self._link(tasks, path)
        self._rank(tasks)

    def spans(self) -> list[tuple[int, int]]:
        return self._spans

    def with_flag(self, source: str, done: bool) -> str:
        name, content = folder.file_in(source)
        encoding = json.detect_encoding(content)
        text = TaskFile(name, content.decode(encoding)).with_flag(done, self._board)
        return folder.line_for(name, text.encode(encoding))

    def entry_like(self, source: str, name: str, title: str, criterion: str) -> str:
        model, content = folder.file_in(source)
        head = f"# {title}"
        if TaskFile(model, files.decode(content, Path(model))).flag_key:
            quoted_id, quoted_title = (json.dumps(each, ensure_ascii=False) for each in (name, title))
            head = f"---\nid: {quoted_id}\ntitle: {quoted_title}\nstatus: {self._board.words[False]}\n---"
        text = f"{head}\n\n## Acceptance Criteria\n\n- [ ] {criterion}\n"
        start = "-".join(re.findall(r"[\w.]+", name.lower() if model[0].islower() else name))
        words = "-".join(re.findall(r"\w+", title))[:50]
        return folder.line_for(f"{start} - {words}.md", text.encode(errors="replace"))

    def _tasks_among(self, found: list[TaskFile], path: Path) -> list[TaskFile]:
        """Files without front matter are tasks only by their names, and where none has any."""
        about = [each for each in found if _ABOUT_THE_TASKS.fullmatch(each.name)]
        self.documents = [glob.escape(f"{path.name}/{each.name}") for each in about]
        candidates = [each for each in found if each not in about]
        tasks = [each for each in candidates if each.flag_key]
        if not tasks and HOLDS_TASKS.search(path.name):
            tasks = [each for each in candidates if each.status or id_in(each.name)]
        if not tasks:
            raise RalphError(f"no file in it has front matter with a status. Name the file to run. {CONVERT}")
        if others := sorted(each.name for each in {*candidates} - {*tasks}):
            said = f"{count(len(others), 'file')} without a status would not run: {some(others, 3)}"
            if len(others) > len(tasks):
                self.doubts.append(said)
            else:
                self.notices.append(f"{said}.")
        return tasks

    def _link(self, tasks: list[TaskFile], path: Path) -> None:
        """A task comes after its subtasks too. One that has been moved away is no longer waited for."""
        index = _Index(tasks, [entry["id"] for entry in self.entries])
        moved = {_number(id_in(file.name) or file.stem) for each in _ELSEWHERE for file in (path / each).glob("*.md")}
        needs = {}
        for task, entry in zip(tasks, self.entries, strict=True):
            named = (index.find(name) or ([] if _number(name) in moved else [name]) for name in task.dependencies())
            needs[entry["id"]] = entry["dependsOn"] = [each for ids in named for each in ids if each != entry["id"]]
        for task, entry in zip(tasks, self.entries, strict=True):
            if meaning(str(entry.get("status"))) == Meaning.LEFT_OUT:
                continue
            for name in task.names_under("parent_task_id", "parent", "blocking"):
                for later in set(index.find(name)) - {entry["id"], *entry["dependsOn"]}:
                    needs[later].append(entry["id"])

    def _rank(self, tasks: list[TaskFile]) -> None:
        """The order on the board goes before the priority."""
        ordinals = [priority_of(task.front.get("ordinal")) for task in tasks]
        if min(ordinals) == math.inf:
            return
        pairs = zip(ordinals, self.entries, strict=True)
        in_order = sorted(pairs, key=lambda pair: (pair[0], priority_of(pair[1].get("priority"))))
        for rank, (_, entry) in enumerate(in_order, 1):
            entry["priority"] = rank


class _Index:
    """Finds tasks as the tools do: `task-7`, `BACK-007` and `7` are the same, unless one is there as it is written."""

    def __init__(self, tasks: list[TaskFile], ids: list[str]) -> None:
        self._as_written: dict[str, list[str]] = defaultdict(list)
        self._by_number: dict[str, list[str]] = defaultdict(list)
        for task, its_id in zip(tasks, ids, strict=True):
            for name in {task.id.casefold(), Path(task.name).stem.casefold()}:
                self._as_written[name].append(its_id)
            self._by_number[_number(task.id)].append(its_id)

    def find(self, name: str) -> list[str]:
        return self._as_written[name.casefold()] or self._by_number[_number(name)]


def _number(name: str) -> str:
    found = re.fullmatch(r"(?:[A-Za-z]+[-_ ]?)?(\d+(?:\.\d+)*)", name)
    return ".".join(part.lstrip("0") for part in found[1].split(".")) if found else name.casefold()
