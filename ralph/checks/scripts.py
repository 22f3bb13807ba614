"""The scripts that a shell line runs."""

import posixpath
import re
from collections.abc import Iterator

from ralph.ecosystems.testfiles import is_test_file, is_test_path
from ralph.process.command_line import placed_commands

_INTERPRETER = re.compile(r"(ba|z|da)?sh|python[\d.]*|node|tsx|ts-node|deno|bun|ruby|perl|php|source|\.")
_WRAPPERS = ("env", "exec", "time", "command", "uv", "poetry", "npx", "run", "bundle", "timeout", "!")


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
