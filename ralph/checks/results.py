"""What a command's run amounts to: its conclusion, and the part of its output that helps."""

import re
from collections import deque
from collections.abc import Collection
from enum import StrEnum
from pathlib import Path

from ralph import ecosystems
from ralph.checks.named_tests import NamedTests
from ralph.ecosystems.base import Check, Kind
from ralph.ecosystems.commands import role_of_line
from ralph.ecosystems.package import Role
from ralph.model import Model
from ralph.process.command_line import placed_commands
from ralph.redaction import mask_bytes
from ralph.text import fenced, last_that_fit, one_line, printable, some

EXCERPT_BYTES = 3000
TIMED_OUT = 124  # as timeout(1) has it
_TELLING = re.compile(r"error|fail|assert|panic|exception|expected|not ok|[✗✖●]|^E ", re.IGNORECASE)
_NOTHING_TO_RUN = re.compile(
    r"=* ?no tests ran|No tests? (?:files )?found|No tests executed|Error: no test specified|NO TESTS RAN"
    r"|go: warning: .* matched no packages|ERROR: file or directory not found|There are no \.py\[i\] files"
)
_NO_SUCH_SCRIPT = re.compile(r"""(?:Missing script:|error Command|No rule to make target) ["']?([\w:-]+)""")
# One member of a workspace that has nothing to run says nothing of the others.
_IN_A_WORKSPACE = re.compile(
    r"npm (?:error|ERR!) +(?:in )?workspace|ERR_PNPM_RECURSIVE_RUN_FIRST_FAIL|Tasks: +\d+ succ"
)
_NO_SUCH_PROGRAM = re.compile(
    r"(?m)(?:^|: )[‘']?([\w.+-]+)[’']?: (?:(?:command )?not found|No such file or directory)$"
)
_CANNOT_RUN = 127
_PORT_TAKEN = re.compile(r"EADDRINUSE|address (already )?in use|port .*already (in use|used|allocated)", re.IGNORECASE)
_LOW_COVERAGE = re.compile(r"(?i)coverage.*(threshold|fail.under|not reached|not met|less than|not meet)")
_ZERO_TESTS = re.compile(r"Ran 0 tests|[#ℹ] tests 0$")
_SOME_TESTS = re.compile(r"\b[1-9]\d* (?:failed|failing|passed|passing)|^(?:FAIL|not ok|Ran [1-9]|[#ℹ] tests [1-9])")
_OTHER_FOLDER = ("-C", "-f", "--prefix", "--manifest-path", "--dir")


