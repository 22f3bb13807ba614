"""A commit's files, read from git, so that no checkout and no leftover has a say in detection."""

import json
from functools import cached_property
from typing import Any

from ralph.git.command import Git


class CommitFiles:
    def __init__(self, git: Git, commit: str) -> None:
        self._git = git
        self._commit = commit
        self._texts: dict[str, str] = {}

    def __contains__(self, name: str) -> bool:
        return name in self.names

    @cached_property
    def names(self) -> frozenset[str]:
        """Those at the top."""
        return frozenset(self._git.paths("ls-tree", "-z", "--name-only", self._commit))

    @cached_property
    def paths(self) -> list[str]:
        return self._git.paths("ls-tree", "-r", "-z", "--name-only", self._commit)

    def text(self, name: str) -> str:
        """Of a file at the top. Empty if there is none."""
        if name in self.names and name not in self._texts:
            found = self._git.run("cat-file", "--batch", "--follow-symlinks", stdin=f"{self._commit}:{name}\n")
            header, _, content = found.stdout.partition(b"\n")
            self._texts[name] = content.decode("utf-8-sig", "replace") if b" blob " in header else ""
        return self._texts.get(name, "")

    def json(self, name: str) -> dict[str, Any] | None:
        """None if it cannot be read."""
        try:
            return dict(json.loads(self.text(name) or "{}"))
        except (ValueError, TypeError, RecursionError):
            return None
