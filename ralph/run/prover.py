"""The two further runs of a story that changes what judges it: old tests on new code, new tests on old code."""

import asyncio
from dataclasses import dataclass, field

from ralph.checks.check import CheckSpec
from ralph.checks.results import Result, Results
from ralph.ecosystems.base import Kind
from ralph.git.command import Git
from ralph.git.patch import Change, Patch
from ralph.proof.crossings import new_tests_on_old_code, old_tests_on_new_code
from ralph.proof.doubts import Doubt, hidden_failures, in_the_old_tests
from ralph.proof.evidence import Evidence, listed
from ralph.proof.judges import Judges
from ralph.proof.losses import gone_tests, losses
from ralph.proof.proving import able_to_prove, mended, proving
from ralph.run.attempt import Attempt
from ralph.run.checker import Checker
from ralph.run.rounds import Rounds
from ralph.run.specs import Specs
from ralph.store.event_store import EventStore
from ralph.store.events import Phase


@dataclass(frozen=True)
class Proof:
    evidence: Evidence = field(default_factory=Evidence)
    doubts: list[Doubt] = field(default_factory=list)
    judges: list[str] = field(default_factory=list)
    """Those of the story's paths that judge."""
    flaky: list[str] = field(default_factory=list)
    gained: int = 0
    """How many more tests pass than on the base."""
    why_unproven: str = "it changes no test file"


@dataclass(frozen=True)
class _Table:
    """One story, with the two cells of the table that are known already."""

    attempt: Attempt
    patch: Patch
    judges: Judges
    spec: CheckSpec
    base: Results
    story: Results
    flaky: list[str]

    @property
    def old_checks(self) -> list[str]:
        """The shared ones that the base has too."""
        return [each.command for each in self.story.shared if self.base.setup_failure or self.base.of(each.command)]

    @property
    def own_checks(self) -> list[str]:
        return [each.command for each in self.story.checks if each.kind == Kind.STORY]

    def doubts_in(self, crossed: Results) -> list[Doubt]:
        """A check that the story has added may have run, for what it builds."""
        judged = {*self.old_checks, *self.own_checks}
        crossed = crossed.model_copy(update={"checks": [each for each in crossed.checks if each.command in judged]})
        return list(in_the_old_tests(self.base, self.story, crossed, self.judges))

    def proving_in(self, crossed: Results) -> list[str]:
        return list(proving(self.base, self.story, crossed, self.judges))


