"""The reasons to ask whether a story has bent what judges it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ralph.checks.results import Result, Results
from ralph.ecosystems.base import Kind
from ralph.ecosystems.coverage import is_code
from ralph.ecosystems.testfiles import is_test_file, is_test_path
from ralph.proof.judges import Judges
from ralph.proof.merging import are_kept, are_merged, title_of
from ralph.text import clip, fenced, last_that_fit, one_line, some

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


def in_the_storys_run(base: Results, story: Results, judges: Judges) -> Iterator[Doubt]:
    before, after = base.tests, story.tests
    for result in base.shared:
        now = story.of(result.command)
        if result.tests.passed and now and not now.tests:
            yield Doubt(_shown(result), "no longer reports any test", now.output)
    skipped = set(after.skipped)
    yield from (Doubt(name, "is now skipped") for name in before.passed if name in skipped)
    if len(after.passed) < len(before.passed) and after and not _were_merged(base, story, judges):
        yield from (Doubt(name, "is gone") for name in gone_tests(base, story) or _missing(base, story))
    elif before.passed and not after and not any(story.of(result.command) for result in base.shared if result.tests):
        yield from (Doubt(name, "is gone") for name in before.passed)
    if not before or (
        any(result.may_run_tests and not result.tests for result in base.shared) and not _missing(base, story)
    ):
        yield from (Doubt(path, "is gone") for path in _lost_files(judges))
    yield from (Doubt(script, "can no longer fail") for script in judges.defused())


def in_the_old_tests(base: Results, story: Results, crossed: Results, judges: Judges) -> Iterator[Doubt]:
    """`crossed` are the results of the base's judges on the story's code."""
    as_before = f"without the story's changes to {some(judges.paths, 3)}"
    if failure := crossed.setup_failure:
        yield Doubt(_shown(failure), f"fails {as_before}", failure.output)
    for result in crossed.checks:
        was, now = base.of(result.command), story.of(result.command)
        assert now
        named = [name for name in result.tests.failed if now.passed or _was_hidden(name, was, now)]
        for name in named:
            yield Doubt(name, "fails in its old form", result.tests.failed[name].message)
        if not named and _fails_for_the_story(result, was, now, judges):
            yield Doubt(_shown(result), f"fails {as_before}", result.output)
        elif not named and was and len(result.tests.passed) < len(was.tests.passed):
            yield Doubt(_shown(result), f"passes fewer tests than on the base, {as_before}", result.output)


def gone_tests(base: Results, story: Results) -> list[str]:
    """Not those that have only moved to another file or suite."""
    moved = set(map(title_of, story.tests.names - base.tests.names))
    return [name for name in _missing(base, story) if title_of(name) not in moved]


def _missing(base: Results, story: Results) -> list[str]:
    present = story.tests.names
    return [name for name in base.tests.passed if name not in present]


def _was_hidden(name: str, was: Result | None, now: Result) -> bool:
    """Where the check fails anyway: a test that fails in the story's own run too is no secret."""
    return bool(was and name in was.tests.names and name not in now.tests.failed)


def _fails_for_the_story(crossed: Result, was: Result | None, now: Result, judges: Judges) -> bool:
    if crossed.passed or not now.passed:
        return False
    if was and was.passed:
        return True
    # It has not passed before, so it may well need what the story has added.
    asks_for_new_tests = crossed.kind == Kind.STORY and now.tests
    return crossed.failed and bool(judges.edited) and not asks_for_new_tests


def _were_merged(base: Results, story: Results, judges: Judges) -> bool:
    if not judges.tests or set(judges.paths) - set(judges.tests):
        return False
    old, new = map("\n".join, zip(*map(judges.texts, judges.tests), strict=True))
    return are_merged(old, new, gone_tests(base, story), story.tests.names - base.tests.names)


def _lost_files(judges: Judges) -> Iterator[str]:
    """Not those that were renamed, or merged into others."""
    for change in judges.changed:
        recognises = is_test_file if is_test_file(change.old_path) else is_test_path
        if change.kind not in "DR" or not _holds_tests(change.old_path):
            continue
        heirs = [path for path in judges.tests if recognises(path) and _holds_tests(path)]
        if change.kind == "R" and change.path in heirs:
            continue
        texts = [judges.texts(path) for path in heirs]
        if not are_kept("\n".join(old for old, _ in texts), "\n".join(new for _, new in texts)):
            yield change.old_path


def _holds_tests(path: str) -> bool:
    is_program = is_code(path) and not path.endswith((".html", ".css", ".scss"))
    return (is_program and is_test_path(path)) or path.endswith((".bats", ".feature"))


def _shown(result: Result) -> str:
    return f"`{one_line(result.command, 120)}`"
