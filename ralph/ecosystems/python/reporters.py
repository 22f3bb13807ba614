"""Results by test from pytest, and from `unittest -v`."""

import itertools
import re
import shlex
from collections.abc import Iterable

from ralph.ecosystems.reporting import Case, Reporter, Status, junit_cases

_OWN_REPORT = re.compile(r"(?is)addopts.*--junit-?xml|no:junitxml")
_SUMMARY = re.compile(r"\d+ \w+ in \d+\.\d+s")
_NO_TEST = ("ruff", "mypy", "flake8", "black", "pylint")


class Pytest(Reporter):
    """Through its own option and not a plugin, which `PYTHONPATH=src pytest` would fail to import."""

    runner = "pytest"
    settings = ("pytest.ini", "pyproject.toml", "setup.cfg", "tox.ini", "Makefile")

    def prepare(self) -> None:
        run = self.run
        self._report = run.reports / "pytest.report"
        texts = [f"addopts {run.env.get('PYTEST_ADDOPTS')}", *(text for _, text in run.texts(*self.settings))]
        # Another step may read a report that the settings ask for, and Ralph's option would override that.
        options = [] if any(map(_OWN_REPORT.search, texts)) else [f"--junitxml={self._report}"]
        if run.keeps_going:
            options.append("--continue-on-collection-errors")
        if self.only:
            options += ["-k", " or ".join(re.sub(r"\[.*", "", name).rpartition("::")[2] for name in self.only)]
        run.add_to("PYTEST_ADDOPTS", shlex.join(options))

    def read(self, line: str) -> None:
        if _SUMMARY.search(line):  # a check may run it again, which would write over this report
            self._take_report()

    def cases(self) -> Iterable[Case]:
        self._take_report()
        return self.heard

    def _take_report(self) -> None:
        if cases := list(junit_cases([self._report])):
            self._report.unlink(missing_ok=True)
        for case in cases:
            place, _, title = case.name.partition("::")
            is_about_the_code = not title or "." in title.partition("[")[0] or title.lower() in _NO_TEST
            modules = itertools.takewhile(lambda name: not name[:1].isupper(), place.split("."))
            case.file = "" if is_about_the_code else f"{'/'.join(modules)}.py"
        self.heard += cases


_BEGUN = re.compile(r"(\w+) \(([\w.]+)\)(?: \.\.\. |$)")
_ENDED = re.compile(r"(?:^| \.\.\. )(ok|FAIL|ERROR|skipped|expected failure|unexpected success)(?: ['\"].*)?$")
_EXPLAINED = re.compile(r"(?:FAIL|ERROR): (\w+) \(([\w.]+)\)")
_STATUSES = {"ok": Status.PASSED, "skipped": Status.SKIPPED, "expected failure": Status.SKIPPED}


class Unittest(Reporter):
    runner = "unittest"

    def prepare(self) -> None:
        self._running = ""
        self._explained: Case | None = None

    def read(self, line: str) -> None:
        if begun := _BEGUN.match(line):
            self._running = _unittest_name(begun)
        if self._running and (ended := _ENDED.search(line)):
            self.heard.append(Case(self._running, _STATUSES.get(ended[1], Status.FAILED)))
            self._running = ""
        elif explained := _EXPLAINED.match(line):
            self._explained = next((case for case in self.heard if case.name == _unittest_name(explained)), None)
        elif line.startswith("Ran "):
            self._explained = None
        elif self._explained and line.strip("-= "):
            self._explained.tell(line)


def _unittest_name(found: re.Match[str]) -> str:
    """Since Python 3.11, the brackets repeat the test."""
    return f"{found[2].removesuffix(f'.{found[1]}')}::{found[1]}"
