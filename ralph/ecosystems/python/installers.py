"""Filling a project's environment, with the installer that its developers really use."""

import functools
import itertools
import re
import shlex
import shutil
import subprocess
from collections.abc import Iterator, Sequence

from ralph.ecosystems.commit_files import strings, table
from ralph.ecosystems.python.checkers import pinned
from ralph.ecosystems.python.project import Project, project_in
from ralph.ecosystems.workflows import ci_runs, recipes_run

_SELECTING = ("--extra", "--group", "--with", "--extras", "-E")
_SELECTING_ALL = ("--all-extras", "--all-groups", "--all-packages")


class Pip:
    program = "python3"

    def __init__(self, project: Project) -> None:
        self._project = project

    def install(self, tools: Sequence[str]) -> str:
        wanted = self._requirements()
        undeclared = [pinned(self._project, name) for name in tools if not self._project.depends_on(name)]
        if wanted or self._project.folder.path or undeclared != list(tools):
            # A declared tool is named too, since it may be in an extra that is not installed.
            declared = [name for name in tools if self._project.depends_on(name) and name not in wanted]
            return _pip_install([*wanted, *undeclared, *declared])
        if not tools:
            return ""
        # Nothing is declared, so the project counts on what the user has, if that is enough.
        return f"python3 -c 'import {', '.join(tools)}' 2>/dev/null || {{ {_pip_install(tools)}; }}"

    def run(self, command: str, tool: str) -> str:
        """The environment at the top is on every command's PATH."""
        return f". .venv/bin/activate && {command}" if self._project.folder.path else command

    def _requirements(self) -> list[str]:
        project = self._project
        in_ci = [word for words in _ci_pip_installs(project) for word in words]
        files = [*project.requirement_files, *(word for word in in_ci if _is_requirement_file(project, word))]
        wanted = [word for name in dict.fromkeys(files) for word in ("-r", name)]
        named = (re.fullmatch(r"\.\[([\w, -]+)\]", word) for word in in_ci)
        extras = [*project.extras, *(name.strip() for found in named if found for name in found[1].split(","))]
        extras = [name for name in dict.fromkeys(extras) if not name.startswith("doc")]
        if project.is_installable:
            wanted += ["-e", f".[{','.join(extras)}]" if extras else "."]
        else:  # an application: its dependencies, but nothing to build
            declared = table(project.pyproject, "project")
            wanted += strings(declared.get("dependencies"))
            wanted += [need for name in extras for need in strings(table(declared, "optional-dependencies").get(name))]
        wanted += dict.fromkeys(need for name in project.groups for need in project.needs_of_group(name))
        return wanted + self._for_the_tests()

    def _for_the_tests(self) -> list[str]:
        """What CI installs in one breath with pytest, such as its plugins, and one that its settings need."""
        lines = (words for words in _ci_pip_installs(self._project) if "pytest" in words)
        names = (word for words in lines for word in words if re.fullmatch(r"pytest-[\w-]+|httpx|hypothesis", word))
        settings = self._project.configuration + self._project.folder.text("conftest.py", "tests/conftest.py")
        is_undeclared = re.search("asyncio_mode|pytest_asyncio", settings) and not self._project.depends_on(
            "pytest-asyncio"
        )
        return list(dict.fromkeys([*names, *(["pytest-asyncio"] if is_undeclared else [])]))


