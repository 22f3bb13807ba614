"""Which of the agent's changes never go into a commit."""

import os
import posixpath
import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from ralph.workspace.repository import within
from ralph.workspace.testfiles import is_test_file, is_test_path

_SECRET_NAME = re.compile(r"\.env(\..+)?|id_(rsa|dsa|ecdsa|ed25519)|.+\.(p12|pfx|ppk|jks|keystore)")
_SAMPLE_NAME = re.compile(r".*\.(example|sample|template|dist|defaults|schema)")
_PRIVATE_KEY = re.compile(rb'(^|"private_key":\s*")-----BEGIN [A-Z0-9 ]*PRIVATE KEY', re.MULTILINE)
_INTERPRETER = re.compile(r"(ba|z|da)?sh|python[\d.]*|node|tsx|ts-node|deno|bun|ruby|perl|php|source|\.")
_WRAPPERS = ("env", "exec", "time", "command", "uv", "poetry", "npx", "run", "bundle", "timeout", "!")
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


def simple_commands(command: str) -> list[list[str]]:
    """The words of each command in a shell line."""
    lexer = shlex.shlex(command.replace("\n", ";"), posix=True, punctuation_chars=";&|()")
    lexer.whitespace_split = True
    commands: list[list[str]] = [[]]
    try:
        for word in lexer:
            if word.strip(";&|()"):
                commands[-1].append(word)
            else:
                commands.append([])
    except ValueError:
        return [command.split()]
    return [words for words in commands if words]


def scripts_named_by(command: str) -> Iterator[str]:
    """The files that a command runs, as against those that it only reads."""
    folder = ""
    for words in simple_commands(command):
        if words[0] == "cd" and words[1:]:
            folder = posixpath.join(folder, words[1])
            continue
        interpreted = False
        for number, word in enumerate(words):
            if word == "-c" and words[number + 1 :] and words[number - 1].endswith("sh"):
                yield from (posixpath.normpath(posixpath.join(folder, s)) for s in scripts_named_by(words[number + 1]))
            if word in ("-c", "-m"):
                break
            if _INTERPRETER.fullmatch(posixpath.basename(word)):
                interpreted = True
            elif not (word in _WRAPPERS or word.startswith("-") or "=" in word or word.isdigit()):
                path = posixpath.normpath(posixpath.join(folder, word))
                a_test = is_test_file(path) if path.endswith("sh") else is_test_path(path)
                if (interpreted or "/" in word) and not a_test:
                    yield path
                break


class _Patterns:
    def __init__(self, patterns: Sequence[str]) -> None:
        self._spec = None
        if patterns:
            from pathspec import GitIgnoreSpec

            self._spec = GitIgnoreSpec.from_lines(pattern.removeprefix("./") for pattern in patterns)

    def match(self, path: str) -> bool:
        return bool(self._spec and self._spec.match_file(path))
