"""What a command's run amounts to: its verdict, and the part of its output that helps."""

import re
from collections import deque
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from ralph.process.command_line import placed_commands
from ralph.text import last_that_fit, printable

EXCERPT_BYTES = 3000
_TELLING = re.compile(r"error|fail|assert|panic|exception|expected|not ok|[✗✖●]|^E ", re.IGNORECASE)
_NOTHING_TO_RUN = re.compile(
    r"=* ?no tests ran|No tests? (?:files )?found|No tests executed|Error: no test specified|NO TESTS RAN"
    r"|go: warning: .* matched no packages|ERROR: file or directory not found|There are no \.py\[i\] files"
)
_NO_SUCH_SCRIPT = re.compile(r"""(?:Missing script:|error Command|No rule to make target) ["']?([\w:-]+)""")
_ZERO_TESTS = re.compile(r"Ran 0 tests|[#ℹ] tests 0$")
_SOME_TESTS = re.compile(r"\b[1-9]\d* (?:failed|failing|passed|passing)|^(?:FAIL|not ok|Ran [1-9]|[#ℹ] tests [1-9])")
_MANIFESTS = {
    **dict.fromkeys(("npm", "npx", "pnpm", "yarn", "bun"), ("package.json",)),
    **dict.fromkeys(("pytest", "ruff", "mypy", "uv", "poetry"), ("pyproject.toml", "*.py", "*/*.py", "*/*/*.py")),
    "composer": ("composer.json",),
    "cargo": ("Cargo.toml",),
    "go": ("go.mod", "go.work"),
    "make": ("Makefile", "makefile", "GNUmakefile"),
}


class Verdict(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    ABSENT = "not a check yet"


@dataclass(frozen=True)
class Result:
    command: str
    verdict: Verdict
    exit_code: int
    output: str


class Excerpt:
    """The first lines that look like errors, with what follows them, and the last lines."""

    def __init__(self) -> None:
        self._early: list[tuple[int, str]] = []
        self._last: deque[tuple[int, str]] = deque(maxlen=80)
        self._count = self._context = 0
        self.ran_tests = False
        """One suite that ran outweighs another that had nothing to run."""

    def add(self, raw: bytes) -> str:
        line = printable(raw[:2000].decode(errors="replace").rstrip().rpartition("\r")[2])[:400]
        self._count += 1
        self.ran_tests = self.ran_tests or bool(_SOME_TESTS.search(line))
        self._last.append((self._count, line))
        if len(self._early) < 40:
            self._context = 4 if _TELLING.search(line) else self._context - 1
            if self._context > 0:
                self._early.append((self._count, line))
        return line

    def text(self) -> str:
        last = [line for _, line in self._last]
        if self._count == len(whole := last_that_fit(last, EXCERPT_BYTES)):
            return "\n".join(whole).strip()
        end = last_that_fit(last, EXCERPT_BYTES // 2)
        early = [line for number, line in self._early if number <= self._count - len(end)]
        return "\n".join([*last_that_fit(early[::-1], EXCERPT_BYTES // 2 - 8)[::-1], "[...]", *end]).strip()


def judge(command: str, exit_code: int, excerpt: Excerpt, folder: Path) -> Result:
    output = excerpt.text()
    nothing = any(map(_ZERO_TESTS.match, output.splitlines()))
    if exit_code:
        nothing = nothing or any(map(_NOTHING_TO_RUN.match, output.splitlines())) or _lacks_manifest(command, folder)
        nothing = nothing or not set(_NO_SUCH_SCRIPT.findall(output)).isdisjoint(command.split())
        nothing = nothing or ("pytest" in command and exit_code == 5)
    if nothing and not excerpt.ran_tests:
        return Result(command, Verdict.ABSENT, exit_code, output)
    return Result(command, Verdict.FAILED if exit_code else Verdict.PASSED, exit_code, output)


def _lacks_manifest(command: str, folder: Path) -> bool:
    where, words = next(placed_commands(command), ("", [""]))
    program = words[2] if words[1:2] == ["-m"] and words[2:] else words[0]
    elsewhere = any(word.startswith(("-C", "-f", "--prefix", "--manifest-path", "--dir")) for word in words)
    patterns = _MANIFESTS.get(program, ())
    return bool(patterns) and not elsewhere and not any(any((folder / where).glob(name)) for name in patterns)
