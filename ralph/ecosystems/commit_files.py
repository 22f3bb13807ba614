"""A commit's files, read from git, so that no checkout and no leftover has a say in detection."""

import bisect
import fnmatch
import functools
import json
import posixpath
import tomllib
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol, cast

lazy import yaml

from ralph.git.command import Git

type Table = dict[str, Any]
_EXECUTABLE, _LINK = "100755", "120000"


class CommitFiles:
    def __init__(self, git: Git, commit: str, texts: dict[str, str] | None = None) -> None:
        """`texts` holds what has been read, by object. Commits may share it."""
        self._git = git
        self._commit = commit
        self._texts = {} if texts is None else texts
        self.answers: dict[object, object] = {}

    @property
    def top(self) -> Folder:
        return Folder(self, "")

    @cached_property
    def entries(self) -> dict[str, str]:
        """Each path's mode, type and object."""
        listed = (entry.partition("\t") for entry in self._git.paths("ls-tree", "-r", "-z", self._commit))
        return {path: header for header, _, path in listed}

    @cached_property
    def names(self) -> dict[str, list[str]]:
        """Those of the files, by folder."""
        names = defaultdict(list)
        for path in self.entries:
            folder, _, name = path.rpartition("/")
            names[folder].append(name)
        return dict(names)

    def below(self, folder: str) -> list[str]:
        """The paths of all the files in it, at any depth."""
        if not folder:
            return self._sorted
        start, end = (bisect.bisect_left(self._sorted, folder + mark) for mark in "/0")  # 0 follows the slash
        return self._sorted[start:end]

    @cached_property
    def _sorted(self) -> list[str]:
        return sorted(self.entries)

    def text(self, path: str) -> str:
        """Empty if there is no such file."""
        if path not in self.entries or "\n" in path:
            return ""
        address = f"{self._commit}:{path}"
        key = address if self.entries[path].startswith(_LINK) else self.entries[path]
        if key not in self._texts:
            found = self._git.run("cat-file", "--batch", "--follow-symlinks", stdin=f"{address}\n")
            header, _, content = found.stdout.partition(b"\n")
            text = content.decode("utf-8-sig", "replace") if b" blob " in header else ""
            self._texts[key] = text.replace("\r\n", "\n")
        return self._texts[key]


@dataclass(frozen=True)
class Folder:
    files: CommitFiles
    path: str
    """From the top, which is the empty string."""

    def __contains__(self, name: str) -> bool:
        return self.join(name) in self.files.entries

    @property
    def name(self) -> str:
        return posixpath.basename(self.path)

    @property
    def parents(self) -> list[Folder]:
        """The nearest first."""
        if not self.path.strip("/"):
            return []
        parent = Folder(self.files, posixpath.dirname(self.path))
        return [parent, *parent.parents]

    def join(self, name: str) -> str:
        path = posixpath.normpath(posixpath.join(self.path, name))
        return "" if path == "." else path

    def at(self, way: str) -> Folder:
        return Folder(self.files, self.join(way))

    def way_to(self, other: Folder) -> str:
        return posixpath.relpath(f"/{other.path}", f"/{self.path}")

    def matching(self, *patterns: str) -> list[str]:
        """The names of its own files."""
        names = self.files.names.get(self.path, [])
        return [name for pattern in patterns for name in fnmatch.filter(names, pattern)]

    def walk(self) -> Iterator[Folder]:
        """It and those below it, where they hold a file."""
        folders = dict.fromkeys(path.rpartition("/")[0] for path in self.files.below(self.path))
        return (Folder(self.files, path) for path in folders)

    def paths(self) -> Iterator[str]:
        """Of all the files below it, starting from here."""
        start = f"{self.path}/" if self.path else ""
        return (path.removeprefix(start) for path in self.files.below(self.path))

    def has_folder(self, name: str) -> bool:
        return bool(self.files.below(self.join(name)))

    def script(self, name: str) -> str:
        """The command that runs one, also where git has lost its executable bit."""
        if self.files.entries[self.join(name)].startswith(_EXECUTABLE):
            return name if "/" in name else f"./{name}"
        return f"sh {name}"

    def text(self, *names: str) -> str:
        return "\n".join(filter(None, (self.files.text(self.join(name)) for name in names)))

    def json(self, name: str) -> Table | None:
        """None if it cannot be read."""
        return _parsed(json.loads, self.text(name) or "{}")

    def toml(self, name: str) -> Table | None:
        return _parsed(tomllib.loads, self.text(name))

    def yaml(self, name: str) -> Table:
        return (_parsed(_load_yaml, self.text(name)) or {}) if name in self else {}


class _InACommit(Protocol):
    @property
    def files(self) -> CommitFiles: ...


def per_commit[Subject: _InACommit, Answer](question: Callable[[Subject], Answer]) -> Callable[[Subject], Answer]:
    """Remembers each answer for as long as its commit is in use, and no longer."""

    @functools.wraps(question)
    def remembering(subject: Subject) -> Answer:
        answers = subject.files.answers
        if (question, subject) not in answers:
            answers[question, subject] = question(subject)
        return cast(Answer, answers[question, subject])

    return remembering


def is_inside(path: str, folder: str) -> bool:
    return not folder or path == folder or path.startswith(f"{folder}/")


def table(value: Any, *keys: str) -> Table:
    """What lies under the keys, if that is a table. A manifest can hold anything."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def strings(value: Any) -> list[str]:
    items = value if isinstance(value, list) else [value]
    return [item for item in items if isinstance(item, str)]


@functools.lru_cache(1024)
def _parsed(parse: Callable[[str], Any], text: str) -> Table | None:
    try:
        content = parse(text)
    except ValueError, RecursionError:
        return None
    return content if isinstance(content, dict) else None


def _load_yaml(text: str) -> Any:
    try:
        return yaml.load(text, yaml.BaseLoader)  # every value is a string, and no tag is obeyed
    except yaml.YAMLError as error:
        raise ValueError from error
