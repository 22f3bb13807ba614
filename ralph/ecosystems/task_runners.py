"""make, just and Task. They mostly wrap a language's tools, so their checks only fill gaps."""

import re
import shlex
from collections.abc import Mapping
from typing import NamedTuple

from ralph.ecosystems.base import Ecosystem
from ralph.ecosystems.commands import bare, cannot_run_unattended, is_idle, role_of
from ralph.ecosystems.commit_files import Folder, strings, table
from ralph.ecosystems.package import Package, Role
from ralph.process.command_line import placed_commands

_RULE = re.compile(r"(?m)^(\w[\w. -]*)::?(?![=:])(.*)\n?((?:[\t#].*\n?|\n)*)")
_OPTIONAL_ARGUMENTS = r"""(?: +(?:\*\$?\w+(?!=)|[*+]?\$?\w+=(?:"[^"]*"|'[^']*'|\w+)))*"""
_JUST_RECIPE = re.compile(rf"(?m)^@?([\w-]+){_OPTIONAL_ARGUMENTS} *:(?!=)(.*)\n?((?:[ \t].*\n?|\n)*)")
_OUTSIDE_RECIPES = re.compile(r"(?m)^(?:(?:export +)?\w+ *[:?+]?=|-?include ).*")


class Recipe(NamedTuple):
    needs: list[str]
    lines: list[str]


class TaskRunner(Ecosystem):
    def package(self, folder: Folder) -> Package | None:
        if any(parent.matching(*self.manifests) for parent in folder.parents):
            return None
        package = Package(folder.path, self.name)
        usable = [name for name in sorted(self._recipes(folder), key=len) if self._is_usable(folder, name)]
        named = [(role_of(name), name) for name in usable]
        for role, name in [*named, *((Role.TEST, name) for name in usable if name == "check")]:
            if role and not package.has(role):
                package.add(role, f"{self.name} {shlex.quote(name)}")
        if package.has(Role.TYPES, Role.TEST):
            package.steps = [step for step in package.steps if step.role != Role.BUILD]
        return package if package.steps else None

    def scripts(self, folder: Folder) -> Mapping[str, str]:
        """Without a name are its variables, and the first recipe, which runs if none is named."""
        scripts = {name: "\n".join(self.lines(folder, name)) for name in self._recipes(folder)}
        variables = (line.partition("=")[2] or line for line in _OUTSIDE_RECIPES.findall(self._text(folder)))
        return scripts | {"": "\n".join([*variables, next(iter(scripts.values()), "")])}

    def lines(self, folder: Folder, name: str) -> list[str]:
        """All that a recipe runs, through those that it needs or starts."""
        recipes = self._recipes(folder)
        lines: list[str] = []
        reached = [name] if name in recipes else []
        for each in reached:
            own = [line.strip().lstrip("@-+") for line in recipes[each].lines]
            started = re.findall(rf"(?:\$\(MAKE\)|\b{self.name}) +([\w:-]+)", "\n".join(own))
            others = dict.fromkeys([*recipes[each].needs, *started])
            lines += own
            reached += [other for other in others if other in recipes and other not in reached]
        return lines

    def _is_usable(self, folder: Folder, name: str) -> bool:
        if not (role_of(name) or name == "check"):
            return False
        commands = [bare(words) for line in self.lines(folder, name) for _, words in placed_commands(line)]
        has_rules_for_files = not commands and self._recipes(folder)[name].needs
        is_placeholder = all(map(is_idle, commands)) and not has_rules_for_files
        return not (is_placeholder or any(map(cannot_run_unattended, commands)))

    def _recipes(self, folder: Folder) -> dict[str, Recipe]:
        raise NotImplementedError

    def _text(self, folder: Folder) -> str:
        return folder.text(folder.matching(*self.manifests)[0]).replace("\\\n", " ")


class Make(TaskRunner):
    name = "make"
    manifests = ("GNUmakefile", "makefile", "Makefile")
    tools = {"make": "Run `sudo apt install make` or `xcode-select --install`"}
    programs = script_runners = ("make",)

    def _recipes(self, folder: Folder) -> dict[str, Recipe]:
        recipes: dict[str, Recipe] = {}
        for names, needs, body in _RULE.findall(self._text(folder)):
            needs, _, inline = needs.partition("#")[0].partition(";")
            lines = [line for line in (inline, *body.splitlines()) if line.strip() and not line.startswith("#")]
            recipes |= dict.fromkeys(names.split(), Recipe(needs.split(), lines))
        return recipes


class Just(TaskRunner):
    name = "just"
    manifests = ("justfile", "Justfile", ".justfile")
    tools = {"just": "Install it from https://just.systems"}
    programs = script_runners = ("just",)

    def _recipes(self, folder: Folder) -> dict[str, Recipe]:
        found = _JUST_RECIPE.findall(self._text(folder))
        return {name: Recipe(re.findall(r"[\w-]+", needs), body.splitlines()) for name, needs, body in found}


class Task(TaskRunner):
    name = "task"
    manifests = ("[Tt]askfile.yml", "[Tt]askfile.yaml", "[Tt]askfile.dist.y*ml")
    tools = {"task": "Install it from https://taskfile.dev"}
    programs = script_runners = ("task",)

    def _recipes(self, folder: Folder) -> dict[str, Recipe]:
        recipes = {}
        for name, task in table(folder.yaml(folder.matching(*self.manifests)[0]), "tasks").items():
            commands = table(task).get("cmds") or table(task).get("cmd") or task
            entries = commands if isinstance(commands, list) else [commands]
            started = [other for entry in entries for other in strings(table(entry).get("task"))]
            lines = [line for entry in entries for line in strings(table(entry).get("cmd", entry))]
            lines += [f"cd {way}" for way in strings(table(task).get("dir"))]
            recipes[name] = Recipe(strings(table(task).get("deps")) + started, lines)
        return recipes


TASK_RUNNERS = (Make(), Just(), Task())
