"""What a commit's results mean. No I/O."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from ralph.checks.required import RequiredChecks
from ralph.checks.results import Conclusion, Result, Results


@dataclass(frozen=True)
class Verdict:
    results: Results
    fault: Result | None
    """Why the commit may not land."""
    passed: list[str] = field(default_factory=list)
    failing: list[str] = field(default_factory=list)
    """These let it land, but not as checked: a fresh clone of it would fail."""


def judge(results: Results, required: RequiredChecks, base: Results, story_checks: Sequence[str] = ()) -> Verdict:
    """A story's own checks must pass, even where the project may fail the same command."""
    for result in results.in_order:
        if required.is_fault(result) or (result.command in story_checks and not result.passed):
            return Verdict(results, result)
        if result.command in story_checks and result.tests and not result.tests.passed:
            return Verdict(results, result.model_copy(update={"conclusion": Conclusion.ABSENT}))
        if regression := _regression(result, base.of(result.command)):
            return Verdict(results, regression)
    passed = [result.command for result in results.checks if result.passed]
    return Verdict(results, None, passed, required.after(results).failing_in_a_clone)


def _regression(result: Result, was: Result | None) -> Result | None:
    """Only the tests that failed on the base are excused, whether the check may fail or hides that it does."""
    if not (was and was.tests):
        return None
    if not result.tests:
        return result if result.failed and was.tests.passed else None
    failed = result.tests.failed.keys()
    passed = set(was.tests.passed)
    # Mending one failure can let tests run that it had kept from running.
    may_have_uncovered = passed <= result.tests.names and not was.tests.failed.keys() <= failed
    new = failed & passed if result.passed or may_have_uncovered else failed - was.tests.failed.keys()
    return result.failing_in(new) if new else None