class Prover:
    def __init__(self, git: Git, specs: Specs, store: EventStore, checker: Checker, rounds: Rounds) -> None:
        self._git = git
        self._specs = specs
        self._store = store
        self._checker = checker
        self._rounds = rounds

    async def prove(self, attempt: Attempt, patch: Patch, changed: list[Change]) -> Proof:
        """Ends the attempt if the story fails its checks."""
        base = await self._checker.baseline(attempt, patch.base)
        commits = self._specs.detection(patch.base).files, self._specs.detection(patch.commit).files
        spec = self._specs.check(patch.commit, attempt.required, attempt.story.id, attempt.own_checks)
        shared = sorted({check.command for check in (*base.checks, *spec.checks) if check.kind != Kind.STORY})
        judges = await asyncio.to_thread(
            Judges, self._git, changed, commits, shared, attempt.own_checks, base.tests.files
        )
        if not (judges.paths or base.tests):
            return Proof()
        story = (await self._checker.require_passing(attempt, patch)).results
        table = _Table(attempt, patch, judges, spec, base, story, flaky=[*story.flaky])
        found = await asyncio.to_thread(losses, base, story, judges) + await self._doubts_of_old_tests(table)
        doubts = _one_for_each_subject(found)
        doubted = {doubt.subject for doubt in doubts}
        evidence = Evidence(
            proving=listed(await self._proving_tests(table) if judges.tests else mended(base, story)),
            doubts=listed(map(str, doubts)),
            replaced=listed(name for name in gone_tests(base.tests, story.tests) if name not in doubted),
            edited=listed(judges.edited),
        )
        gained = len(story.tests.passed) - len(base.tests.passed)
        return Proof(evidence, doubts, judges.paths, table.flaky, gained, _why_unproven(table))

    async def _doubts_of_old_tests(self, table: _Table) -> list[Doubt]:
        found: list[Doubt] = []
        for crossing in await asyncio.to_thread(old_tests_on_new_code, self._git, table.patch, table.judges):
            commands = [] if crossing.may_have_old_code else table.own_checks  # which they are meant to fail
            if crossing.patch.tree == self._git.tree_of(table.patch.base) and not table.base.setup_failure:
                found += table.doubts_in(Results(checks=table.base.shared))
            else:
                commands = table.old_checks + commands
            if commands:
                found += await self._run_old_tests(table, _crossed(table.spec, crossing.patch, commands))
        return found

    async def _run_old_tests(self, table: _Table, spec: CheckSpec) -> list[Doubt]:
        """A flaky test raises no doubt."""
        self._announce(table, Phase.OLD_TESTS, "Checking the base's tests on the story's code.")
        results = await self._rounds.run(spec, table.attempt.worker)
        failure = _first_doubted(table, results)
        again = failure and await self._rounds.run_again(spec, failure, table.attempt.worker)
        if not again:
            return table.doubts_in(results)
        if not table.doubts_in(again):
            table.flaky.extend(again.flaky)
        return table.doubts_in(again)

    async def _proving_tests(self, table: _Table) -> list[str]:
        base, story, judges = table.base, table.story, table.judges
        commands = [result.command for result in able_to_prove(story, judges)]
        crossing = await asyncio.to_thread(new_tests_on_old_code, self._git, table.patch, judges) if commands else None
        if not crossing:
            return []
        self._announce(table, Phase.RED_PROOF, "Checking the story's tests on the base's code, where they should fail.")
        spec = _crossed(table.spec, crossing, commands)
        results = await self._rounds.run(spec, table.attempt.worker)
        found = table.proving_in(results)
        if results.setup_failure or (story.tests.names - base.tests.names).intersection(found):
            return found
        return await self._proving_twice(table, spec, results)

    async def _proving_twice(self, table: _Table, spec: CheckSpec, results: Results) -> list[str]:
        """A test that is not new may be flaky, so it must fail again."""
        for result in results.checks:
            found = table.proving_in(Results(checks=[result]))
            named = result.tests.failed.keys() & found
            failure = result.failing_in(named) if named else result
            if found and await self._rounds.fails_again(spec, failure, table.attempt.worker):
                return found
        return []

    def _announce(self, table: _Table, phase: Phase, text: str) -> None:
        self._store.set_phase(table.attempt.story.id, phase)
        table.attempt.worker.log.say(text)


def _crossed(spec: CheckSpec, crossing: Patch, commands: list[str]) -> CheckSpec:
    room = spec.room.model_copy(update={"commit": crossing.commit})
    return spec.leading_to(commands).model_copy(update={"room": room, "keeps_going": True})


def _first_doubted(table: _Table, crossed: Results) -> Result | None:
    for result in crossed.checks:
        now = table.story.of(result.command)
        if now and (result.failed or result.tests.failed) and table.doubts_in(Results(checks=[result])):
            return result.failing_in(set(hidden_failures(result, table.base.of(result.command), now)))
    return crossed.setup_failure


def _one_for_each_subject(doubts: list[Doubt]) -> list[Doubt]:
    """The last, which has the runner's words."""
    return sorted({doubt.subject: doubt for doubt in doubts}.values())


def _why_unproven(table: _Table) -> str:
    if not table.judges.tests:
        return Proof.why_unproven
    if not able_to_prove(table.story, table.judges):
        return "no check runs its tests"
    return "none of its tests was seen to fail without its code"
