"""What each test of a check did, where its runner can be made to say."""

import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

from ralph.ecosystems import ECOSYSTEMS
from ralph.ecosystems.reporting import Case, CheckRun, Reporter, Status, junit_cases
from ralph.files import delete, signature
from ralph.model import Model
from ralph.text import clip, fenced, one_line, printable

MAX_MESSAGE_BYTES = 1200
MAX_EXPLAINED = 5
MAX_NAMED = 20
EXPLANATION_BYTES = 2200
_REPORTERS = [kind for ecosystem in ECOSYSTEMS for kind in ecosystem.reporters]
_XML_FILE = re.compile(r"(?<![\w./-])[\w./-]+\.xml\b")
_FOREIGN_FRAME = re.compile(r"\s*(at )?.*(node_modules/|node:internal|<anonymous>\)|\b(org\.junit|java\.base)\b)")


class Failure(Model):
    message: str
    runner: str
    selector: str


class NamedTests(Model):
    passed: list[str] = []
    skipped: list[str] = []
    failed: dict[str, Failure] = {}
    files: list[str] = []
    """As `Case.file` has them."""

    def __bool__(self) -> bool:
        return bool(self.passed or self.skipped or self.failed)

    @property
    def names(self) -> set[str]:
        return {*self.passed, *self.skipped, *self.failed}

    @property
    def tally(self) -> str:
        numbers = {"passed": len(self.passed), "failed": len(self.failed), "skipped": len(self.skipped)}
        return ", ".join(f"{number} {word}" for word, number in numbers.items() if number)

    @property
    def selection(self) -> dict[str, list[str]]:
        """Those that failed, as `CheckRun.only` has them. Empty unless each can run alone."""
        selectors = defaultdict(list)
        for failure in self.failed.values():
            selectors[failure.runner].append(failure.selector)
        can_be_chosen = len(self.failed) <= MAX_NAMED and all(failure.selector for failure in self.failed.values())
        return dict(selectors) if can_be_chosen else {}

    @property
    def explanation(self) -> str:
        """The first failures with their messages, and the next by name."""
        names = list(self.failed)
        share = EXPLANATION_BYTES // max(1, min(len(names), MAX_EXPLAINED))
        messages = {name: clip(self.failed[name].message, share) for name in names[:MAX_EXPLAINED]}
        lines = [f"- {name}\n{fenced(messages[name])}" if messages.get(name) else f"- {name}" for name in names]
        more = [f"- and {len(names) - MAX_NAMED} more"] if names[MAX_NAMED:] else []
        return "\n".join(lines[:MAX_NAMED] + more)


class OwnReports(Reporter):
    """The JUnit XML that a project asks for itself: in a folder of Ralph's, or by a name in its settings."""

    def prepare(self) -> None:
        run = self.run
        run.env["RALPH_REPORTS"] = str(run.reports)
        names = {name for kind in _REPORTERS for name in kind.settings}
        named = {folder / way for folder, text in run.texts(*names) for way in _XML_FILE.findall(text)}
        self._before = {path: signature(path) for path in named if path.is_relative_to(run.places.worktree)}

    def cases(self) -> Iterator[Case]:
        for case in junit_cases(self.run.reports.glob("*.xml")):
            yield replace(case, selector="")

    def cases_by_name(self) -> Iterator[Case]:
        for case in junit_cases(path for path, before in self._before.items() if signature(path) != before):
            yield replace(case, selector="")


class Listener:
    """Every language's reporters, around one run of a check."""

    def __init__(self, run: CheckRun) -> None:
        self.run = run
        self._own = OwnReports(run)
        self._reporters = [self._own, *(kind(run) for kind in _REPORTERS)]
        delete(run.reports)
        run.reports.mkdir(parents=True)
        for reporter in self._reporters:
            reporter.prepare()

    def read(self, line: str) -> None:
        for reporter in self._reporters:
            reporter.read(line)

    def tests(self) -> NamedTests:
        cases = [(reporter.runner, case) for reporter in self._reporters for case in reporter.cases()]
        cases = cases or [("", case) for case in self._own.cases_by_name()]
        delete(self.run.reports)
        by_status: dict[Status, list[str]] = defaultdict(list)
        failed = {}
        seen: Counter[str] = Counter()
        for runner, case in cases:
            name = one_line(self._placeless(case.name))
            seen[name] += 1
            name += f" ({seen[name]})" if seen[name] > 1 else ""
            by_status[case.status].append(sys.intern(name))  # the results of many commits are kept
            if case.status == Status.FAILED:
                message = self._placeless(_telling(case.message))
                failed[name] = Failure(message=message, runner=runner, selector=case.selector)
        files = sorted({self._placeless(case.file) for _, case in cases if case.file})
        return NamedTests(
            passed=by_status[Status.PASSED], skipped=by_status[Status.SKIPPED], failed=failed, files=files
        )

    def _placeless(self, text: str) -> str:
        """A test has the same name in every worker's folder."""
        return text.replace(f"{self.run.places.worktree}/", "")


def _telling(lines: Iterable[str]) -> str:
    kept = (line[:400] for line in map(printable, lines) if line.strip() and not _FOREIGN_FRAME.match(line[:400]))
    return clip("\n".join(kept), MAX_MESSAGE_BYTES)
