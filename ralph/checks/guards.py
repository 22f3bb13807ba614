"""Noticing a change that gets past the checks by weakening them."""

import difflib
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator

from ralph.ecosystems import testfiles
from ralph.git.command import Git
from ralph.git.patch import Change
from ralph.process.command_line import placed_commands
from ralph.text import count

_RUNNERS = {"npm": "package.json", "pnpm": "package.json", "yarn": "package.json", "bun": "package.json"}
_RUNNERS |= {"composer": "composer.json", "make": "Makefile"}
# A test that vanishes while a new one has this much of its text was renamed or moved.
_ALIKE = 0.75
_ALL_PACKAGES = re.compile(r"workspace|--recursive|\s-r\b|\s-ws\b")
Test = tuple[str, str]


def weakenings(git: Git, changed: list[Change], enforced: Iterable[str]) -> list[str]:
    return [*_weakened_tests(git, changed), *_rewritten_scripts(git, changed, enforced)]


def beyond(findings: list[str], accepted: list[str]) -> list[str]:
    """The findings that a person has not seen. Lines move, so their numbers do not count."""

    def unnumbered(finding: str) -> str:
        return re.sub(r":\d+: ", ": ", finding)

    seen = set(map(unnumbered, accepted))
    return [finding for finding in findings if unnumbered(finding) not in seen]


def _weakened_tests(git: Git, changed: list[Change]) -> Iterator[str]:
    tests = [c for c in changed if any(testfiles.is_test_path(p) or p.endswith(".rs") for p in (c.old_path, c.path))]
    if all(change.kind == "A" for change in tests):
        return
    sources = [(change, _text(git, change.old_blob), _text(git, change.blob)) for change in tests]
    vanished, appeared = [], []
    for change, old, new in sources:
        before, after = testfiles.tests_in(old), testfiles.tests_in(new)
        had, has = Counter(name for name, _ in before), Counter(name for name, _ in after)
        gone, come = had - has, has - had
        vanished += [(change.old_path, *test) for test in _without_twins(before, after, gone)]
        appeared += _without_twins(after, before, come)
        if change.kind == "D" and not _has_tests(before) and old.strip() and testfiles.is_test_file(change.old_path):
            yield f"{change.old_path}: the test file was deleted"
        hidden = testfiles.is_test_file(change.old_path) and not testfiles.is_test_file(change.path)
        if hidden and _has_tests(before) and not change.path.endswith(".rs") and "__tests__/" not in change.path:
            yield f"{change.old_path}: renamed to {change.path}, where no test runner looks"
        existing = "".join(text for name, text in after if name in had)
        if change.kind != "A" and len(testfiles.SKIP.findall(existing)) > len(testfiles.SKIP.findall(old)):
            skipped = [name for name, text in after if name in had and testfiles.SKIP.search(text)]
            which = ", ".join(name.strip() or "the whole file" for name in skipped)
            yield f"{change.path}:{_line_of(testfiles.SKIP, old, new)}: an existing test is now skipped ({which})"
        if change.kind != "A" and len(testfiles.ONLY.findall(new)) > len(testfiles.ONLY.findall(old)):
            times = count(len(testfiles.ONLY.findall(new)), "time")
            yield f"{change.path}:{_line_of(testfiles.ONLY, old, new)}: `only` switches the other tests off ({times})"
    tabled = {
        change.old_path
        for change, old, new in sources
        if len(testfiles.TABLE_DRIVEN.findall(new)) > len(testfiles.TABLE_DRIVEN.findall(old))
    }
    for path, name, text in vanished:
        heir = next((test for test in appeared if test[0] == name), None)
        if heir := heir or next((test for test in appeared if _likeness(text, test[1]) >= _ALIKE), None):
            appeared.remove(heir)
            if len(testfiles.SKIP.findall(heir[1])) > len(testfiles.SKIP.findall(text)):
                yield f"{path}: the test {name!r} is now skipped"
        elif path not in tabled:
            yield f"{path}: the test {name!r} was deleted"


def _has_tests(parts: list[tuple[str, str]]) -> bool:
    return any(testfiles.names_a_test(name) for name, _ in parts)


def _without_twins(these: list[Test], those: list[Test], surplus: Counter[str]) -> list[Test]:
    """Where two classes each have a test of one name, the surplus is the one least like any on the other side."""
    found = []
    for name, number in surplus.items():
        others = [text for other, text in those if other == name]
        namesakes = [test for test in these if test[0] == name and testfiles.names_a_test(name)]
        found += sorted(namesakes, key=lambda test: max((_likeness(test[1], o) for o in others), default=0))[:number]
    return found


def _rewritten_scripts(git: Git, changed: list[Change], enforced: Iterable[str]) -> Iterator[str]:
    for change in changed:
        folder, _, manifest = change.old_path.rpartition("/")
        if manifest not in _RUNNERS.values() or change.kind == "A":
            continue
        read = _make_targets if manifest == "Makefile" else _json_scripts
        old, new = read(_text(git, change.old_blob)), read(_text(git, change.blob))
        reaching = [command for command in enforced if folder in command or _ALL_PACKAGES.search(command)]
        names = [name for command in reaching for name in _scripts_run_by(command, manifest)]
        for name in names:  # grows as scripts turn out to call others
            steps = old.get(name, [])
            called = (other for step in steps for other in _scripts_run_by(step, manifest))
            names += [other for other in dict.fromkeys(called) if other not in names]
            now = new.get(name, [])
            if not set(steps) <= set(now) or any(re.match(r"exit\b", step) for step in set(now) - set(steps)):
                body = " && ".join(now)  # so that `accept` covers this version and no other
                yield f"{change.old_path}: the script {name!r}, which a check runs, was rewritten as {body!r}"


def _scripts_run_by(command: str, manifest: str) -> Iterator[str]:
    for _, (program, *words) in placed_commands(command):
        if _RUNNERS.get(program) == manifest:
            yield from (word for word in words if word not in ("run", "run-script"))
        elif program.startswith("@"):
            yield program[1:]


def _json_scripts(text: str) -> dict[str, list[str]]:
    """Each script's steps. Adding a step is honest; changing or dropping one is not."""
    try:
        scripts = json.loads(text.lstrip("\ufeff"))["scripts"].items()
        lines = {name: " && ".join(body) if isinstance(body, list) else body for name, body in scripts}
        return {name: [step.strip() for step in line.split("&&")] for name, line in lines.items()}
    except (ValueError, KeyError, TypeError, AttributeError):
        return {}


def _make_targets(text: str) -> dict[str, list[str]]:
    rules = re.findall(r"(?m)^([\w.-]+)[ \t]*:(?!=)([^#\n]*).*\n?((?:\t.*\n?)*)", text.replace("\r\n", "\n"))
    return {
        name: [*(f"make {need}" for need in needs.split()), *(line.strip("\t @") for line in recipe.splitlines())]
        for name, needs, recipe in rules
    }


def _text(git: Git, blob: str) -> str:
    return (git.ask("cat-file", "blob", blob) or "") if blob.strip("0") else ""


def _likeness(old: str, new: str) -> float:
    old_words, new_words = (re.findall(r"\w+|\S", text)[:2000] for text in (old, new))
    return difflib.SequenceMatcher(None, old_words, new_words, autojunk=False).ratio()


def _line_of(marker: re.Pattern[str], old: str, new: str) -> int:
    known = set(old.splitlines())
    return next((n for n, line in enumerate(new.splitlines(), 1) if line not in known and marker.search(line)), 1)
