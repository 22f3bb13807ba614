"""Learning the secrets that can reach an agent: those in the environment, and those in the user's ignored files."""

import contextlib
import json
import os
from collections.abc import Collection, Iterable
from pathlib import Path

from ralph import redaction
from ralph.git.command import Git
from ralph.git.repository import Repository
from ralph.secrets.values import secrets_among, secrets_in_file

MAX_FILE_BYTES = 1_000_000
_judged: set[tuple[Path, str]] = set()


def learn_secrets(repository: Repository) -> None:
    """The checkout's own .env files count whether or not they are copied, since the wall lets them be read."""
    root = repository.root
    _learn(repository.git, secrets_among(os.environ.items()))
    learn_files(repository.git, [*(root / path for path in repository.included), *root.glob(".env*")])


def learn_files(git: Git, paths: Iterable[Path]) -> None:
    found: dict[str, str] = {}
    for path in paths:
        with contextlib.suppress(OSError, UnicodeError):
            if path.is_file() and path.stat().st_size <= MAX_FILE_BYTES:
                data = path.read_bytes()
                found |= secrets_in_file(path.name, data.decode(json.detect_encoding(data), "surrogateescape"))
    _learn(git, found)


def in_commit(git: Git, commit: str, values: Collection[str]) -> set[str]:
    """Those that it holds already, and which are therefore no secret."""
    lines = [value for value in values if "\n" not in value and "\0" not in value]
    if not lines:
        return set()
    search = ("grep", "--no-color", "--text", "-h", "--only-matching", "--fixed-strings", "-f", "-", commit, "--")
    matches = git.ask(*search, stdin="\n".join(lines)) or ""
    return {value for value in lines if value in matches}


def _learn(git: Git, found: dict[str, str]) -> None:
    new = [value for value in found if (git.folder, value) not in _judged]
    public = in_commit(git, "HEAD", new)
    redaction.register({value: found[value] for value in new if value not in public})
    _judged.update((git.folder, value) for value in new)
