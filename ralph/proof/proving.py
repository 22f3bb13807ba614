"""Which tests prove a story: they fail on the base's code, and pass on the story's. No I/O."""

import posixpath
from collections.abc import Iterator

from ralph.checks.results import Result, Results
from ralph.ecosystems.base import Kind
from ralph.ecosystems.commands import role_of_line
from ralph.ecosystems.package import Role
from ralph.proof.judges import MANIFESTS, Judges
from ralph.text import some


def able_to_prove(story: Results, judges: Judges) -> list[Result]:
    return [result for result in story.checks if result.tests.passed or _is_a_nameless_suite(result, story, judges)]


def proving(base: Results, story: Results, crossed: Results, judges: Judges) -> Iterator[str]:
    """`crossed` are the results of the story's tests on the base's code."""
    known = base.tests.names
    for now in able_to_prove(story, judges):
        before = crossed.setup_failure or crossed.of(now.command)
        if not before:
            continue
        ran = before.tests.names
        absent = [name for name in now.tests.passed if name not in ran]
        found = [name for name in now.tests.passed if name in before.tests.failed]
        cannot_load = _cannot_load(before, now, judges)
        if cannot_load or _adds_code_with_tests(judges):
            found += [name for name in absent if name not in known]
        yield from found
        if not found and cannot_load and (absent or not now.tests):
            yield f"{now.label} with {some(judges.tests, 3)}"


def mended(base: Results, story: Results) -> list[str]:
    """Where the story has left the tests alone, the base's own run is that of its tests on the old code."""
    failed = base.tests.failed
    return [name for name in story.tests.passed if name in failed]


def _is_a_nameless_suite(result: Result, story: Results, judges: Judges) -> bool:
    if not (result.passed and result.may_run_tests):
        return False
    if result.kind == Kind.TEST or role_of_line(result.command) == Role.TEST:
        return True
    names_a_test = any(part in result.command for path in judges.tests for part in path.split("/"))
    return names_a_test or not (result.kind == Kind.STORY or story.tests)


def _cannot_load(before: Result, now: Result, judges: Judges) -> bool:
    """Whether the run failed for the story's tests, though perhaps by no test's name."""
    if before.kind == Kind.SETUP:  # their package does not exist yet
        return any(MANIFESTS.match(path) and path not in judges.base.entries for path in judges.dependencies)
    if not now.tests:
        return before.failed
    if failures := [failure for name, failure in before.tests.failed.items() if name not in now.tests.failed]:
        return not all(failure.selector for failure in failures)
    return before.failed and any(posixpath.basename(path) in before.output for path in judges.tests)


def _adds_code_with_tests(judges: Judges) -> bool:
    """The base never compiles a new file, so the tests inside it cannot even fail there."""
    return any(path in judges.tests and path not in judges.base.entries for path in judges.parts)
