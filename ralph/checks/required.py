"""Which checks a story must pass. Within a run, the list only grows and only gets stricter."""

from collections.abc import Sequence

from ralph.checks.results import Result, Verdict
from ralph.ecosystems.detect import Check, Declared, Kind


class Policy:
    def __init__(
        self, configured: Sequence[str] | None, setup: Sequence[str] | None, proposed: Sequence[str] = ()
    ) -> None:
        self._configured, self._setup = configured, setup
        self.detecting = configured is None
        given = [Check(command, Kind.CONFIGURED) for command in configured or ()]
        given += [Check(command, Kind.PROPOSED) for command in proposed if self.detecting]
        self.checks = {check.command: check for check in given}
        self.enforced: frozenset[str] = frozenset()
        """Has passed, so it must keep passing."""
        self.red: frozenset[str] = frozenset()
        """Failed before any story touched it, so its failure is no story's fault."""

    def setup_for(self, declared: Declared) -> list[str]:
        return declared.setup(self._configured) if self._setup is None else list(self._setup)

    def for_tree(self, declared: Declared) -> list[Check]:
        known = dict(self.checks)
        if self.detecting:
            known |= {check.command: check for check in declared.checks()}
        return list(known.values())

    def faults(self, check: Check, result: Result) -> bool:
        if check.kind == Kind.STORY or check.command in self.enforced:
            return result.verdict != Verdict.PASSED
        return result.verdict == Verdict.FAILED and check.command not in self.red

    def begin(self, results: dict[Check, Result]) -> None:
        self.red = frozenset(check.command for check, result in results.items() if result.verdict == Verdict.FAILED)
        self.learn(results)

    def learn(self, results: dict[Check, Result]) -> None:
        """From a tree that is now on the branch. Workers read these meanwhile, so each is replaced whole."""
        shared = {check: result for check, result in results.items() if check.kind != Kind.STORY}
        self.checks = self.checks | {check.command: check for check in shared}
        self.enforced |= {check.command for check, result in shared.items() if result.verdict == Verdict.PASSED}
        self.red -= self.enforced

    def still_red(self) -> list[str]:
        """The failing checks that stop a start, and keep a run from being complete."""
        serious = (Kind.CONFIGURED, Kind.TEST)
        return [command for command, check in self.checks.items() if command in self.red and check.kind in serious]
