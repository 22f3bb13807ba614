"""Python, with uv, Poetry or pip."""

import functools
import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from pydantic import Field

from ralph.ecosystems.base import Check, Ecosystem, Kind, Places
from ralph.ecosystems.commit_files import CommitFiles
from ralph.ecosystems.testfiles import is_test_file
from ralph.model import Model

RUNNERS = {"uv.lock": "uv run ", "poetry.lock": "poetry run "}
PACKAGING = ("pyproject.toml", "setup.py", "setup.cfg")
REQUIREMENTS = ("requirements.txt", "requirements-dev.txt", "requirements-test.txt", "dev-requirements.txt")
CONFIGURATION = (*PACKAGING, "pytest.ini", "tox.ini", *REQUIREMENTS)
TOOLS = ("ruff", "mypy", "pytest")
DEV_GROUPS = ("dev", "test", "tests", "testing", "lint", "typing")


class _Project(Model):
    dependencies: list[str] = []
    extras: dict[str, list[str]] = Field(default={}, alias="optional-dependencies")


class _Tools(Model):
    mypy: dict[str, Any] = {}


class _Pyproject(Model):
    """The shape of the parts that are read."""

    project: _Project | None = None
    tool: _Tools | None = None
    groups: dict[str, list[Any]] = Field(default={}, alias="dependency-groups")


class Python(Ecosystem):
    manifests = CONFIGURATION
    sources = ("*.py", "*/*.py", "*/*/*.py")
    programs = (*TOOLS, "uv", "poetry")
    installed = {
        **dict.fromkeys(("*venv*", "env", ".env"), ("pyvenv.cfg",)),
        "*.egg-info": ("PKG-INFO",),
        "__pycache__": ("*.pyc",),
    }
    outputs = ("dist", "build", "htmlcov", ".coverage", ".hypothesis", ".tox")
    caches = {
        "python3": ("$PIP_CACHE_DIR", "$PRE_COMMIT_HOME", "$HF_HOME"),
        "uv": ("$UV_CACHE_DIR", "~/.local/share/uv/python", "$XDG_DATA_HOME/uv/python", "$UV_PYTHON_INSTALL_DIR"),
        "poetry": ("$POETRY_CACHE_DIR", "~/.local/share/virtualenv"),
    }

    def checks(self, files: CommitFiles) -> Iterator[Check]:
        runner = next((runner for lock, runner in RUNNERS.items() if lock in files), "")
        tools = _tools(files)
        if "ruff" in tools:
            yield Check(command=f"{runner}ruff check .", kind=Kind.LINT)
        if "mypy" in tools:
            yield Check(command=f"{runner}mypy" if _mypy_has_targets(files) else f"{runner}mypy .", kind=Kind.LINT)
        if "pytest" in tools:
            is_django = "manage.py" in files and "pytest" not in _configuration(files)
            tests = "manage.py test" if is_django else "-m pytest"
            yield Check(command=f"{runner}python3 {tests}", kind=Kind.TEST)

    def setup(self, files: CommitFiles, configured_checks: Sequence[str] | None) -> list[str]:
        pyproject = _pyproject(files)
        if "uv.lock" in files:
            return [" --extra ".join(["uv sync --locked", *_extras(pyproject)])]
        if "poetry.lock" in files:
            return ["poetry install"]
        if configured_checks is None:
            tools = _tools(files)
        else:
            tools = [tool for tool in TOOLS if tool in " ".join(configured_checks)]
        if requirements := _requirements(files, pyproject):
            return [_install(requirements + tools)]
        if not tools:
            return []
        # Nothing is declared, so the project counts on what the user has, if that is enough.
        return [f"python3 -c 'import {', '.join(tools)}' 2>/dev/null || {{ {_install(tools)}; }}"]

    def adjust(self, env: dict[str, str], places: Places) -> None:
        env["PYTHONDONTWRITEBYTECODE"] = "1"  # where git does not ignore it, it would be committed
        env["POETRY_VIRTUALENVS_IN_PROJECT"] = "true"
        env["UV_LINK_MODE"] = "copy"  # through a hard link, an edit in .venv would reach uv's cache
        env.pop("UV_PROJECT_ENVIRONMENT", None)
        active = env.pop("VIRTUAL_ENV", None) or env.get("CONDA_PREFIX") or sys.prefix
        imports = [entry for entry in env.get("PYTHONPATH", "").split(os.pathsep) if entry]
        imports = [places.in_worktree(entry) or entry for entry in imports]
        # A tool that the worktree's own environment lacks is found in the user's, whose editable
        # install would import the user's checkout. PYTHONPATH comes before any such install.
        site_packages = list(Path(active).glob("lib/python*/site-packages"))
        if any((places.worktree / name).exists() for name in PACKAGING):
            site_packages += _site_packages_on_path()
        for folder in site_packages:
            imports += filter(None, map(places.in_worktree, _editable_installs(folder)))
        venv = places.worktree / ".venv"
        if (venv / "bin/python").exists():
            env["VIRTUAL_ENV"] = str(venv)
            env["PATH"] = f"{venv / 'bin'}{os.pathsep}{env['PATH']}"
        if imports:
            env["PYTHONPATH"] = os.pathsep.join(dict.fromkeys(imports))


