"""Which of Python's checkers a project uses, with the arguments and the versions that its CI gives them."""

import itertools
import re
import shlex
from collections.abc import Iterator
from typing import NamedTuple

from ralph.ecosystems.commands import is_named_as_no_check
from ralph.ecosystems.commit_files import table
from ralph.ecosystems.package import Role
from ralph.ecosystems.python.project import Project
from ralph.ecosystems.testfiles import END_TO_END
from ralph.ecosystems.workflows import Command, ci_commands, ci_runs, ci_uses, recipes_run

_CONFIGURATION = {
    "ruff": ("ruff.toml", ".ruff.toml"),
    "flake8": (".flake8",),
    "mypy": ("mypy.ini", ".mypy.ini"),
    "pyright": ("pyrightconfig.json",),
    "basedpyright": (),
    "ty": ("ty.toml",),
}
NAMES = (*_CONFIGURATION, "pytest", "tox")
# They write reports for CI, or hide failures.
_FOR_CI = re.compile(r"--(cov|junit|output-format|html|fix|statistics|count|durations|no-cov).*|-v+|--verbose")
_WITH_A_VALUE = ("--cov-report", "--cov-config", "--cov-fail-under", "--junitxml", "--junit-xml", "--output-format")


class Tool(NamedTuple):
    name: str
    """Of the distribution that has it."""
    command: str
    role: Role


def used_by(project: Project, *, may_use_tox: bool) -> list[Tool]:
    return [*_linters(project), *_type_checkers(project), *_test_runner(project, may_use_tox)]


def pinned(project: Project, name: str) -> str:
    """As a requirement, at the version that CI or pre-commit installs. A newer linter has new rules."""
    folder = project.folder
    typed = " ".join(word for command in ci_commands(folder.files.top) for word in command.typed)
    versions = re.findall(rf"(?<![\w/-]){name}(?:==|@)(\d[\w.]*)", typed)
    versions += [command.words[2] for command in ci_uses(folder.files.top, f"{name}-action")]
    hooks = folder.files.top.text(".pre-commit-config.yaml")
    versions += re.findall(rf"""/(?:mirrors-)?{name}(?:-pre-commit)?["']?\s+rev:\s*["']?v?([\d.]+)\b""", hooks)
    return next((f"{name}=={version}" for version in versions if re.fullmatch(r"\d+\.[\w.]+", version)), name)


def _linters(project: Project) -> Iterator[Tool]:
    has_ruff = _is_used(project, "ruff") or project.depends_on("ruff") or ci_uses(project.folder, "ruff-action")
    if has_ruff:
        yield Tool("ruff", _as_in_ci(project, "ruff", "check") or "ruff check .", Role.LINT)
    if _is_used(project, "flake8") or (project.depends_on("flake8") and not has_ruff):
        yield Tool("flake8", f"{_as_in_ci(project, 'flake8') or 'flake8'} --extend-exclude=.venv", Role.LINT)
    for formatter in (["ruff", "format"], ["black"], ["isort"]):
        if "--check" in (command := _as_in_ci(project, *formatter)):
            yield Tool(formatter[0], command, Role.LINT)


def _type_checkers(project: Project) -> Iterator[Tool]:
    """Settings for one that is neither declared nor run are a leftover, if there is another that is."""
    found = []
    if _is_used(project, "mypy"):
        found.append(Tool("mypy", _as_in_ci(project, "mypy") or f"mypy {_mypy_targets(project)}".strip(), Role.TYPES))
    for name in ("basedpyright", "pyright"):
        if _is_used(project, name) or project.depends_on(name):
            found.append(Tool(name, _as_in_ci(project, name) or name, Role.TYPES))
            break
    if _is_used(project, "ty") or project.depends_on("ty"):
        found.append(Tool("ty", _as_in_ci(project, "ty", "check") or "ty check", Role.TYPES))
    yield from [tool for tool in found if project.depends_on(tool.name) or ci_runs(project.folder, tool.name)] or found


def _test_runner(project: Project, may_use_tox: bool) -> Iterator[Tool]:
    folder = project.folder
    names_pytest = "pytest" in project.configuration or ci_runs(folder, "pytest")
    if may_use_tox and _relies_on_tox(project):
        yield Tool("tox", "python3 -m tox -e py", Role.TEST)
    elif "manage.py" in folder and project.tests and not names_pytest:
        yield Tool("", "python3 manage.py test", Role.TEST)
    elif _has_tests_for_pytest(project):
        apart = [f"--ignore={place}" for place in _end_to_end_folders(project)]
        yield Tool("pytest", f"python3 -m {_as_in_ci(project, 'pytest') or shlex.join(['pytest', *apart])}", Role.TEST)


def _has_tests_for_pytest(project: Project) -> bool:
    """They may go by other names, or be doctests."""
    if project.tests:
        return not all(map(END_TO_END.match, project.tests))
    return bool(re.search("python_files|--doctest", project.configuration))


def _end_to_end_folders(project: Project) -> list[str]:
    return list(dict.fromkeys(found[1] for found in map(END_TO_END.match, project.tests) if found))


def _relies_on_tox(project: Project) -> bool:
    """Where only tox knows what the tests need. Elsewhere it would install the same a second time."""
    environment = re.search(r"(?ms)^\[testenv\](.*?)(?=^\[|\Z)", project.folder.text("tox.ini", "setup.cfg"))
    return bool(environment and "commands" in environment[1] and not project.depends_on("pytest"))


def _is_used(project: Project, name: str) -> bool:
    folder = project.folder
    has_section = f"[{name}]" in folder.text("setup.cfg", "tox.ini")
    has_file = any(file in folder for file in _CONFIGURATION[name])
    return project.has_tool_table(name) or has_section or has_file or bool(ci_runs(folder, name))


def _as_in_ci(project: Project, *start: str) -> str:
    folder = project.folder
    return _one_way(project, ci_runs(folder, *start)) or _one_way(project, recipes_run(folder, *start))


def _one_way(project: Project, commands: list[Command]) -> str:
    """Empty unless they all come to the same, apart from suites that need a running system."""
    lines = set()
    for command in commands:
        words = _without_reports(command.words)
        if "--exit-zero" in words or _selects_a_running_system(project, words):
            continue
        # A list of test files would leave out the ones that a story adds.
        names_tests = words[0] == "pytest" and any(".py" in word and not word.startswith("-") for word in words)
        is_whole = command._replace(words=words).is_plain and not names_tests
        lines.add(shlex.join(words) if is_whole else "")
    return lines.pop() if len(lines) == 1 else ""


def _selects_a_running_system(project: Project, words: list[str]) -> bool:
    """By a folder or a marker, as in `pytest -m integration`."""
    markers = [value for option, value in itertools.pairwise(words) if option == "-m" and not value.startswith("not ")]
    return any(map(is_named_as_no_check, [*markers, *filter(project.folder.has_folder, words[1:])]))


def _without_reports(words: list[str]) -> list[str]:
    kept = []
    for before, word in zip(["", *words], words, strict=False):
        is_value = before in _WITH_A_VALUE or (before == "--cov" and not word.startswith(("-", "test")))
        if not (is_value or _FOR_CI.fullmatch(word)):
            kept.append(word)
    return kept


def _mypy_targets(project: Project) -> str:
    in_ini = re.search(r"(?m)^(files|packages|modules)\s*=", project.folder.text("mypy.ini", ".mypy.ini"))
    if in_ini or {"files", "packages", "modules"} & set(table(project.pyproject, "tool", "mypy")):
        return ""
    return "src" if any(path.startswith("src/") for path in project.code) else "."
