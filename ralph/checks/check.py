"""`check(spec) -> Results`: sets up a commit in a clean room and runs commands on it.

It changes nothing else, so it can be repeated, cancelled, or run beside anything.
"""

import contextlib
import threading
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from ralph.checks.clean_room import CleanRoom, RoomSpec
from ralph.checks.results import Result, Results
from ralph.ecosystems.base import Check, Kind
from ralph.ecosystems.commands import role_of_line
from ralph.ecosystems.package import Role
from ralph.git.command import GitError
from ralph.model import Model
from ralph.process.worker import Worker
from ralph.text import one_line


class CheckSpec(Model):
    room: RoomSpec
    checks: list[Check]
    may_fail: list[str] = []
    """The round goes on after these have failed. Any other failure ends it."""
    only: dict[str, list[str]] = {}
    """By runner, the tests to run, where that is not all."""
    keeps_going: bool = False
    """Whether a test file that cannot be loaded lets the others run."""

    def leading_to(self, commands: Collection[str]) -> CheckSpec:
        """With these checks, and those before them that may build what they need."""
        last = max(place for place, check in enumerate(self.checks) if check.command in commands)
        checks = [check for check in self.checks[: last + 1] if check.command in commands or _may_build(check)]
        return self.model_copy(update={"checks": checks, "may_fail": [check.command for check in checks]})


def _may_build(check: Check) -> bool:
    return check.kind != Kind.TEST and role_of_line(check.command) not in (Role.LINT, Role.TEST)


def check(spec: CheckSpec, worker: Worker) -> Results:
    with CleanRoom(spec.room, worker, worker.check_folder) as room:
        try:
            prepared = room.prepare()
            if prepared.setup_failure:
                return prepared
            return prepared.model_copy(update={"checks": _Round(spec, room, worker).run()})
        except GitError as error:
            return Results(setup=[room.as_failure(error)])


def check_side_by_side(spec: CheckSpec, *workers: Worker) -> list[Results]:
    """The same round on each worker, with each check begun by all at the same moment."""
    barrier = threading.Barrier(len(workers))

    def wait_for_the_others() -> None:
        with contextlib.suppress(threading.BrokenBarrierError):
            barrier.wait()

    def run(worker: Worker) -> Results:
        try:
            return check(spec, replace(worker, before_check=wait_for_the_others))
        finally:
            barrier.abort()

    with ThreadPoolExecutor(len(workers)) as pool:
        return list(pool.map(run, workers))


class _Round:
    def __init__(self, spec: CheckSpec, room: CleanRoom, worker: Worker) -> None:
        self._spec = spec
        self._room = room
        self._log = worker.log
        self._before_check = worker.before_check

    def run(self) -> list[Result]:
        """One after another, as in a fresh clone: a check can use what an earlier one built."""
        checks = self._spec.checks
        after_setup = self._changed() if len(checks) > 1 else set()
        results: list[Result] = []
        after_a_rewrite = []
        for position, each in enumerate(checks):
            if results and self._changed() - after_setup:
                after_a_rewrite.append(position)
            self._before_check()
            results.append(self._run(each))
            if self._ends_the_round(results[-1]):
                return results
        # A fixer such as `lint --fix` must not vouch for files that the commit does not have.
        for position in after_a_rewrite:
            if results[position].passed:
                self._log.note("An earlier check rewrote tracked files, so this one also runs on them as committed.")
                self._room.worktree.restore(self._changed() - after_setup)
                results[position] = self._run(checks[position])
        return results

    def _run(self, check: Check) -> Result:
        result = self._room.run_by_test(check, self._spec.only, self._spec.keeps_going)
        outcome = f"`{result.lacks}` is not installed" if result.lacks else str(result.conclusion)
        if result.tests:
            outcome += f" ({result.tests.tally})"
        self._log.say(f"Check `{one_line(check.command)}`: {outcome}")
        return result

    def _ends_the_round(self, result: Result) -> bool:
        return result.failed and result.command not in self._spec.may_fail

    def _changed(self) -> set[str]:
        return set(self._room.worktree.changed())