class Conclusion(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    ABSENT = "not a check yet"


class Result(Check):
    conclusion: Conclusion
    exit_code: int
    output: str = ""
    opened_by: str = ""
    """The setting that would let it through the wall, if that was in its way."""
    service: str = ""
    """Its name, if the command is a service's."""
    left_running: list[str] = []
    tests: NamedTests = NamedTests()

    @property
    def passed(self) -> bool:
        return self.conclusion == Conclusion.PASSED

    @property
    def failed(self) -> bool:
        return self.conclusion == Conclusion.FAILED

    @property
    def may_run_tests(self) -> bool:
        is_something_else = self.kind == Kind.LINT or role_of_line(self.command) in (Role.LINT, Role.BUILD)
        return bool(self.tests) or not is_something_else

    @property
    def lacks(self) -> str:
        """The program for want of which it failed."""
        return _missing_program(self.exit_code, self.output) if self.failed else ""

    @property
    def lacks_only_coverage(self) -> bool:
        return bool(self.failed and self.tests.passed and not self.tests.failed and _LOW_COVERAGE.search(self.output))

    def failing_in(self, names: Collection[str]) -> Result:
        """As a failure of these of its tests alone."""
        failed = {name: failure for name, failure in self.tests.failed.items() if name in names}
        tests = self.tests.model_copy(update={"failed": failed})
        return self.model_copy(update={"conclusion": Conclusion.FAILED, "tests": tests})

    @property
    def found_its_port_taken(self) -> bool:
        return self.failed and bool(_PORT_TAKEN.search(self.output))

    @property
    def label(self) -> str:
        return f"`{one_line(self.command, 120)}`"

    @property
    def summary(self) -> str:
        if self.service:
            return f"the service {self.service} ({self.label}) did not start{self.wall_note}"
        if self.lacks:
            return f"{self.label} cannot run, since `{self.lacks}` is not installed"
        what = "found nothing to run" if self.conclusion == Conclusion.ABSENT else f"failed (exit {self.exit_code})"
        tests = f" in {some(self.tests.failed, 2)}" if self.failed and self.tests.failed else ""
        return f"{self.label} {what}{tests}{self.wall_note}"

    @property
    def wall_note(self) -> str:
        return f" at Ralph's wall, which {self.opened_by} in ralph.toml would open" if self.opened_by else ""

    @property
    def last_line(self) -> str:
        return one_line(self.output.rpartition("\n")[2], 120)

    @property
    def explanation(self) -> str:
        if any(failure.message for failure in self.tests.failed.values()):
            return f"{self.summary}:\n\n{self.tests.explanation}"
        return f"{self.summary}:\n\n{fenced(self.output or '(no output)')}"


class Results(Model):
    setup: list[Result] = []
    """With the start of each service."""
    checks: list[Result] = []
    """Those that ran, in order."""
    has_hooks: bool = False
    """Whether a commit would run any, once setup has run."""
    flaky: list[str] = []
    """The tests, or else the commands, that failed in an earlier round on the same commit."""

    def of(self, command: str) -> Result | None:
        return next((result for result in self.checks if result.command == command), None)

    @property
    def shared(self) -> list[Result]:
        """Without a story's own checks."""
        return [result for result in self.checks if result.kind != Kind.STORY]

    @property
    def tests(self) -> NamedTests:
        """Those of all the shared checks."""
        parts = [result.tests for result in self.shared]
        return NamedTests(
            passed=[name for part in parts for name in part.passed],
            skipped=[name for part in parts for name in part.skipped],
            failed={name: failure for part in parts for name, failure in part.failed.items()},
            files=[file for part in parts for file in part.files],
        )

    @property
    def in_order(self) -> list[Result]:
        return self.setup + self.checks

    @property
    def setup_failure(self) -> Result | None:
        """A command whose manifest no story has written yet is no failure."""
        return next((result for result in self.setup if result.failed), None)


class Excerpt:
    """The first lines that look like errors, with what follows them, and the last lines."""

    def __init__(self) -> None:
        self._early: list[tuple[int, str]] = []
        self._last: deque[tuple[int, str]] = deque(maxlen=80)
        self._count = self._context = 0
        self.ran_tests = False
        """One suite that ran outweighs another that had nothing to run."""

    def add(self, raw: bytes) -> str:
        line = printable(mask_bytes(raw)[:2000].decode(errors="replace").rstrip().rpartition("\r")[2])[:400]
        self._count += 1
        self.ran_tests = self.ran_tests or bool(_SOME_TESTS.search(line))
        self._last.append((self._count, line))
        if len(self._early) < 40:
            self._context = 4 if _TELLING.search(line) else self._context - 1
            if self._context > 0:
                self._early.append((self._count, line))
        return line

    def gist(self) -> str:
        """One line: the first that names an error, or else the last."""
        errors = (line for _, line in self._early if re.search(r"\b\w*error\b:", line, re.IGNORECASE))
        last = (line for _, line in reversed(self._last) if line.strip())
        return one_line(next(errors, "") or next(last, "no output"), 200)

    def text(self) -> str:
        last = [line for _, line in self._last]
        if self._count == len(whole := last_that_fit(last, EXCERPT_BYTES)):
            return "\n".join(whole).strip()
        end = last_that_fit(last, EXCERPT_BYTES // 2)
        early = [line for number, line in self._early if number <= self._count - len(end)]
        return "\n".join([*last_that_fit(early[::-1], EXCERPT_BYTES // 2 - 8)[::-1], "[...]", *end]).strip()


def conclude(command: str, exit_code: int, excerpt: Excerpt, folder: Path) -> Conclusion:
    output = excerpt.text()
    if ecosystems.how_to_install(_missing_program(exit_code, output)):
        return Conclusion.FAILED  # no story can bring that
    if _had_nothing_to_run(command, exit_code, output, folder) and not excerpt.ran_tests:
        return Conclusion.ABSENT
    return Conclusion.FAILED if exit_code else Conclusion.PASSED


def _missing_program(exit_code: int, output: str) -> str:
    found = _NO_SUCH_PROGRAM.search(output) if exit_code == _CANNOT_RUN else None
    return found[1] if found else ""


def _had_nothing_to_run(command: str, exit_code: int, output: str, folder: Path) -> bool:
    lines = output.splitlines()
    if exit_code == 0:
        return any(map(_ZERO_TESTS.match, lines))
    if _IN_A_WORKSPACE.search(output):
        return False
    return (
        any(map(_NOTHING_TO_RUN.match, lines))
        or any(script in command.split() for script in _NO_SUCH_SCRIPT.findall(output))
        or ("pytest" in command and exit_code == 5)
        or _lacks_manifest(command, folder)
    )


def _lacks_manifest(command: str, folder: Path) -> bool:
    where, words = next(placed_commands(command), ("", [""]))
    if any(word.startswith(_OTHER_FOLDER) for word in words):
        return False
    program = words[2] if words[1:2] == ["-m"] and words[2:] else words[0]
    return ecosystems.lacks_manifest(program, folder / where)
