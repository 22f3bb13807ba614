"""What setup and the checks leave in a worktree, so that it is never taken for the agent's work."""

import json
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from ralph import files

VERSION = 1
# Never source code, whatever .gitignore says.
CACHES = frozenset(
    ("node_modules", ".venv", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".tox")
)
# Where they are ignored, these are dependencies or build caches too costly to make again for each story.
COSTLY = frozenset(("vendor", "target", "venv", ".gradle", ".yarn", "Pods", "deps", "_build"))
# Where they are ignored, these are made from the source and need no keeping.
BUILT = frozenset(("dist", "build", "out", "coverage", "htmlcov", ".next", ".nuxt", ".svelte-kit", ".turbo"))


class Products:
    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            saved = json.loads(path.read_bytes())
        except (OSError, ValueError):
            saved = {}
        self.fingerprint: str = saved.get("fingerprint", "")
        """Of the manifests and commands with which setup last succeeded."""
        self.kept: set[str] = set(saved.get("kept", []))
        """Made by setup, or made by a check and ignored."""
        self.passing: set[str] = set(saved.get("passing", []))
        """Made by a check and not ignored: removed after each round."""
        self.folders: set[str] = set(saved.get("folders", []))
        """Empty ones made by setup. What the agent puts into them is its own work."""

    def stays(self, path: str) -> bool:
        parts = PurePosixPath(path).parts
        folders = ("/".join(parts[:length]) + "/" for length in range(1, len(parts) + 1))
        return is_cache(path) or path in self.kept or any(folder in self.kept for folder in folders)

    def after_setup(self, made: Iterable[str], empty_folders: Iterable[str], fingerprint: str) -> None:
        self.kept.update([path for path in made if not self.stays(path)])
        self.folders.update(empty_folders)
        self.fingerprint = fingerprint
        self._save()

    def after_checks(self, ignored: Iterable[str], removed: Iterable[str]) -> None:
        kept, passing = {path for path in ignored if not self.stays(path)}, set(removed) - self.passing
        if kept or passing:
            self.kept |= kept
            self.passing |= passing
            self._save()

    def _save(self) -> None:
        sets = {"kept": self.kept, "passing": self.passing, "folders": self.folders}
        saved = {"version": VERSION, "fingerprint": self.fingerprint, **{key: [*sets[key]] for key in sets}}
        files.write_atomically(self.path, json.dumps(saved).encode())


def is_cache(path: str) -> bool:
    return any(part in CACHES or part.endswith(".egg-info") for part in path.split("/"))
