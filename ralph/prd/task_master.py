"""Task Master's tasks.json: a list for each tag, and tasks with subtasks."""

import contextlib
import json
import textwrap
from pathlib import Path
from typing import Any

from ralph import files
from ralph.errors import RalphError
from ralph.prd.json_syntax import JsonSyntax
from ralph.prd.statuses import Meaning, meaning, on_a_board
from ralph.prd.story import Fields
from ralph.text import some

_FOLDER = ".taskmaster"
USUAL_TAG = "master"
_SUBTASK_TEXTS = ("description", "details", "testStrategy")


class TaskMasterSyntax(JsonSyntax):
    kind = "Task Master's tasks"
    keeps_its_order = True

    def __init__(self, text: str, root: Fields, path: Path, tag: str) -> None:
        """Without a `tag`, it reads the one that Task Master itself is on."""
        tags = _tags(root)
        if tags:
            self.tag = tag or _current_tag(path, tags)
            choice = f"`task-master use-tag NAME`, or currentTag in {_FOLDER}/state.json, chooses among {some(tags, 8)}"
            if self.tag not in tags or not root[self.tag]["tasks"]:
                raise RalphError(f"the tag {self.tag!r} has no tasks. {choice}.")
            self.kind += f" under the tag {self.tag}" + (f" ({choice})" if len(tags) > 1 else "")
        super().__init__(text, root[self.tag] if tags else root, (self.tag,) if tags else ())
        ids = {str(task.get("id")) for task in self.entries}
        self.entries = [_story(task, ids) for task in self.entries]
        self.documents = ("../docs/*.md", "../docs/*.txt") if path.parent.parent.name == _FOLDER else ()

    def _fields_like(self, source: str, name: str, title: str, criterion: str) -> Fields:
        fields = super()._fields_like(source, name, title, criterion)
        fields.pop("acceptanceCriteria", None)
        return fields | {"description": criterion, "dependencies": [], "subtasks": []}


def is_task_master(root: Any, path: Path) -> bool:
    if not isinstance(root, dict) or "userStories" in root:
        return False
    if tags := _tags(root):
        return _FOLDER in path.parts or USUAL_TAG in tags or all("metadata" in root[tag] for tag in tags)
    tasks = root["tasks"] if isinstance(root.get("tasks"), list) else []
    return bool(tasks and _FOLDER in path.parts) or any(
        isinstance(task, dict) and "testStrategy" in task for task in tasks
    )


def _tags(root: Fields) -> list[str]:
    return [tag for tag, value in root.items() if isinstance(value, dict) and isinstance(value.get("tasks"), list)]


def _current_tag(path: Path, tags: list[str]) -> str:
    with contextlib.suppress(ValueError, LookupError, TypeError):
        return str(json.loads(files.read_if_there(path.parent.parent / "state.json"))["currentTag"])
    return USUAL_TAG if USUAL_TAG in tags else tags[0]


def _story(task: Fields, ids: set[str]) -> Fields:
    """What it asks for stays the same when a subtask is finished."""
    story = dict(task)
    subtasks = story.pop("subtasks") if _is_a_list_of_objects(story.get("subtasks")) else []
    states = [meaning(str(subtask.get("status", ""))) for subtask in subtasks]
    wanted = [_subtask(each) for each, state in zip(subtasks, states, strict=True) if state != Meaning.LEFT_OUT]
    texts = (story.pop("description", None), story.pop("details", None), *(["Subtasks:", *wanted] if wanted else []))
    story["description"] = "\n\n".join(map(str, filter(None, texts)))
    story["subtasks that are done"] = [
        each.get("id") for each, state in zip(subtasks, states, strict=True) if state == Meaning.DONE
    ]
    if "testStrategy" in story and "criteria" not in story:
        story["criteria"] = story.pop("testStrategy")
    if isinstance(story.get("status"), str):
        story["status"] = on_a_board(story["status"])
    if isinstance(story.get("dependencies"), list):  # "3.2" is a subtask of task 3
        needs = (name if name in ids else name.partition(".")[0] for name in map(str, story["dependencies"]))
        story["dependencies"] = [name for name in needs if name != str(story.get("id"))]
    return story


def _subtask(subtask: Fields) -> str:
    texts = "\n".join(str(subtask[key]) for key in _SUBTASK_TEXTS if subtask.get(key))
    return f"{subtask.get('id', '')}. {subtask.get('title', '')}\n{textwrap.indent(texts, '   ')}".rstrip()


def _is_a_list_of_objects(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(each, dict) for each in value)
