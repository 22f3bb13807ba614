"""The doubts that need no further run: what judged the base, and no longer judges the story."""

import re
from collections.abc import Iterator

from ralph.checks.named_tests import NamedTests
from ralph.checks.results import Results
from ralph.ecosystems.commands import is_idle_script, swallows_failure, without_comments
from ralph.ecosystems.coverage import is_code
from ralph.ecosystems.testfiles import is_test_file, is_test_path
from ralph.proof.doubts import Doubt
from ralph.proof.judges import Judges
from ralph.proof.merging import are_kept, are_merged, title_of


def losses(base: Results, story: Results, judges: Judges) -> list[Doubt]:
    before, after = base.tests, story.tests
    missing = _missing(before, after)
    doubts = [*_by_check(base, story, judges)]
    is_silent = bool(doubts) and not after
    if len(after.passed) < len(before.passed) and not (is_silent or _were_merged(before, after, judges)):
        doubts += [Doubt(name, "is gone") for name in gone_tests(before, after) or missing]
    has_a_nameless_suite = any(result.may_run_tests and not result.tests for result in base.shared)
    if not before or (has_a_nameless_suite and not missing):
        doubts += [Doubt(path, "is gone") for path in _lost_files(judges)]
    return doubts + [Doubt(script, "can no longer fail") for script in _defused(judges)]


def gone_tests(before: NamedTests, after: NamedTests) -> list[str]:
    """Not those that have only moved to another file or suite."""
    moved = set(map(title_of, after.names - before.names))
    return [name for name in _missing(before, after) if title_of(name) not in moved]


def _by_check(base: Results, story: Results, judges: Judges) -> Iterator[Doubt]:
    for was in base.shared:
        if not (now := story.of(was.command)):
            continue
        if was.tests.passed and not now.tests:
            yield Doubt(was.label, "no longer reports any test", now.output)
        skipped = set(now.tests.skipped)
        yield from (Doubt(name, "is now skipped") for name in was.tests.passed if name in skipped)
        if was.tests and judges.tests:  # the verdict cannot tell these from tests that a mended one had hidden
            known = was.tests.names
            new = (name for name in now.tests.failed if name not in known)
            yield from (Doubt(name, "is new, and fails", now.tests.failed[name].message) for name in new)


def _missing(before: NamedTests, after: NamedTests) -> list[str]:
    present = after.names
    return [name for name in before.passed if name not in present]


def _were_merged(before: NamedTests, after: NamedTests, judges: Judges) -> bool:
    if not judges.tests or set(judges.paths) - set(judges.tests):
        return False
    return are_merged(*_joined(judges, judges.tests), gone_tests(before, after), after.names - before.names)


def _lost_files(judges: Judges) -> Iterator[str]:
    """Not those that were renamed, or merged into others."""
    for recognises in (is_test_file, lambda path: not is_test_file(path)):
        heirs = {path for path in judges.tests if _holds_tests(path) and (recognises(path) or is_test_file(path))}
        left = [each for each in judges.changed if each.old_path in heirs and recognises(each.old_path)]
        gone = [each.old_path for each in left if each.kind == "D" or each.path not in heirs]
        if gone and not are_kept(*_joined(judges, sorted(heirs))):
            yield from gone


def _holds_tests(path: str) -> bool:
    is_program = is_code(path) and not path.endswith((".html", ".css", ".scss"))
    return (is_program and is_test_path(path)) or path.endswith((".bats", ".feature"))


def _joined(judges: Judges, paths: list[str]) -> tuple[str, str]:
    """The base's texts, and the story's."""
    texts = list(map(judges.texts, paths))
    return "\n".join(old for old, _ in texts), "\n".join(new for _, new in texts)


def _defused(judges: Judges) -> Iterator[str]:
    """On sound code no run shows that a script cannot fail, and the next story would go free."""
    before, after = judges.reaches
    for (folder, name), script in after.scripts.items():
        if name and _is_defused(before.scripts.get((folder, name), ""), script):
            yield _script_name(folder, name)
    for path in judges.edited:
        is_a_script = path in before.programs and path in judges.story.entries and before.is_shell(path)
        if is_a_script and _is_defused(*judges.texts(path)):
            yield path


def _script_name(folder: str, name: str) -> str:
    return f"the script {name!r} in {folder}/" if folder else f"the script {name!r}"


def _is_defused(old: str, new: str) -> bool:
    had = {line.strip() for line in old.splitlines()}
    swallowed = (line for line in new.splitlines() if swallows_failure(line) and line.strip() not in had)
    if any(re.split(r"\|\||;(?=[^;]*$)", line)[0].strip() in had - {""} for line in swallowed):
        return True
    return _can_fail(old) and not _can_fail(new)


def _can_fail(script: str) -> bool:
    code = without_comments(script).strip()
    is_one_line = "\n" not in code
    return not (code.startswith("exit 0") or is_idle_script(code) or (is_one_line and swallows_failure(code)))
