"""Go. Its build cache lies in the home folder and goes by content, so a clean room may share it."""

import functools
import re
import subprocess

from ralph.ecosystems.base import Ecosystem
from ralph.ecosystems.commit_files import Folder
from ralph.ecosystems.package import Package, Role
from ralph.ecosystems.reporting import Case, Reporter, Status
from ralph.ecosystems.workflows import ci_runs, ci_uses

_TURN = re.compile(r"=== (?:RUN|CONT|NAME) +(\S+)")
_TEST_ENDED = re.compile(r"--- (PASS|FAIL|SKIP): (\S+) \(")
_PACKAGE_ENDED = re.compile(r"(ok|FAIL) *\t(\S+)")
_STATUSES = {"PASS": Status.PASSED, "FAIL": Status.FAILED, "SKIP": Status.SKIPPED}


class GoTest(Reporter):
    runner = "go"

    def prepare(self) -> None:
        self._tests: dict[str, Case] = {}
        self._outside = self._speaking = Case("", Status.FAILED)
        if not self.run.places.holds("go.mod"):
            return
        if not self.run.env.get("GOFLAGS"):
            self.run.env["GOFLAGS"] = _stored_flags()
        self.run.add_to("GOFLAGS", "-test.v")  # unlike -v and -json, no other command of go's heeds it
        if self.only:
            self.run.add_to("GOFLAGS", f"-test.run=^({'|'.join(self.only)})$")

    def read(self, line: str) -> None:
        if turn := _TURN.match(line):
            self._speaking = self._test(turn[1])
        elif ended := _TEST_ENDED.search(line):  # the test may have left a line open
            self._test(ended[2]).status = _STATUSES[ended[1]]
        elif ended := _PACKAGE_ENDED.match(line):
            self._end_package(ended[2], has_failed=ended[1] == "FAIL")
        elif line.strip() not in ("", "PASS", "FAIL"):
            self._speaking.tell(line.strip())

    def _test(self, name: str) -> Case:
        """One that never ends, as in a panic, has failed."""
        return self._tests.setdefault(name, Case(name, Status.FAILED, selector=name.partition("/")[0]))

    def _end_package(self, package: str, has_failed: bool) -> None:
        tests = list(self._tests.values())
        for test in tests:
            test.name = f"{package}::{test.name}"
        if has_failed and not any(test.status == Status.FAILED for test in tests):
            tests.append(Case(package, Status.FAILED, message=self._outside.message))
        self.heard += tests
        self._tests = {}
        self._speaking = self._outside


@functools.cache
def _stored_flags() -> str:
    """Those of `go env -w`, which the variable overrides."""
    return subprocess.run("go env GOFLAGS", shell=True, cwd="/", capture_output=True, text=True).stdout.strip()


class Go(Ecosystem):
    name = "Go"
    manifests = ("go.mod", "go.work")
    suffixes = (".go",)
    tools = {
        "go": "Install Go from https://go.dev/dl",
        "golangci-lint": "Install it from https://golangci-lint.run",
    }
    programs = ("go",)
    caches = {"go": ("~/go/pkg", "$GOPATH/pkg", "$GOMODCACHE", "$GOCACHE")}
    reporters = (GoTest,)
    judges = (".golangci.*", "staticcheck.conf")

    def package(self, folder: Folder) -> Package | None:
        if "go.mod" not in folder:
            return None
        package = Package(folder.path, "go")
        if ci_runs(folder, "go", "generate"):
            package.add(Role.PREPARE, "go generate ./...")
        package.add(Role.TYPES, "go vet ./...")
        if folder.matching(".golangci.*") or ci_uses(folder, "golangci-lint") or ci_runs(folder, "golangci-lint"):
            package.add(Role.LINT, "golangci-lint run", needs="golangci-lint")
        package.add(Role.TEST, "go test ./...")
        return package
