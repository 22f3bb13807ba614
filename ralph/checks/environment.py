"""The environment of a command in a worktree: the user's, turned away from the user's checkout."""

import os
import re
import sys
from pathlib import Path

from ralph.git.command import clean_environment
from ralph.git.repository import Repository

_PYTHON_FILES = ("pyproject.toml", "setup.py", "setup.cfg")


class Environment:
    def __init__(self, repository: Repository) -> None:
        self._root = repository.root
        # Ralph's own settings are of no use to an agent, and `notify` holds secrets.
        self._base = {key: value for key, value in clean_environment().items() if not key.startswith("RALPH_NOTIFY")}
        self._base |= repository.no_push_variables()
        self._base |= {
            # Bytecode is judged fresh by whole seconds, and a worktree can change faster than that.
            "PYTHONDONTWRITEBYTECODE": "1",
            "POETRY_VIRTUALENVS_IN_PROJECT": "true",
            "GIT_TERMINAL_PROMPT": "0",
        }
        self._active = self._base.pop("VIRTUAL_ENV", None) or self._base.get("CONDA_PREFIX")
        self._editable = self._editable_installs()

    def inside(self, worktree: Path) -> dict[str, str]:
        env = {**self._base, "PWD": str(worktree)}
        path = env.get("PATH", os.defpath).split(os.pathsep)
        imports = [entry for entry in env.get("PYTHONPATH", "").split(os.pathsep) if entry]
        imports = [self._moved(entry, worktree) or entry for entry in imports]
        if (worktree / ".venv/bin/python").exists():
            env["VIRTUAL_ENV"] = str(worktree / ".venv")
            path.insert(0, str(worktree / ".venv/bin"))
        # A tool that the worktree's own environment lacks is found in the user's, whose editable
        # install would import the user's checkout. PYTHONPATH comes before any such install.
        imports += [moved for entry in self._editable if (moved := self._moved(entry, worktree))]
        if "VIRTUAL_ENV" not in env and any((worktree / name).exists() for name in _PYTHON_FILES):
            imports.append(str(worktree / "src" if (worktree / "src").is_dir() else worktree))
        if imports:
            env["PYTHONPATH"] = os.pathsep.join(dict.fromkeys(imports))
        env["PATH"] = os.pathsep.join([*filter(None, (self._moved(entry, worktree) for entry in path)), *path])
        return env

    def _moved(self, entry: str, worktree: Path) -> str | None:
        path = Path(entry)
        return str(worktree / path.relative_to(self._root)) if path.is_relative_to(self._root) else None

    def _editable_installs(self) -> list[str]:
        """The folders from which the active Python environment imports in place."""
        found = []
        for packages in Path(self._active or sys.prefix).glob("lib/python*/site-packages"):
            for file in packages.glob("*.pth"):
                found += file.read_text(errors="replace").splitlines()
            for file in packages.glob("__editable__*finder.py"):
                mapping = re.search(r"(?m)^MAPPING.*", file.read_text(errors="replace"))
                found += [str(Path(path).parent) for path in re.findall(r"'(/[^']+)'", mapping[0] if mapping else "")]
        return found
