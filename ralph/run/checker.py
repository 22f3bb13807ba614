"""The runner's side of checking: it hands specs to workers, and judges what comes back."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from ralph.checks.check import CheckSpec, check, check_side_by_side
from ralph.checks.required import RequiredChecks
from ralph.checks.results import Result, Results
from ralph.checks.verdict import Verdict, judge
from ralph.ecosystems.base import Kind
from ralph.errors import Cancelled
from ralph.git.patch import Patch
from ralph.landing.commit import CommitSpec, Draft, commit
from ralph.landing.merge_queue import Entry
from ralph.process.worker import Worker
from ralph.run.attempt import TICK_SECONDS, Attempt, rejection
from ralph.run.specs import Specs
from ralph.run.turns import Turns
from ralph.store.event_store import EventStore
from ralph.store.events import ChecksChanged, Phase
from ralph.store.settings import Settings
from ralph.text import one_line

KEPT_RESULTS = 200
PORT_PAUSES = (1, 5, 25)
"""In units of `retry_seconds`."""


class Checker:
    def __init__(self, specs: Specs, store: EventStore, settings: Settings) -> None:
        self._specs = specs
        self._store = store
        self._settings = settings
        self._turns = Turns(one_at_a_time=settings.serial_checks)
        self._passed: dict[tuple[str, ...], Results] = {}
        """By tree and commands, so that no tree is checked twice."""
        self.setup_installs_hooks = False

    @property
    def _required(self) -> RequiredChecks:
        return self._store.state.required

    async def run(self, spec: CheckSpec, worker: Worker) -> Results:
        """Another round or an agent may hold a port that a check needs, and that is no story's fault."""
        results = await self._run_once(spec, worker)
        for pause in PORT_PAUSES if self._settings.jobs > 1 else ():
            failures = (result for result in results.in_order if result.command not in spec.may_fail)
            blocked = next((result for result in failures if result.found_its_port_taken), None)
            if not blocked:
                break
            self._go_one_at_a_time(f"`{one_line(blocked.command, 120)}` found its port in use")
            await _sleep(pause * self._settings.retry_seconds, worker)
            results = await self._run_once(spec, worker)
        return results

    async def run_twice_at_once(self, spec: CheckSpec, worker: Worker, other: Worker) -> Results:
        """Finds out whether rounds can run side by side, and returns the results of one that nothing disturbed."""
        both = await asyncio.to_thread(check_side_by_side, spec, worker, other)
        first, second = (results.in_order for results in both)
        failures = [result for result in first + second if result.failed]
        agree = [result.conclusion for result in first] == [result.conclusion for result in second]
        if agree and all(result.kind == Kind.LINT for result in failures):
            return both[0]
        alone = await self._run_once(spec, worker)
        sound = [result.command for result in alone.in_order if not result.failed]
        if clash := next((result for result in failures if result.command in sound), None):
            self._go_one_at_a_time(f"`{one_line(clash.command, 120)}` fails when it runs twice at once")
        return alone

    async def commit(self, spec: CommitSpec, worker: Worker) -> Draft | Result:
        async with self._turns.turn():  # hooks often run the tests
            return await asyncio.to_thread(commit, spec, worker)

    async def verify(self, attempt: Attempt, patch: Patch, entry: Entry | None = None) -> Verdict:
        """With its entry in the merge queue, the checks are ended as soon as that goes stale."""
        worker = attempt.worker
        if entry:
            worker = replace(worker, stop=lambda: entry.is_stale or attempt.worker.stop())
        return await self._verify(attempt.story.id, patch.commit, patch.tree, attempt.own_checks, worker)

    async def verify_tip(self, attempt: Attempt, tip: str, tree: str) -> Verdict:
        return await self._verify(attempt.story.id, tip, tree, (), attempt.worker)

    async def verify_alone(self, attempt: Attempt, patch: Patch) -> Verdict:
        """On its own base, and so not held to a check that only what has landed since has made pass."""
        story = attempt.story.id
        return await self._verify(story, patch.commit, patch.tree, attempt.own_checks, attempt.worker, attempt.required)

    async def require_passing(self, attempt: Attempt, patch: Patch) -> Verdict:
        verdict = await self.verify_alone(attempt, patch)
        if verdict.fault:
            raise rejection(verdict.fault)
        return verdict

    def learn(self, results: Results, starting_from: RequiredChecks | None = None) -> None:
        """From a commit that is now the branch's tip."""
        self.setup_installs_hooks = results.has_hooks
        required = (starting_from or self._required).after(results)
        if required != self._required:
            self._store.record(ChecksChanged(required=required))

    async def _run_once(self, spec: CheckSpec, worker: Worker) -> Results:
        async with self._turns.turn():
            return await asyncio.to_thread(check, spec, worker)

    def _go_one_at_a_time(self, why: str) -> None:
        if not self._turns.one_at_a_time:
            self._turns.one_at_a_time = True
            self._store.notice(
                f"{why}, so the checks run one at a time. Agents still work side by side. "
                "For a server or a database of its own in each checkout, use [services] in ralph.toml."
            )

    async def _verify(
        self,
        story: str,
        commit: str,
        tree: str,
        own: Sequence[str],
        worker: Worker,
        as_of: RequiredChecks | None = None,
    ) -> Verdict:
        spec = self._specs.check(commit, as_of or self._required, story, own)
        key = (tree, *(each.command for each in spec.checks))
        if key in self._passed:
            return judge(self._passed[key], as_of or self._required, own)
        self._store.set_phase(story, Phase.CHECKS)
        verdict = judge(await self.run(spec, worker), as_of or self._required, own)
        if not verdict.fault:
            self._passed[key] = verdict.results
        if len(self._passed) > KEPT_RESULTS:
            del self._passed[next(iter(self._passed))]
        return verdict


async def _sleep(seconds: float, worker: Worker) -> None:
    for _ in range(round(seconds / TICK_SECONDS)):
        if worker.stop():
            raise Cancelled
        await asyncio.sleep(TICK_SECONDS)
