"""Results by test from pytest, and from `unittest -v`."""

import os
import re
import shlex
from collections.abc import Iterable
from pathlib import Path

from ralph.ecosystems.reporting import Case, Reporter, Status, junit_cases, read_report

_SETTINGS = ("pytest.ini", "pyproject.toml", "setup.cfg", "tox.ini", "Makefile")
_OWN_REPORT = re.compile(r"""--junit-?xml["']?[=, ]+["']?([\w./-]+)""")


class Pytest(Reporter):
    """Through its own option and not a plugin, which `PYTHONPATH=src pytest` would fail to import."""

    runner = "pytest"

    def prepare(self) -> None:
        run = self.run
        texts = [(run.places.worktree, run.command + " " + run.env.get("PYTEST_ADDOPTS", ""))]
        texts += [(path.parent, os.fsdecode(read_report(path))) for path in run.places.find(*_SETTINGS)]
        self._own: list[Path] = [folder / way for folder, text in texts for way in _OWN_REPORT.findall(text)]
        self._before = set(map(read_report, self._own))
        options = []
        if not any("no:junitxml" in text or _is_kept(text) for _, text in texts):
            options.append(f"--junitxml={run.reports}/pytest/$PWD/report.xml")  # pytest expands the variable
        if run.keeps_going:
            options.append("--continue-on-collection-errors")
        if self.only:
            options += ["-k", " or ".join(re.sub(r"\[.*", "", name).rpartition("::")[2] for name in self.only)]
        run.add_to("PYTEST_ADDOPTS", shlex.join(options))

    def cases(self) -> Iterable[Case]:
        ours = list(self.run.reports.glob("pytest/**/report.xml"))
        return junit_cases(ours or {path for path in self._own if read_report(path) not in self._before})


def _is_kept(text: str) -> bool:
    """Whether pytest's settings ask for a report, which another step may read. Ralph's option would override that."""
    return "addopts" in text.lower() and bool(_OWN_REPORT.search(text))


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
