"""The checks and the setup that a repository declares."""

import hashlib
import json
import re
import shlex
import tomllib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Any

from ralph.ecosystems.testfiles import is_test_file


class Kind(StrEnum):
    CONFIGURED = "configured"
    TEST = "test"
    LINT = "lint"
    PROPOSED = "proposed"
    STORY = "story"


@dataclass(frozen=True)
class Check:
    command: str
    kind: Kind


NODE_LOCKS = {
    "pnpm-lock.yaml": ("pnpm", "pnpm install --frozen-lockfile"),
    "yarn.lock": ("yarn", "yarn install --frozen-lockfile"),
    "bun.lock": ("bun", "bun install --frozen-lockfile"),
    "bun.lockb": ("bun", "bun install --frozen-lockfile"),
    "package-lock.json": ("npm", "npm ci"),
}
PYTHON_LOCKS = {"uv.lock": ("uv run ", "uv sync --locked"), "poetry.lock": ("poetry run ", "poetry install")}
REQUIREMENTS = ("requirements.txt", "requirements-dev.txt", "requirements-test.txt", "dev-requirements.txt")
PYTHON_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "tox.ini", *REQUIREMENTS)
MANIFESTS = frozenset(
    (
        *("package.json", "composer.json", "composer.lock", "Cargo.toml", "Cargo.lock", "go.mod", "go.sum"),
        *("Gemfile", "Gemfile.lock", *NODE_LOCKS, *PYTHON_LOCKS, *PYTHON_MANIFESTS),
    )
)
INSTALLED = ("node_modules/[!.]*", "node_modules/@*/*", ".venv/lib/*/site-packages/*.dist-info")
LINT_SCRIPTS = ("typecheck", "type-check", "check-types", "lint", "analyse", "phpstan")
PYTHON_TOOLS = ("ruff", "mypy", "pytest")
DEV_GROUPS = ("dev", "test", "tests", "testing", "lint", "typing")


