"""The protocol for learning what each test did, with no change to the user's files, and JUnit XML, which most share."""

import os
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

lazy from junitparser import JUnitXml, JUnitXmlError, TestCase

from ralph.ecosystems.commands import bare
from ralph.ecosystems.places import Places
from ralph.files import real
from ralph.process.command_line import placed_commands

MAX_REPORT_BYTES = 100_000_000
MAX_MESSAGE_LINES = 40


class Status(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    SKIPPED = "skipped"


@dataclass(slots=True)
class Case:
    name: str
    status: Status
    selector: str = ""
    """What its runner's filter calls it. Empty where it cannot run alone, as a file that does not compile."""
    message: list[str] = field(default_factory=list)
    file: str = ""
    """The end of its path, where that is known and holds nothing but tests."""

    def tell(self, line: str) -> None:
        if len(self.message) < MAX_MESSAGE_LINES:
            self.message.append(line)


@dataclass
class CheckRun:
    """One run of a check. Reporters may add to its command and its variables."""

    command: str
    env: dict[str, str]
    places: Places
    reports: Path
    """An empty folder."""
    only: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """By runner, the selectors of the tests to run, where that is not all."""
    keeps_going: bool = False
    """Whether a test file that cannot be loaded should let the others run."""

    def add_to(self, variable: str, words: str) -> None:
        self.env[variable] = f"{self.env.get(variable, '')} {words}".strip()

    def texts(self, *names: str) -> list[tuple[Path, str]]:
        """The command, and the files of these names at the top or in a package, each with its folder."""
        found = [(path.parent, os.fsdecode(read_report(path))) for path in self.places.find(*names)]
        return [(self.places.worktree, self.command), *found]

    def last_words(self) -> list[str]:
        """Those of the command to which anything that is appended goes."""
        commands = [bare(words) for _, words in placed_commands(self.command)]
        is_open = commands and commands[-1] and self.command.rstrip().endswith(commands[-1][-1])
        return commands[-1] if is_open else []

    def append(self, words: Iterable[str]) -> None:
        self.command = f"{self.command.rstrip()} {shlex.join(words)}"


class Reporter:
    """Serves one run of a check, which may turn out not to use its runner at all."""

    runner = ""
    settings: Sequence[str] = ()
    """The files in which a project may ask the runner for a JUnit report of its own."""

    def __init__(self, run: CheckRun) -> None:
        self.run = run
        self.only = run.only.get(self.runner, ())
        self.heard: list[Case] = []

    def prepare(self) -> None:
        """Asks the runner for a report, and for `only` those tests if there are any."""

    def read(self, line: str) -> None:
        """For a runner whose output is its report."""

    def cases(self) -> Iterable[Case]:
        return self.heard


def read_report(path: Path) -> bytes:
    """No link is followed, since this reads from outside the wall."""
    is_plain = real(path) == path and path.is_file() and os.access(path, os.R_OK)
    return path.read_bytes() if is_plain and path.stat().st_size <= MAX_REPORT_BYTES else b""


def junit_cases(paths: Iterable[Path]) -> Iterator[Case]:
    """Each is named `CLASS::TEST`. A file that is cut short, or is no report, has none."""
    for data in filter(None, map(read_report, sorted(paths))):
        try:
            report = JUnitXml.fromstring(data)
            tests = [test for suite in report for test in suite]
        except SyntaxError, ValueError, LookupError, RecursionError, JUnitXmlError:
            continue
        yield from map(_as_case, tests)


def _as_case(test: TestCase) -> Case:
    name = "::".join(filter(None, (test.classname, test.name)))
    case = Case(name, Status.PASSED, selector=name if test.classname else "")
    for result in test.result:
        case.status = Status.FAILED if test.is_failure or test.is_error else Status.SKIPPED
        said = (result.message or "").splitlines()
        case.message += said + [line for line in (result.text or "").splitlines() if line not in said]
    return case
