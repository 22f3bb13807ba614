"""Which of the agent's changes never go into a commit."""

import os
import re
from functools import cached_property
from pathlib import Path

from pathspec import GitIgnoreSpec

from ralph.git.repository import within
from ralph.model import Model

_SECRET_NAME = re.compile(r"\.env(\..+)?|id_(rsa|dsa|ecdsa|ed25519)|.+\.(p12|pfx|ppk|jks|keystore)")
_SAMPLE_NAME = re.compile(r".*\.(example|sample|template|dist|defaults|schema)")
_PRIVATE_KEY = re.compile(rb'(^|"private_key":\s*")-----BEGIN [A-Z0-9 ]*PRIVATE KEY', re.MULTILINE)
_SOURCE_SUFFIXES = (".py", ".js", ".ts", ".go", ".rs", ".rb", ".php", ".java", ".md")


class CommitRules(Model):
    own: list[str] = []
    """Ralph's own paths in the repository."""
    protect: list[str] = []
    allow: list[str] = []
    scripts: list[str] = []
    """The files that checks run."""
    max_file_mb: float = 5

    def protects(self, path: str) -> bool:
        return within(path, self.own) or self._protected.match_file(path)

    def allows(self, path: str) -> bool:
        return self._allowed.match_file(path)

    def objection(self, file: Path, is_new: bool) -> str | None:
        if file.is_symlink():
            return "a symlink"
        if not (is_new and file.is_file()):
            return None
        if file.stat().st_size > self.max_file_mb * 1e6:
            return f"over {self.max_file_mb:g} MB"
        if _SECRET_NAME.fullmatch(file.name) and not _SAMPLE_NAME.fullmatch(file.name):
            return "it may hold secrets"
        if file.suffix not in _SOURCE_SUFFIXES and os.access(file, os.R_OK) and _PRIVATE_KEY.search(file.read_bytes()):
            return "a private key"
        return None

    @cached_property
    def _protected(self) -> GitIgnoreSpec:
        return _patterns(self.protect)

    @cached_property
    def _allowed(self) -> GitIgnoreSpec:
        return _patterns(self.allow)


def _patterns(lines: list[str]) -> GitIgnoreSpec:
    return GitIgnoreSpec.from_lines(line.removeprefix("./") for line in lines)
