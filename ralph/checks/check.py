"""`check(spec) -> Results`: sets up a commit in a clean room and runs commands on it.

It changes nothing else, so it can be repeated, cancelled, or run beside anything.
"""

import contextlib
import tempfile
from collections.abc import Iterator
from pathlib import Path

from ralph.checks.clean_room import CleanRoom, RoomSpec
from ralph.checks.results import Result, Results
from ralph.ecosystems.base import Check
from ralph.git.command import GitError
from ralph.model import Model
from ralph.process import sandbox
from ralph.process.worker import Worker
from ralph.text import one_line


class CheckSpec(Model):
    room: RoomSpec
    checks: list[Check]
    may_fail: list[str] = []
    """The round goes on after these have failed. Any other failure ends it."""
    walls: sandbox.Walls | None = None
    """Run the checks as the agent's sandbox would confine them."""


def check(spec: CheckSpec, worker: Worker) -> Results:
    with CleanRoom(spec.room, worker, worker.check_folder) as room:
        try:
            prepared = room.prepare()
            if prepared.setup_failure:
                return prepared
            with _confinement(room, spec.walls) as wrapper:
                return Results(setup=prepared.setup, checks=_Round(spec, room, worker, wrapper).run())
        except GitError as error:
            return Results(setup=[room.as_failure(error)])


class _Round:
    def __init__(self, spec: CheckSpec, room: CleanRoom, worker: Worker, wrapper: list[str]) -> None:
        self._spec = spec
        self._room = room
        self._log = worker.log
        self._wrapper = wrapper

    def run(self) -> list[Result]:
        """One after another, as in a fresh clone: a check can use what an earlier one built."""
        checks = self._spec.checks
        after_setup = self._changed() if len(checks) > 1 else set()
        results: list[Result] = []
        after_a_rewrite = []
        for position, each in enumerate(checks):
            if results and self._changed() - after_setup:
                after_a_rewrite.append(position)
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
        result = self._room.run(check, [*self._wrapper, "sh", "-c", check.command])
        where = " in the sandbox" if self._wrapper else ""
        self._log.say(f"Check `{one_line(check.command)}`{where}: {result.conclusion}")
        return result

    def _ends_the_round(self, result: Result) -> bool:
        return result.failed and result.command not in self._spec.may_fail

    def _changed(self) -> set[str]:
        return set(self._room.worktree.changed())


@contextlib.contextmanager
def _confinement(room: CleanRoom, walls: sandbox.Walls | None) -> Iterator[list[str]]:
    """The words to put before each command."""
    if not walls:
        yield []
        return
    worktree = room.worktree
    worktree.cache.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="ralph-", ignore_cleanup_errors=True) as scratch:
        writable = [worktree.path, worktree.git_dir, worktree.cache, Path(scratch).resolve(), *sandbox.package_caches()]
        yield [*walls.around(writable), "env", f"TMPDIR={scratch}"]
