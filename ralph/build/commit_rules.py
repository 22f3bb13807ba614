"""Which of the agent's changes never go into a commit."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from ralph.git.repository import within
from ralph.process.command_line import scripts_named_by

_SECRET_NAME = re.compile(r"\.env(\..+)?|id_(rsa|dsa|ecdsa|ed25519)|.+\.(p12|pfx|ppk|jks|keystore)")
_SAMPLE_NAME = re.compile(r".*\.(example|sample|template|dist|defaults|schema)")
_PRIVATE_KEY = re.compile(rb'(^|"private_key":\s*")-----BEGIN [A-Z0-9 ]*PRIVATE KEY', re.MULTILINE)
_SOURCE_SUFFIXES = (".py", ".js", ".ts", ".go", ".rs", ".rb", ".php", ".java", ".md")


class Fence:
    def __init__(self, own: Sequence[str], protect: Sequence[str], allowed: Sequence[str], max_mb: float) -> None:
        self._own = own
        self._protect = _Patterns(protect)
        self._allowed = _Patterns(allowed)
        self._max_mb = max_mb
        self.scripts: set[str] = set()

    def guard_scripts_of(self, commands: Iterable[str]) -> None:
        self.scripts.update(script for command in commands for script in scripts_named_by(command))

    def protects(self, path: str) -> bool:
        return within(path, self._own) or self._protect.match(path)

    def allows(self, path: str) -> bool:
        return self._allowed.match(path)

    def objection(self, file: Path, is_new: bool) -> str | None:
        if file.is_symlink():
            return "a symlink"
        if not (is_new and file.is_file()):
            return None
        if file.stat().st_size > self._max_mb * 1e6:
            return f"over {self._max_mb:g} MB"
        if _SECRET_NAME.fullmatch(file.name) and not _SAMPLE_NAME.fullmatch(file.name):
            return "it may hold secrets"
        if file.suffix not in _SOURCE_SUFFIXES and os.access(file, os.R_OK) and _PRIVATE_KEY.search(file.read_bytes()):
            return "a private key"
        return None


class _Patterns:
    def __init__(self, patterns: Sequence[str]) -> None:
        self._spec = None
        if patterns:
            from pathspec import GitIgnoreSpec

            self._spec = GitIgnoreSpec.from_lines(pattern.removeprefix("./") for pattern in patterns)

    def match(self, path: str) -> bool:
        return bool(self._spec and self._spec.match_file(path))
