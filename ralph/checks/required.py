"""Which checks a project's commits must pass, and how each stands on the branch. No I/O.

The journal keeps this. A check that has passed stays required until a person changes the `checks` setting.
"""

from collections.abc import Iterable, Sequence
from typing import Self

from ralph.checks.results import Result, Results
from ralph.ecosystems.base import Check, Kind
from ralph.model import Model
from ralph.process.command_line import placed_commands


class RequiredChecks(Model):
    configured: list[str] | None = None
    """The `checks` setting. Without it, checks are detected."""
    proposed: list[str] = []
    checks: list[Check] = []
    passed: list[str] = []
    """Have passed on the branch at some time."""
    failing: list[str] = []
    """Failed before any story touched them, so that their failure is no story's fault."""
    missing: list[str] = []
    """Exit with an error because there is nothing to run yet."""
    missing_setup: list[str] = []
    """Setup commands that do so."""

    def for_new_run(self, configured: list[str] | None, proposed: Sequence[str]) -> Self:
        """What is remembered, with nothing yet known about the tip."""
        if configured is not None:
            proposed = []
        named = [Check(command=command, kind=Kind.CONFIGURED) for command in configured or ()]
        named += [Check(command=command, kind=Kind.PROPOSED) for command in proposed]
        passed = self.passed
        if configured != self.configured:
            passed = [check.command for check in named if check.command in passed]
        remembered = [check for check in self.checks if check.command in passed]
        return type(self)(
            configured=configured, proposed=list(proposed), checks=_unique(named + remembered), passed=passed
        )

    def including(self, detected: Iterable[Check]) -> list[Check]:
        """Those detected keep their own order, since a test may need a build that is newer than itself."""
        detected = list(detected)
        places = {check.command: place for place, check in enumerate(detected)}
        return sorted(_unique([*self.checks, *detected]), key=lambda check: places.get(check.command, -1))

    def after(self, results: Results) -> Self:
        """With what a commit that is now the branch's tip has shown."""
        shared = results.shared
        passed = [*self.passed, *(result.command for result in shared if result.passed)]
        not_passed = [result for result in shared if not result.passed]
        failing = [result.command for result in not_passed if self._counts_as_failing(result)]
        news = {
            "checks": self.including(Check(command=result.command, kind=result.kind) for result in shared),
            "passed": list(dict.fromkeys(passed)),
            "failing": failing,
            "missing": [result.command for result in not_passed if result.exit_code and not result.failed],
            "missing_setup": [result.command for result in results.setup if result.exit_code],
        }
        return self.model_copy(update=news)

    def is_fault(self, result: Result) -> bool:
        """Whether this result keeps a commit off the branch."""
        if result.kind == Kind.SETUP:
            return result.failed or (result.exit_code != 0 and result.command not in self.missing_setup)
        if result.command in self.failing:
            was_taken_away = not result.failed and result.exit_code != 0 and result.command not in self.missing
            return was_taken_away and result.kind != Kind.LINT
        if result.command in self.passed:
            return not result.passed
        exited_cleanly = (
            any(check.command == result.command for check in self.checks) and result.command not in self.missing
        )
        return result.exit_code != 0 if exited_cleanly else result.failed

    @property
    def enforced(self) -> list[str]:
        return [command for command in self.passed if command not in self.failing]

    @property
    def stopping(self) -> list[str]:
        """The failing checks with which no run starts, unless it is allowed to."""
        serious = (Kind.CONFIGURED, Kind.TEST)
        commands = [check.command for check in self.checks if check.kind in serious or check.command in self.passed]
        return [command for command in self.failing if command in commands]

    @property
    def blocking(self) -> list[str]:
        """While any of these fails, no run is complete."""
        serious = [*(self.configured or ()), *self.proposed, *self.stopping]
        checks = [command for command in dict.fromkeys(self.failing + self.missing) if command in serious]
        return self.missing_setup + checks

    @property
    def failing_in_a_clone(self) -> list[str]:
        """While there are any, no story counts as checked. One package's want of tests is no other's concern."""
        tests = [check.command for check in self.checks if check.kind == Kind.TEST]
        tests = [command for command in tests if not any(folder for folder, _ in placed_commands(command))]
        return list(dict.fromkeys(self.blocking + [command for command in self.missing if command in tests]))

    @property
    def failing_linters(self) -> list[str]:
        """Detected ones that have never passed. They hold nothing up."""
        blocking = self.blocking
        return [command for command in self.failing if command not in blocking]

    def _counts_as_failing(self, result: Result) -> bool:
        """Taking away what a check runs does not make it stop failing."""
        return result.failed or result.command in self.passed or result.command in self.failing


def _unique(checks: Iterable[Check]) -> list[Check]:
    """A command keeps its first place, and takes its last kind unless it is configured."""
    by_command: dict[str, Check] = {}
    for check in checks:
        known = by_command.get(check.command)
        if not known or known.kind != Kind.CONFIGURED:
            by_command[check.command] = check
    return list(by_command.values())