class Declared:
    """What one checkout declares. `tracked` lists its files, and is asked only when the top has no answer."""

    def __init__(self, folder: Path, tracked: Callable[[], list[str]]) -> None:
        self._folder = folder
        self._names = {path.name for path in folder.iterdir()}
        self._tracked = tracked

    def checks(self) -> list[Check]:
        found = [*self._node_checks(), *self._python_checks(), *self._composer_checks()]
        if "Cargo.toml" in self._names:
            found.append(Check("cargo test", Kind.TEST))
        if "go.mod" in self._names:
            found += [Check("go vet ./...", Kind.LINT), Check("go test ./...", Kind.TEST)]
        # A Makefile mostly wraps the same tools, so it only fills the gaps.
        targets = re.findall(r"(?m)^([\w-]+)\s*:(?!=)", self._text("Makefile"))
        for kind, names in ((Kind.LINT, ("typecheck", "lint")), (Kind.TEST, ("test",))):
            if not any(check.kind == kind for check in found):
                found += [Check(f"make {name}", kind) for name in names if name in targets]
        if "check" in targets and not any(check.kind == Kind.TEST for check in found):
            found.append(Check("make check", Kind.TEST))
        return sorted(found, key=lambda check: check.kind == Kind.TEST)

    def setup(self, checks: Sequence[str] | None = None) -> list[str]:
        """With configured `checks`, only the Python tools that they name are installed."""
        commands = []
        if "package.json" in self._names:
            commands += self._node_manager()[1]
        if "composer.json" in self._names:
            commands.append("composer install --no-interaction")
        tools = self._python_tools() if checks is None else [t for t in PYTHON_TOOLS if t in " ".join(checks)]
        return commands + self._python_setup(tools)

    def fingerprint(self, commands: list[str]) -> str:
        """Changes whenever setup should run again: also when an agent installs a package without declaring it."""
        installed = (path.name for pattern in INSTALLED for path in self._folder.glob(pattern))
        digest = hashlib.sha256(json.dumps([commands, sorted(installed)]).encode())
        for name in self._tracked():
            if name.rpartition("/")[2] in MANIFESTS and (self._folder / name).is_file():
                digest.update((self._folder / name).read_bytes())
        return digest.hexdigest()

    def _node_manager(self) -> tuple[str, list[str]]:
        for lock, (manager, install) in NODE_LOCKS.items():
            if lock in self._names:
                return manager, [install]
        package = self._json("package.json")
        manager = str(package.get("packageManager", "npm")).partition("@")[0]
        if not any(package.get(key) for key in ("dependencies", "devDependencies", "workspaces")):
            return "npm", []
        if manager in ("pnpm", "yarn"):
            return manager, [f"{manager} install --no-lockfile"]
        return "npm", ["npm install --no-package-lock"]

    def _node_checks(self) -> Iterator[Check]:
        for name in self._scripts("package.json"):
            manager = self._node_manager()[0]
            command = f"{manager} test" if name == "test" and manager != "bun" else f"{manager} run {name}"
            yield Check(command, Kind.TEST if name == "test" else Kind.LINT)

    def _composer_checks(self) -> Iterator[Check]:
        scripts = self._scripts("composer.json")
        for name in scripts:
            yield Check(f"composer run-script {name}", Kind.TEST if name == "test" else Kind.LINT)
        if "test" not in scripts and "composer.json" in self._names:
            if "artisan" in self._names:
                yield Check("php artisan test", Kind.TEST)
            elif self._names & {"phpunit.xml", "phpunit.xml.dist"}:
                yield Check("vendor/bin/phpunit", Kind.TEST)

    def _scripts(self, manifest: str) -> list[str]:
        scripts = self._json(manifest).get("scripts")
        return [name for name in (*LINT_SCRIPTS, "test") if isinstance(scripts, dict) and name in scripts]

    def _python_tools(self) -> list[str]:
        configured = "".join(map(self._text, PYTHON_MANIFESTS))
        tools = []
        if "[tool.ruff" in configured or self._names & {"ruff.toml", ".ruff.toml"}:
            tools.append("ruff")
        if re.search(r"\[(tool\.)?mypy\]", configured) or self._names & {"mypy.ini", ".mypy.ini"}:
            tools.append("mypy")
        if "pytest" in configured or self._has_python_tests(deep=not self._names.isdisjoint(PYTHON_MANIFESTS)):
            tools.append("pytest")
        return tools

    def _has_python_tests(self, deep: bool) -> bool:
        paths = self._tracked() if deep or self._names & {"tests", "test"} else self._names
        return any(path.endswith(".py") and is_test_file(path) for path in paths)

    def _python_checks(self) -> Iterator[Check]:
        runner = next((run for lock, (run, _) in PYTHON_LOCKS.items() if lock in self._names), "")
        for tool in self._python_tools():
            if tool == "ruff":
                yield Check(f"{runner}ruff check .", Kind.LINT)
            elif tool == "mypy":
                options = self._pyproject().get("tool", {}).get("mypy", {})
                scoped = {"files", "packages", "modules"} & {*options} or re.search(
                    r"(?m)^files", self._text("mypy.ini")
                )
                yield Check(f"{runner}mypy{'' if scoped else ' .'}", Kind.LINT)
            elif "manage.py" in self._names and "pytest" not in "".join(map(self._text, PYTHON_MANIFESTS)):
                yield Check(f"{runner}python3 manage.py test", Kind.TEST)
            else:
                yield Check(f"{runner}python3 -m pytest", Kind.TEST)

    def _python_setup(self, tools: list[str]) -> list[str]:
        pyproject = self._pyproject()
        extras = [name for name in DEV_GROUPS if name in pyproject.get("project", {}).get("optional-dependencies", {})]
        for lock, (_, install) in PYTHON_LOCKS.items():
            if lock in self._names:
                return [" --extra ".join([install, *extras]) if lock == "uv.lock" else install]
        wanted = [word for name in REQUIREMENTS if name in self._names for word in ("-r", name)]
        if "setup.py" in self._names or "build-system" in pyproject:
            wanted += ["-e", f".[{','.join(extras)}]" if extras else "."]
        else:  # an application: its dependencies, but nothing to build
            project = pyproject.get("project", {})
            wanted += project.get("dependencies", [])
            wanted += [need for name in extras for need in project["optional-dependencies"][name]]
        groups = pyproject.get("dependency-groups", {})
        wanted += [need for name in DEV_GROUPS for need in groups.get(name, [])]
        packages = shlex.join([word for word in wanted if isinstance(word, str)] + tools)
        install = f"python3 -m venv --clear .venv && .venv/bin/pip install -q {packages}"
        if wanted:
            return [install]
        # Nothing is declared, so the project counts on what the user has, if that is enough.
        return [f"python3 -c 'import {', '.join(tools)}' 2>/dev/null || {{ {install}; }}"] if tools else []

    def _text(self, name: str) -> str:
        path = self._folder / name
        return path.read_text("utf-8-sig", "replace") if name in self._names and path.is_file() else ""

    def _json(self, name: str) -> dict[str, Any]:
        try:
            return dict(json.loads(self._text(name) or "{}"))
        except (ValueError, TypeError):
            return {"scripts": {"test": ""}, "dependencies": "unknown"}  # let its own tool say what is wrong

    def _pyproject(self) -> dict[str, Any]:
        try:
            return tomllib.loads(self._text("pyproject.toml"))
        except ValueError:
            return {"build-system": "unknown"}  # likewise
