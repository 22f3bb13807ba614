"""One module for each language, behind the protocol in base.py, and the questions that span them all."""

import contextlib
import os
import shutil
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from ralph.ecosystems.dart import Dart
from ralph.ecosystems.deno import Deno
from ralph.ecosystems.dotnet import Dotnet
from ralph.ecosystems.elixir import Elixir
from ralph.ecosystems.go import Go
from ralph.ecosystems.jvm import Jvm
from ralph.ecosystems.node import Node
from ralph.ecosystems.php import Php
from ralph.ecosystems.python import Python
from ralph.ecosystems.ruby import Ruby
from ralph.ecosystems.rust import Rust
from ralph.ecosystems.swift import Swift
from ralph.ecosystems.task_runners import TASK_RUNNERS
from ralph.files import is_real_folder

LANGUAGES = (Php(), Ruby(), Node(), Deno(), Python(), Rust(), Go(), Jvm(), Dotnet(), Swift(), Dart(), Elixir())
ECOSYSTEMS = (*LANGUAGES, *TASK_RUNNERS)
BY_NAME = {ecosystem.name: ecosystem for ecosystem in ECOSYSTEMS}
_CACHES: Mapping[str, Sequence[str]] = {"*cache*": ("CACHEDIR.TAG",)}


def how_to_install(program: str) -> str | None:
    """None unless it is a tool that the machine must have, as against one that setup brings."""
    return next((each.tools[program] for each in ECOSYSTEMS if program in each.tools), None)


def package_caches(root: Path) -> list[Path]:
    """Only a folder that exists can be opened for writing, so those of the tools in use are made."""
    folders = ["~/.cache", "$XDG_CACHE_HOME", *(["~/Library/Caches"] if sys.platform == "darwin" else [])]
    known = [*folders]
    for ecosystem in ECOSYSTEMS:
        known += ecosystem.cache_files
        for program, entries in ecosystem.caches.items():
            known += entries
            if shutil.which(program) or (root / program).exists():
                folders += entries
    for folder in _expanded(folders):
        with contextlib.suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
    return list(filter(Path.exists, _expanded(known)))


def credentials() -> list[Path]:
    return [path for ecosystem in ECOSYSTEMS for path in ecosystem.credentials()]


def lacks_manifest(program: str, folder: Path) -> bool:
    owners = (ecosystem for ecosystem in ECOSYSTEMS if program in ecosystem.programs)
    return any(not _holds(folder, [*owner.manifests, *owner.sources]) for owner in owners)


def has_manifest(folder: Path) -> bool:
    return any(_holds(folder, language.manifests) for language in LANGUAGES)


def is_installed(folder: Path) -> bool:
    """Whether a tool has filled it with dependencies or a cache. Its name alone does not show that."""
    if not is_real_folder(folder):
        return False
    return _holds(folder, _markers(folder.name))


def is_output(path: Path) -> bool:
    """Whether it is where a build would write."""
    return any(path.name in ecosystem.outputs and _holds(path.parent, ecosystem.manifests) for ecosystem in ECOSYSTEMS)


def is_written_by_tools(path: Path) -> bool:
    """Whether an installer or a build would write there, whatever it is now."""
    return is_output(path) or bool(_markers(path.name))


def _expanded(entries: Iterable[str]) -> Iterator[Path]:
    """Without those whose variable is not set."""
    for entry in entries:
        start, _, rest = entry.partition("/")
        base = Path.home() if start == "~" else Path(os.environ.get(start[1:], ""))
        if base.is_absolute():
            yield base / rest


def _markers(name: str) -> list[str]:
    known = [_CACHES, *(ecosystem.installed for ecosystem in ECOSYSTEMS)]
    return [
        marker
        for table in known
        for pattern, markers in table.items()
        if fnmatchcase(name, pattern)
        for marker in markers
    ]


def _holds(folder: Path, patterns: Sequence[str]) -> bool:
    return any(any(folder.glob(pattern)) for pattern in patterns)
