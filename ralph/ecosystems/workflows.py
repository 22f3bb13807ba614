"""What a repository's CI runs. It is evidence of which commands matter, and is never run as it stands."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from ralph.ecosystems.commands import bare
from ralph.ecosystems.commit_files import Folder, Table, per_commit, strings, table
from ralph.ecosystems.task_runners import TASK_RUNNERS
from ralph.process.command_line import placed_commands

ACTION = "uses:"
_MAX_WORKFLOWS = 40
_USUAL = ("install", "setup", "sync", "lint", "typecheck", "type-check", "test")


class Command(NamedTuple):
    job: str
    folder: Folder
    typed: list[str]
    words: list[str]
    """Without wrappers. For an action: ACTION, its name, and the version of the tool that it is given."""

    @property
    def is_plain(self) -> bool:
        """Whether it means the same outside CI."""
        return not any("$" in word or "*" in word for word in self.words)


@per_commit
def ci_commands(top: Folder) -> list[Command]:
    """In their order."""
    found: list[Command] = []
    for name in top.at(".github/workflows").matching("*.yml", "*.yaml")[:_MAX_WORKFLOWS]:
        found += _of_github(top, name)
    for name, job in top.yaml(".gitlab-ci.yml").items():
        lines = [*strings(table(job).get("before_script")), *strings(table(job).get("script"))]
        found += _commands(name, top, "\n".join(lines))
    return found


def ci_runs(folder: Folder, *start: str) -> list[Command]:
    """The commands in this folder that begin with these words."""
    return _select(ci_commands(folder.files.top), folder, start)


def recipes_run(folder: Folder, *start: str) -> list[Command]:
    """The same for what developers type: `make test`, `just install` and the like."""
    commands = (command for runner in TASK_RUNNERS for command in _of_recipes("", folder, [runner.name, *_USUAL]))
    return _select(commands, folder, start)


def ci_uses(folder: Folder, action: str) -> list[Command]:
    return [command for command in ci_runs(folder, ACTION) if action in command.words[1]]


def _select(commands: Iterable[Command], folder: Folder, start: tuple[str, ...]) -> list[Command]:
    return [command for command in commands if command.folder == folder and tuple(command.words[: len(start)]) == start]


def _of_github(top: Folder, name: str) -> Iterator[Command]:
    workflow = top.yaml(f".github/workflows/{name}")
    for key, job in table(workflow, "jobs").items():
        steps = table(job).get("steps")
        for step in map(table, steps if isinstance(steps, list) else ()):
            if "uses" in step:
                words = [ACTION, str(step["uses"]), str(table(step, "with").get("version", ""))]
                yield Command(f"{name} {key}", top.at(_directory(table(step, "with"))), words, words)
                continue
            way = _directory(step, table(job, "defaults", "run"), table(workflow, "defaults", "run"))
            yield from _commands(f"{name} {key}", top.at(way), step.get("run", ""))


def _directory(*places: Table) -> str:
    named = next((str(place["working-directory"]) for place in places if "working-directory" in place), ".")
    return re.sub(r"^\$\{\{\s*github\.workspace\s*\}\}", ".", named)


def _commands(job: str, folder: Folder, script: Any, *, follow: bool = True) -> Iterator[Command]:
    text = re.sub(r"\$\{\{.*?\}\}", "$X", "\n".join(strings(script)).replace("\\\n", " "))
    for way, typed in placed_commands(re.sub(r"(?m)(^|\s)#.*", "", text)):
        if words := bare(typed):
            yield Command(job, folder.at(way), typed, words)
            if follow:
                yield from _of_recipes(job, folder.at(way), words)


def _of_recipes(job: str, folder: Folder, words: list[str]) -> Iterator[Command]:
    """What `make test` and the like run in their turn."""
    for runner in TASK_RUNNERS:
        if runner.name == words[0] and folder.matching(*runner.manifests):
            for line in (line for name in words[1:] for line in runner.lines(folder, name)):
                yield from _commands(job, folder, line.replace("{{", "${{"), follow=False)
