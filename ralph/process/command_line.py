"""Reading a check's shell line, well enough to know what it runs and where."""

import posixpath
import shlex
from collections.abc import Iterator


def placed_commands(line: str, folder: str = "") -> Iterator[tuple[str, list[str]]]:
    """Each simple command's words, with the folder that it runs in."""
    for words in _split(line):
        if words[0] == "cd" and words[1:]:
            folder = posixpath.join(folder, words[1])
        elif words[0].endswith("sh") and words[1:2] == ["-c"] and words[2:]:
            yield from placed_commands(words[2], folder)
        else:
            yield folder, words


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
