"""What a commit's results mean. No I/O."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from ralph.checks.required import RequiredChecks
from ralph.checks.results import Result, Results


@dataclass(frozen=True)
class Verdict:
    results: Results
    fault: Result | None
    """Why the commit may not land."""
    passed: list[str] = field(default_factory=list)
    failing: list[str] = field(default_factory=list)
    """These let it land, but not as checked: a fresh clone of it would fail."""


def judge(results: Results, required: RequiredChecks, story_checks: Sequence[str] = ()) -> Verdict:
    """A story's own checks must pass, even where the project may fail the same command."""
    faults = (
        result
        for result in results.in_order
        if required.is_fault(result) or (result.command in story_checks and not result.passed)
    )
    if fault := next(faults, None):
        return Verdict(results, fault)
    passed = [result.command for result in results.checks if result.passed]
    return Verdict(results, None, passed, required.after(results).failing_in_a_clone)
