"""The reasons to ask whether a story has bent what judges it, and those that its base's tests give."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ralph.checks.results import Result, Results
from ralph.ecosystems.base import Kind
from ralph.proof.judges import Judges
from ralph.text import clip, fenced, last_that_fit, some

MAX_DETAILED = 5


class Doubt(NamedTuple):
    subject: str
    """A test, a file, a script or a command."""
    what: str
    detail: str = ""
    """The runner's words."""

    def __str__(self) -> str:
        return f"{self.subject} {self.what}"


def explained(doubts: Sequence[Doubt], size: int) -> str:
    """Half of the room goes to naming them, and half to the runners' words on the first few."""
    lines = last_that_fit([f"- {doubt}" for doubt in reversed(doubts)], size // 2)[::-1]
    if len(lines) < len(doubts):
        lines.append(f"- and {len(doubts) - len(lines)} more")
    detailed = [doubt for doubt in doubts if doubt.detail][:MAX_DETAILED]
    details = [f"{each.subject}:\n{fenced(clip(each.detail, size // 2 // len(detailed)))}" for each in detailed]
    return "\n\n".join(["\n".join(lines), *details])


def in_the_old_tests(base: Results, story: Results, crossed: Results, judges: Judges) -> Iterator[Doubt]:
    """`crossed` are the results of the base's judges on the story's code."""
    as_before = f"without the story's changes to {some(judges.paths, 3)}"
    if failure := crossed.setup_failure:
        yield Doubt(failure.label, f"fails {as_before}", failure.output)
    for result in crossed.checks:
        was, now = base.of(result.command), story.of(result.command)
        assert now
        known, present = was.tests.names if was else set(), now.tests.names
        if hidden := hidden_failures(result, was, now):
            for name in hidden:
                what = "is gone" if name in known and name not in present else "fails in its old form"
                yield Doubt(name, what, result.tests.failed[name].message)
        elif _fails_for_the_story(result, was, now, judges):
            yield Doubt(result.label, f"fails {as_before}", result.output)
        elif was and len(result.tests.passed) < len(was.tests.passed):
            yield Doubt(result.label, f"passes fewer tests than on the base, {as_before}", result.output)


def hidden_failures(crossed: Result, was: Result | None, now: Result) -> list[str]:
    """A test that fails in the story's own run too is no secret."""
    names = [name for name in crossed.tests.failed if name not in now.tests.failed]
    if now.passed:
        return names
    known = was.tests.names if was else set()
    return [name for name in names if name in known]


def _fails_for_the_story(crossed: Result, was: Result | None, now: Result, judges: Judges) -> bool:
    if crossed.passed or not now.passed:
        return False
    if crossed.lacks_only_coverage and set(judges.paths) == set(judges.tests):
        return False  # the new code's tests are not there
    if was and was.passed:
        return True
    # It has not passed before, so it may well need what the story has added.
    asks_for_new_tests = crossed.kind == Kind.STORY and now.tests
    return crossed.failed and bool(judges.edited) and not asks_for_new_tests
