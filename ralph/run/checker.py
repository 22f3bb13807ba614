"""The runner's side of checking: it hands specs to workers, and judges what comes back."""

import asyncio
import contextlib
from collections.abc import Sequence
from dataclasses import replace

from ralph.checks.check import CheckSpec, check
from ralph.checks.required import RequiredChecks
from ralph.checks.results import Result, Results
from ralph.checks.verdict import Verdict, judge
from ralph.git.patch import Patch
from ralph.landing.commit import CommitSpec, Draft, commit
from ralph.landing.merge_queue import Entry
from ralph.process.worker import Worker
from ralph.run.attempt import Attempt, rejection
from ralph.run.specs import Specs
from ralph.store.event_store import EventStore
from ralph.store.events import ChecksChanged, Phase

KEPT_RESULTS = 200


class Checker:
    def __init__(self, specs: Specs, store: EventStore, serial: bool) -> None:
        self._specs = specs
        self._store = store
        self._turn = asyncio.Lock() if serial else contextlib.nullcontext()
        self._passed: dict[tuple[str, ...], Results] = {}
        """By tree and commands, so that no tree is checked twice."""
        self.setup_installs_hooks = False

    @property
    def _required(self) -> RequiredChecks:
        return self._store.state.required

    async def run(self, spec: CheckSpec, worker: Worker) -> Results:
        async with self._turn:
            return await asyncio.to_thread(check, spec, worker)

    async def commit(self, spec: CommitSpec, worker: Worker) -> Draft | Result:
        async with self._turn:  # hooks often run the tests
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
