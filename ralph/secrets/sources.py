"""Learning the secrets that can reach an agent: those in the environment, and those in the user's ignored files."""

import contextlib
import functools
import json
import os
from collections.abc import Collection, Iterable
from pathlib import Path

from ralph import files, redaction
from ralph.git.command import Git
from ralph.git.repository import Repository
from ralph.process.wall.places import mixed_settings
from ralph.secrets.values import secrets_among, secrets_in_file

MAX_FILE_BYTES = 1_000_000
_judged: set[tuple[Path, str]] = set()


def learn_secrets(repository: Repository) -> None:
    """Some files count though they are not copied, since the wall lets them be read."""
    root = repository.root
    paths = [*(root / path for path in repository.untracked.included), *root.glob(".env*"), *mixed_settings()]
    _learn(repository.git, secrets_among(os.environ.items()) | _secrets_in(paths))


def learn_files(git: Git, paths: Iterable[Path]) -> None:
    _learn(git, _secrets_in(paths))


def in_commit(git: Git, commit: str, values: Collection[str]) -> set[str]:
    """Those that it holds already, and which are therefore no secret."""
    lines = [value for value in values if "\n" not in value and "\0" not in value]
    if not lines:
        return set()
    search = ("grep", "--no-color", "--text", "-h", "--only-matching", "--fixed-strings", "-f", "-", commit, "--")
    matches = git.ask(*search, stdin="\n".join(lines)) or ""
    return {value for value in lines if value in matches}


def _secrets_in(paths: Iterable[Path]) -> dict[str, str]:
    return {value: name for path in paths for value, name in _read(path, files.signature(path)).items()}


@functools.cache
def _read(path: Path, _signature: object) -> dict[str, str]:
    """Once for each state of the file, though every checkout asks."""
    with contextlib.suppress(OSError, UnicodeError):
        if path.is_file() and path.stat().st_size <= MAX_FILE_BYTES:
            data = path.read_bytes()
            return secrets_in_file(path.name, data.decode(json.detect_encoding(data), "surrogateescape"))
    return {}


def _learn(git: Git, found: dict[str, str]) -> None:
    new = [value for value in found if (git.folder, value) not in _judged]
    public = in_commit(git, "HEAD", new)
    redaction.register({value: found[value] for value in new if value not in public})
    _judged.update((git.folder, value) for value in new)
