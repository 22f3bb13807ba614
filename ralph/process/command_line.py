"""Reading a check's shell line, well enough to know what it runs and where."""

import posixpath
import re
import shlex
from collections.abc import Iterator

from ralph.ecosystems.testfiles import is_test_file, is_test_path

_INTERPRETER = re.compile(r"(ba|z|da)?sh|python[\d.]*|node|tsx|ts-node|deno|bun|ruby|perl|php|source|\.")
_WRAPPERS = ("env", "exec", "time", "command", "uv", "poetry", "npx", "run", "bundle", "timeout", "!")


def placed_commands(line: str, folder: str = "") -> Iterator[tuple[str, list[str]]]:
    """Each simple command's words, with the folder that it runs in."""
    for words in _split(line):
        if words[0] == "cd" and words[1:]:
            folder = posixpath.join(folder, words[1])
        elif words[0].endswith("sh") and words[1:2] == ["-c"] and words[2:]:
            yield from placed_commands(words[2], folder)
        else:
            yield folder, words


def scripts_named_by(line: str) -> Iterator[str]:
    """The files that it runs, as against those that it only reads."""
    for folder, words in placed_commands(line):
        interpreted = False
        for word in words:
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


def _split(line: str) -> list[list[str]]:
    lexer = shlex.shlex(line.replace("\n", ";"), posix=True, punctuation_chars=";&|()")
    lexer.whitespace_split = True
    commands: list[list[str]] = [[]]
    try:
        for word in lexer:
            if word.strip(";&|()"):
                commands[-1].append(word)
            else:
                commands.append([])
    except ValueError:
        commands = [line.split()]
    return [words for words in commands if words]