def _configuration(files: CommitFiles) -> str:
    return "".join(map(files.text, CONFIGURATION))


def _pyproject(files: CommitFiles) -> dict[str, Any]:
    try:
        pyproject = tomllib.loads(files.text("pyproject.toml"))
        _Pyproject.model_validate(pyproject)
    except (ValueError, RecursionError):
        return {"build-system": "unknown"}  # let the installer say what is wrong
    return pyproject


def _tools(files: CommitFiles) -> list[str]:
    configuration = _configuration(files)
    tools = []
    if "[tool.ruff" in configuration or files.names & {"ruff.toml", ".ruff.toml"}:
        tools.append("ruff")
    if re.search(r"\[(tool\.)?mypy\]", configuration) or files.names & {"mypy.ini", ".mypy.ini"}:
        tools.append("mypy")
    if "pytest" in configuration or _has_tests(files):
        tools.append("pytest")
    return tools


def _has_tests(files: CommitFiles) -> bool:
    paths = files.paths if files.names & {*CONFIGURATION, "tests", "test"} else files.names
    return any(path.endswith(".py") and is_test_file(path) for path in paths)


def _mypy_has_targets(files: CommitFiles) -> bool:
    options = _pyproject(files).get("tool", {}).get("mypy", {})
    return bool({"files", "packages", "modules"} & set(options) or re.search(r"(?m)^files", files.text("mypy.ini")))


def _extras(pyproject: dict[str, Any]) -> list[str]:
    return [name for name in DEV_GROUPS if name in pyproject.get("project", {}).get("optional-dependencies", {})]


def _requirements(files: CommitFiles, pyproject: dict[str, Any]) -> list[str]:
    """As arguments for pip."""
    extras = _extras(pyproject)
    wanted = [word for name in REQUIREMENTS if name in files for word in ("-r", name)]
    if "setup.py" in files or "build-system" in pyproject:
        wanted += ["-e", f".[{','.join(extras)}]" if extras else "."]
    else:  # an application: its dependencies, but nothing to build
        project = pyproject.get("project", {})
        wanted += project.get("dependencies", [])
        wanted += [need for name in extras for need in project["optional-dependencies"][name]]
    groups = pyproject.get("dependency-groups", {})
    wanted += [need for name in DEV_GROUPS for need in groups.get(name, [])]
    return [word for word in wanted if isinstance(word, str)]


def _install(requirements: list[str]) -> str:
    packages = shlex.join(requirements)
    if shutil.which("uv") and not _pip_has_own_index():
        # Seeded, or an agent's `pip install` would go into the user's Python.
        return f"uv venv -q --seed --python python3 .venv && uv pip install -q --python .venv {packages}"
    return f"python3 -m venv .venv && .venv/bin/pip install -q {packages}"


@functools.cache
def _pip_has_own_index() -> bool:
    """uv does not read pip's settings, and would look for private packages on the public index."""
    listed = subprocess.run("python3 -m pip config list", shell=True, cwd="/", capture_output=True)
    return b"index-url='http" in listed.stdout


@functools.cache
def _site_packages_on_path() -> list[Path]:
    """Those of the user's `python3`, which need not be an active environment."""
    ask = "python3 -c 'import site; print(*site.getsitepackages(), site.getusersitepackages(), sep=chr(10))'"
    listed = subprocess.run(ask, shell=True, cwd="/", capture_output=True)
    return [Path(os.fsdecode(line)) for line in listed.stdout.splitlines()]


@functools.cache
def _editable_installs(site_packages: Path) -> list[str]:
    """The folders from which it imports in place."""
    found = []
    for file in site_packages.glob("*.pth"):
        found += file.read_text(errors="replace").splitlines()
    for file in site_packages.glob("__editable__*finder.py"):
        mapping = re.search(r"(?m)^MAPPING.*", file.read_text(errors="replace"))
        found += [str(Path(path).parent) for path in re.findall(r"'(/[^']+)'", mapping[0] if mapping else "")]
    return found
