"""What setup and the checks leave in a worktree, so that it is never taken for the agent's work."""

import json
import time
from collections.abc import Iterable, Mapping
from pathlib import Path

from ralph import files

VERSION = 1
# Never source code, whatever .gitignore says.
CACHES = frozenset(
    ("node_modules", ".venv", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".tox")
) | {".cc-writes"}  # left by Claude's sandbox
# Ignored folders that are a tool's own if one of these files stands beside them. They are costly to make again.
DEPENDENCIES = {
    "vendor": ("composer.json", "Gemfile"),
    "target": ("Cargo.toml", "pom.xml"),
    "venv": ("venv/pyvenv.cfg",),
    ".gradle": ("gradlew",),
    ".yarn": ("yarn.lock",),
    "Pods": ("Podfile",),
    "deps": ("mix.exs",),
    "_build": ("mix.exs",),
}
# Likewise, but made from the source: a stale one can hide a fault, and none is worth keeping.
BUILT = dict.fromkeys(
    ("dist", "build", "out", "coverage", "htmlcov", ".next", ".nuxt", ".svelte-kit", ".turbo"),
    ("package.json", "pyproject.toml", "setup.py", "gradlew"),
)


class Products:
    def __init__(self, worktree: Path, path: Path) -> None:
        self._worktree, self._path = worktree, path
        try:
            saved = json.loads(path.read_bytes())
        except (OSError, ValueError):
            saved = {}
        self.fingerprint: str = saved.get("fingerprint", "")
        """Of what setup last succeeded with."""
        self._set_up_at: float = saved.get("set_up_at", 0)
        self._kept: set[str] = set(saved.get("kept", []))
        self.folders: set[str] = set(saved.get("folders", []))
        """Empty ones made by setup. What the agent puts into them is its own work."""
        self.passing: set[str] = set(saved.get("passing", []))
        """Made by a check, and removed after each round."""

    def stays(self, path: str) -> bool:
        """Whether setup made this untracked path."""
        if is_cache(path) or path in self._kept:
            return True
        parts = path.split("/")
        in_kept_folder = any("/".join(parts[:length]) + "/" in self._kept for length in range(1, len(parts)))
        return in_kept_folder and (self._worktree / path).lstat().st_mtime <= self._set_up_at

    def is_one_of(self, kinds: Mapping[str, tuple[str, ...]], path: str) -> bool:
        parts = path.split("/")
        beside = (("/".join(parts[:number]), name) for number, part in enumerate(parts) for name in kinds.get(part, ()))
        return any((self._worktree / folder / name).exists() for folder, name in beside)

    def strays(self, ignored: Iterable[str]) -> list[str]:
        """The ignored paths that a fresh clone would lack even after setup."""
        return [path for path in ignored if not (self.stays(path) or self.is_one_of(DEPENDENCIES, path))]

    def after_setup(self, made: Iterable[str], empty_folders: Iterable[str], fingerprint: str) -> None:
        self._set_up_at, self.fingerprint = time.time(), fingerprint
        self._kept.update([path for path in made if not self.stays(path)])
        self.folders.update(empty_folders)
        self._save()

    def after_checks(self, made: Iterable[str]) -> None:
        if new := set(made) - self.passing:
            self.passing |= new
            self._save()

    def _save(self) -> None:
        sets = {"kept": [*self._kept], "passing": [*self.passing], "folders": [*self.folders]}
        saved = {"version": VERSION, "fingerprint": self.fingerprint, "set_up_at": self._set_up_at, **sets}
        files.write_atomically(self._path, json.dumps(saved).encode())


def is_cache(path: str) -> bool:
    return any(part in CACHES or part.endswith(".egg-info") for part in path.split("/"))
