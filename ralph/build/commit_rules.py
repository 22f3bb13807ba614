"""Which of the agent's changes never go into a commit."""

import posixpath
import re
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from ralph.files import read_if_there, real
from ralph.git.patterns import matcher
from ralph.git.repository import within
from ralph.model import Model
from ralph.redaction import values_in
from ralph.secrets.values import is_random, secrets_in_file

_ENV_NAME = re.compile(r"\.env(\..+)?")
_KEY_STORE_SUFFIXES = (".p12", ".pfx", ".ppk", ".jks", ".keystore")  # their content is closed
_SAMPLE_NAME = re.compile(r".*\.(example|sample|template|dist|defaults|schema)")
_PRIVATE_KEY = re.compile(rb'(^|"private_key":\s*")-----BEGIN [A-Z0-9 ]*PRIVATE KEY', re.MULTILINE)
_SOURCE_SUFFIXES = (".py", ".js", ".ts", ".go", ".rs", ".rb", ".php", ".java", ".md")


class CommitRules(Model):
    own: list[str] = []
    """Ralph's own paths in the repository."""
    protect: list[str] = []
    allow: list[str] = []
    borrowed: list[str] = []
    """The user's own instructions, which git does not track."""
    max_file_mb: float = 5

    def protects(self, path: str) -> bool:
        return within(path, self.own) or self._protected(path)

    def allows(self, path: str) -> bool:
        return self._allowed(path)

    def objection(self, root: Path, path: str, is_new: bool, is_in_lfs: Callable[[str], bool]) -> str | None:
        file = root / path
        if file.is_symlink():
            return None if _stays_inside(root, path) else "a link out of the repository"
        if not (is_new and file.is_file()):
            return None
        if file.stat().st_size > self.max_file_mb * 1e6:
            return None if is_in_lfs(path) else f"over {self.max_file_mb:g} MB"
        if file.suffix in _KEY_STORE_SUFFIXES:
            return "a key store"
        if file.suffix in _SOURCE_SUFFIXES:
            return None
        data = read_if_there(file)
        if _PRIVATE_KEY.search(data):
            return "a private key"
        if _ENV_NAME.fullmatch(file.name) and not _SAMPLE_NAME.fullmatch(file.name):
            return _new_secret_in(file.name, data)
        return None

    @cached_property
    def _protected(self) -> Callable[[str], bool]:
        return matcher(self.protect)

    @cached_property
    def _allowed(self) -> Callable[[str], bool]:
        return matcher(self.allow)


def _stays_inside(root: Path, path: str) -> bool:
    """In any clone, whatever its folder is called and wherever it lies."""
    way = posixpath.normpath(posixpath.join(posixpath.dirname(path), (root / path).readlink()))
    end = real(root / path)
    is_outward = posixpath.isabs(way) or way.partition("/")[0] == ".." or not end.is_relative_to(root)
    return not is_outward and ".git" not in end.relative_to(root).parts


def _new_secret_in(name: str, data: bytes) -> str | None:
    """One that a tool has generated. What a person made up for a test is none, and a known one is sent back."""
    secrets = secrets_in_file(name, data.decode(errors="replace"))
    keys = [key for value, key in secrets.items() if is_random(value) and not values_in(value)]
    return f"{keys[0]} looks like a real secret" if keys else None
