"""The two further runs of a story that changes what judges it: old tests on new code, new tests on old code."""

import asyncio
from dataclasses import dataclass, field

from ralph.checks.check import CheckSpec
from ralph.checks.results import Results
from ralph.ecosystems.base import Kind
from ralph.git.command import Git
from ralph.git.patch import Change, Patch
from ralph.proof import doubts, proving
from ralph.proof.doubts import Doubt
from ralph.proof.evidence import Evidence, listed
from ralph.proof.judges import Judges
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

    def doubts_in(self, crossed: Results) -> list[Doubt]:
        return list(doubts.in_the_old_tests(self.base, self.story, crossed, self.judges))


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
        before = self._specs.detection(patch.base).files
        after = self._specs.detection(patch.commit).files
        spec = self._specs.check(patch.commit, attempt.required, attempt.story.id, attempt.own_checks)
        commands = [check.command for check in (*base.shared, *spec.checks)]
        judges = Judges(self._git, patch, changed, before, after, list(dict.fromkeys(commands)))
        if not (judges.paths or base.tests):
            return Proof()
        story = (await self._checker.require_passing(attempt, patch)).results
        table = _Table(attempt, patch, judges, spec, base, story)
        found = [*doubts.in_the_storys_run(base, story, judges), *await self._doubts_of_old_tests(table)]
        first_of_each = {doubt.subject: doubt for doubt in reversed(found)}
        tests = await self._proving_tests(table) if judges.paths else proving.mended(base, story)
        evidence = Evidence(
            proving=listed(tests),
            doubts=listed(map(str, sorted(first_of_each.values()))),
            replaced=listed(name for name in doubts.gone_tests(base, story) if name not in first_of_each),
            edited=listed(judges.edited),
        )
        return Proof(evidence, sorted(first_of_each.values()), judges.paths, story.flaky, _why_unproven(table))

    async def _doubts_of_old_tests(self, table: _Table) -> list[Doubt]:
        if not table.judges.paths:
            return []
        shared = [result for result in table.base.shared if table.story.of(result.command)]
        own = [result.command for result in table.story.checks if result.kind == Kind.STORY]
        found: list[Doubt] = []
        for crossing in await asyncio.to_thread(table.judges.old_tests_on_new_code):
            if crossing.tree == self._git.tree_of(table.patch.base):  # the story has changed nothing else
                found += table.doubts_in(Results(checks=shared))
                found += await self._run_old_tests(table, crossing, own)
            else:
                found += await self._run_old_tests(table, crossing, [*(each.command for each in shared), *own])
        return found

    async def _run_old_tests(self, table: _Table, crossing: Patch, commands: list[str]) -> list[Doubt]:
        if not commands:
            return []
        self._announce(table, Phase.OLD_TESTS, "Checking the base's tests on the story's code.")
        spec = _crossed(table.spec, crossing, commands)
        results = await self._rounds.run(spec, table.attempt.worker)
        return table.doubts_in(results) and table.doubts_in(await self._confirmed(table, spec, results))

    async def _proving_tests(self, table: _Table) -> list[str]:
        base, story, judges = table.base, table.story, table.judges
        commands = [result.command for result in proving.able_to_prove(story)]
        crossing = await asyncio.to_thread(judges.new_tests_on_old_code) if judges.tests and commands else None
        if not crossing:
            return []
        self._announce(table, Phase.RED_PROOF, "Checking the story's tests on the base's code, where they should fail.")
        spec = _crossed(table.spec, crossing, commands)
        results = await self._rounds.run(spec, table.attempt.worker)
        if results.setup_failure and not judges.dependencies:
            return []

        def proven_by(crossed: Results) -> list[str]:
            return [*proving.by_name(base, story, crossed), *proving.by_exit_code(story, crossed, judges.tests)]

        found = proven_by(results)
        has_a_new_test = not (story.tests.names - base.tests.names).isdisjoint(found)
        return found if has_a_new_test or not found else proven_by(await self._confirmed(table, spec, results))

    async def _confirmed(self, table: _Table, spec: CheckSpec, results: Results) -> Results:
        """A flaky test must neither raise a doubt nor prove a story."""
        known = {result.command for result in table.story.checks if result.failed and not result.tests}
        failures = [result for result in results.in_order if result.failed and result.command not in known]
        if not failures:
            return results
        return await self._rounds.run_again(spec, failures[0], table.attempt.worker) or results

    def _announce(self, table: _Table, phase: Phase, text: str) -> None:
        self._store.set_phase(table.attempt.story.id, phase)
        table.attempt.worker.log.say(text)


def _crossed(spec: CheckSpec, crossing: Patch, commands: list[str]) -> CheckSpec:
    room = spec.room.model_copy(update={"commit": crossing.commit})
    return spec.leading_to(commands).model_copy(update={"room": room, "keeps_going": True})


def _why_unproven(table: _Table) -> str:
    if not table.judges.tests:
        return Proof.why_unproven
    return "its tests pass without its code" if proving.able_to_prove(table.story) else "no check runs its tests"