class Uv(Pip):
    program = "uv"

    def install(self, tools: Sequence[str]) -> str:
        project = self._project
        in_ci = [command.words for command in ci_runs(project.folder, "uv", "sync")]
        options = ["--locked"] if "uv.lock" in project.folder else []
        if options and in_ci and not any("--locked" in words for words in in_ci):
            options = ["--frozen"] if any("--frozen" in words for words in in_ci) else []
        options += ["--all-packages"] if project.members else []
        chosen = [f"--extra {name}" for name in project.extras]
        chosen += [f"--group {name}" for name in project.groups if name != "dev"]
        chosen += _selections(in_ci + [command.words for command in recipes_run(project.folder, "uv", "sync")])
        if "--all-extras" in chosen:
            chosen = [option for option in chosen if not option.startswith("--extra ")]
        return " ".join(dict.fromkeys(["uv sync", *options, *chosen]))

    def run(self, command: str, tool: str) -> str:
        is_declared = not tool or any(each.depends_on(tool) for each in self._workspace())
        return f"uv run {command}" if is_declared else f"uv run --with {pinned(self._project, tool)} {command}"

    def _workspace(self) -> list[Project]:
        return [self._project, *map(project_in, self._project.members)]


class Poetry(Pip):
    program = "poetry"
    _INSTALL = "poetry install"

    def install(self, tools: Sequence[str]) -> str:
        project = self._project
        in_ci = [command.words for command in ci_runs(project.folder, self.program, "install")]
        command = " ".join(dict.fromkeys([self._INSTALL, *_selections(in_ci)]))
        if undeclared := [pinned(project, name) for name in tools if not project.depends_on(name)]:
            command += f" && {self.program} run pip install -q {shlex.join(undeclared)}"
        return command

    def run(self, command: str, tool: str) -> str:
        return f"{self.program} run {command}"


class Pipenv(Poetry):
    program = "pipenv"
    _INSTALL = "pipenv install --dev"


def installer(project: Project) -> Pip:
    """CI has the last word, since a lock file that it never reads is often stale."""
    folder = project.folder
    typed = [command.typed[:2] for command in ci_runs(folder)]
    if "pyproject.toml" in folder and any(words in (["uv", "sync"], ["uv", "run"]) for words in typed):
        return Uv(project)
    if "pyproject.toml" in folder and any(words[0] == "poetry" for words in typed):
        return Poetry(project)
    in_ci = (word for words in _ci_pip_installs(project) for word in words)
    if any(re.fullmatch(r"\.(\[.*\])?", word) or _is_requirement_file(project, word) for word in in_ci):
        return Pip(project)
    if "uv.lock" in folder or project.members:
        return Uv(project)
    if "poetry.lock" in folder or table(project.pyproject, "tool", "poetry", "dependencies"):
        return Poetry(project)
    return Pipenv(project) if "Pipfile" in folder and not project.requirement_files else Pip(project)


def _ci_pip_installs(project: Project) -> list[list[str]]:
    starts = (("pip", "install"), ("pip3", "install"), ("uv", "pip", "install"))
    return [command.words[len(start) :] for start in starts for command in ci_runs(project.folder, *start)]


def _is_requirement_file(project: Project, word: str) -> bool:
    return word.endswith(".txt") and word in project.folder and not re.search("doc|constraint|build|publish", word)


def _selections(commands: list[list[str]]) -> Iterator[str]:
    """The extras and groups that CI installs."""
    for words in commands:
        spaced = [part for word in words for part in word.split("=")]
        yield from filter(_SELECTING_ALL.__contains__, spaced)
        for option, value in itertools.pairwise(spaced):
            if option in _SELECTING and re.fullmatch(r"(?!doc|dev$)[\w,-]+", value):
                yield f"{option} {value}"


def _pip_install(requirements: Sequence[str]) -> str:
    packages = shlex.join(requirements or ["pip"])
    if shutil.which("uv") and not _pip_has_own_index():
        # Seeded, or an agent's `pip install` would go into the user's Python.
        return f"uv venv -q --seed --python python3 .venv && uv pip install -q --python .venv {packages}"
    return f"python3 -m venv .venv && .venv/bin/pip install -q {packages}"


@functools.cache
def _pip_has_own_index() -> bool:
    """uv does not read pip's settings, and would look for private packages on the public index."""
    listed = subprocess.run("python3 -m pip config list", shell=True, cwd="/", capture_output=True)
    return b"index-url='http" in listed.stdout
