"""Results by test from Jest, Vitest, Mocha and node:test, whichever script starts them."""

import os
import re
import shutil
from collections.abc import Iterable, Iterator

from pydantic import ConfigDict, ValidationError
from pydantic.alias_generators import to_camel

from ralph import files
from ralph.ecosystems.reporting import Case, Reporter, Status, read_report
from ralph.model import Model

_SUFFIXES = ("js", "mjs", "ts", "mts")
_STARTS_NODE = re.compile(r"\b(node|npm|npx|pnpm|yarn|jest|vitest|mocha)\b")


class _InCamelCase(Model):
    model_config = ConfigDict(alias_generator=to_camel)


class _Test(_InCamelCase):
    ancestor_titles: list[str] = []
    title: str
    status: str
    failure_messages: list[str] | None = None


class _File(_InCamelCase):
    name: str
    status: str = ""
    message: str = ""
    assertion_results: list[_Test]


class _Report(_InCamelCase):
    test_results: list[_File]


class Jest(Reporter):
    """Also the others that write its JSON. templates/reporters/preload.cjs asks them for it."""

    runner = "jest"
    settings = ("package.json", *(f"{tool}.config.{suffix}" for tool in ("vite", "vitest") for suffix in _SUFFIXES))

    def prepare(self) -> None:
        run = self.run
        folder = run.reports / "node"
        may_be_used = run.places.holds("package.json") or _STARTS_NODE.search(run.command)
        if not (may_be_used and shutil.which("node", path=run.env["PATH"])) or re.search(r'["\\:]', str(folder)):
            return
        folder.mkdir()
        for name in ("node", "preload.cjs"):
            shutil.copyfile(files.TEMPLATES / "reporters" / name, folder / name)
        (folder / "node").chmod(0o755)
        for runner in (self.runner, NodeTest.runner):
            if titles := run.only.get(runner):
                (folder / f"{runner}.only").write_text(_pattern_for(titles), errors="replace")
        run.add_to("NODE_OPTIONS", f'--require "{folder}/preload.cjs"')
        run.env["PATH"] = f"{folder}{os.pathsep}{run.env['PATH']}"

    def cases(self) -> Iterator[Case]:
        for path in sorted(self.run.reports.glob("node/*.json")):
            try:
                report = _Report.from_json(read_report(path))
            except ValidationError, ValueError:
                continue
            for file in report.test_results:
                yield from _cases_in(file)


def _cases_in(file: _File) -> Iterator[Case]:
    for test in file.assertion_results:
        name = " › ".join(filter(None, [file.name, *test.ancestor_titles, test.title]))
        status = Status(test.status) if test.status in ("passed", "failed") else Status.SKIPPED
        yield Case(name, status, test.title, "\n".join(test.failure_messages or ()).splitlines(), file.name)
    if file.status == "failed" and not any(test.status == "failed" for test in file.assertion_results):
        yield Case(file.name, Status.FAILED, message=file.message.splitlines())


def _pattern_for(titles: Iterable[str]) -> str:
    escaped = (re.sub(r"[\\^$.*+?()[\]{}|/]", r"\\\g<0>", title) for title in titles)
    return f"({'|'.join(escaped)})$"


_A_FILE = re.compile(r".*\.[cm]?[jt]s")
_TAP_BEGUN = re.compile(r"( *)# Subtest: (.*)")
_TAP_ENDED = re.compile(r"( *)(not ok|ok) \d+ (?:- )?(.*?)( # (?i:SKIP|TODO)\b.*)?")
_TAP_NOISE = re.compile(r"\s*(---|\.\.\.|(duration_ms|type|failureType):.*)")
_SPEC_BEGUN = re.compile(r"( *)▶ (.*)")
_SPEC_ENDED = re.compile(r"( *)([✔✖﹣⚠▶]) (.*) \(\d+\.\d+ms\)( # .*)?")


class NodeTest(Reporter):
    """Its output is TAP up to Node.js 22, as that of tape and tap is, and its own `spec` form after that."""

    runner = "node-test"

    def prepare(self) -> None:
        self._is_tap = self._is_in_summary = False
        self._suites: dict[int, str] = {}
        self._last_depth = 0
        self._explained: Case | None = None

    def read(self, line: str) -> None:
        if line.startswith(("TAP version", "> ")):  # npm begins each script so
            self.prepare()
            self._is_tap = line.startswith("TAP")
        elif line == "✖ failing tests:":
            self._is_in_summary = True
        elif self._is_tap and (ended := _TAP_ENDED.fullmatch(line)):
            self._end(len(ended[1]), ended[3], has_failed=ended[2] != "ok", is_skipped=bool(ended[4]))
        elif ended := _SPEC_ENDED.fullmatch(line):
            self._end(len(ended[1]), ended[3], has_failed=ended[2] == "✖", is_skipped=bool(ended[4]))
        elif begun := (_TAP_BEGUN if self._is_tap else _SPEC_BEGUN).fullmatch(line):
            self._suites[len(begun[1])] = begun[2]
            self._explained = None
        elif self._explained and line.startswith(" ") and not _TAP_NOISE.fullmatch(line):
            self._explained.tell(line.strip())

    def _end(self, depth: int, title: str, *, has_failed: bool, is_skipped: bool) -> None:
        if self._is_in_summary:
            unexplained = (case for case in self.heard if case.status == Status.FAILED and not case.message)
            self._explained = next((case for case in unexplained if case.name.endswith(title)), None)
            return
        self._suites = {level: name for level, name in self._suites.items() if level < depth}
        is_suite = self._last_depth > depth
        self._last_depth = depth
        self._explained = None
        name = " › ".join([*self._suites.values(), title])
        if is_suite and not (has_failed and self._is_to_blame(name)):
            return
        status = Status.SKIPPED if is_skipped else Status.FAILED if has_failed else Status.PASSED
        # The filter skips the whole of a test that it does not match, with those inside it.
        outermost = next(iter(self._suites.values()), title)
        self.heard.append(Case(name, status, "" if _A_FILE.fullmatch(outermost) else outermost))
        self._explained = self.heard[-1] if has_failed else None

    def _is_to_blame(self, suite: str) -> bool:
        return not any(case.status == Status.FAILED and case.name.startswith(f"{suite} › ") for case in self.heard)
