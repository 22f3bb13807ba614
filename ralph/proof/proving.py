"""Which tests prove a story: they fail on the base's code, and pass on the story's. No I/O."""

from collections.abc import Iterator

from ralph.checks.results import Result, Results
from ralph.ecosystems.base import Kind
from ralph.text import one_line, some


def able_to_prove(story: Results) -> list[Result]:
    """Beside a runner that names its tests, a configured command that names none is most likely no suite."""
    found = [result for result in story.checks if result.tests.passed or (result.passed and result.may_run_tests)]
    if not story.tests:
        return found
    return [result for result in found if result.tests or result.kind in (Kind.TEST, Kind.STORY)]


def by_name(base: Results, story: Results, crossed: Results) -> Iterator[str]:
    """`crossed` are the results of the story's tests on the base's code."""
    known = base.tests.names
    for now in story.checks:
        before = crossed.setup_failure or crossed.of(now.command)
        if not (before and before.failed):
            continue
        ran = before.tests.names
        for name in now.tests.passed:
            # A test in a file that cannot be loaded or compiled is not reported at all.
            if name in before.tests.failed or not (name in ran or name in known):
                yield name


def by_exit_code(story: Results, crossed: Results, files: list[str]) -> Iterator[str]:
    for now in able_to_prove(story):
        before = crossed.setup_failure or crossed.of(now.command)
        if before and before.failed and not now.tests:
            yield f"`{one_line(now.command, 120)}` with {some(files, 3)}"


def mended(base: Results, story: Results) -> list[str]:
    """Where the story has left the tests alone, the base's own run is that of its tests on the old code."""
    failed = base.tests.failed
    return [name for name in story.tests.passed if name in failed]
