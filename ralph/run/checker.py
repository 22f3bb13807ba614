"""Whether a commit passes: it has the checks run, judges what comes back, and remembers it."""

import posixpath
from collections.abc import Callable, Sequence
from dataclasses import replace

from ralph.checks.check import CheckSpec
from ralph.checks.required import RequiredChecks
from ralph.checks.results import Result, Results
from ralph.checks.verdict import Verdict, judge
from ralph.ecosystems.base import Kind
from ralph.ecosystems.testfiles import is_test_file
from ralph.git.command import Git
from ralph.git.patch import Patch, changes
from ralph.landing.merge_queue import Entry
from ralph.process.worker import Worker
from ralph.run.attempt import Attempt, rejection
from ralph.run.rounds import Rounds
from ralph.run.specs import Specs
from ralph.store.event_store import EventStore
from ralph.store.events import ChecksChanged, Phase

KEPT_RESULTS = 200


class Checker:
    def __init__(self, git: Git, specs: Specs, store: EventStore, rounds: Rounds) -> None:
        self._git = git
        self._specs = specs
        self._store = store
        self._rounds = rounds
        self._known: dict[tuple[str, ...], Results] = {}
        """By tree and commands, so that no tree is checked twice, nor tried until it happens to pass."""
        self._sound: dict[str, Results] = {}
        """By commit, for those that stories may be built on."""
        self.on_the_tip = Results()

    @property
    def _required(self) -> RequiredChecks:
        return self._store.state.required

    async def verify(self, attempt: Attempt, patch: Patch, entry: Entry | None = None) -> Verdict:
        """With its entry in the merge queue, the checks are ended as soon as that goes stale."""
        worker = attempt.worker
        if entry:
            worker = replace(worker, stop=lambda: entry.is_stale or attempt.worker.stop())
        return await self._verify(attempt, patch, worker, attempt.own_checks, self._against_the_tip)

    async def verify_tip(self, attempt: Attempt, tip: str) -> Verdict:
        """A person's commits may add to the tests that fail."""
        patch = Patch(commit=tip, tree=self._git.tree_of(tip), base=tip)
        return await self._verify(attempt, patch, attempt.worker, (), lambda: (self._required, Results()))

    async def verify_alone(self, attempt: Attempt, patch: Patch) -> Verdict:
        """On its own base, and so not held to a check that only what has landed since has made pass."""
        base = await self.baseline(attempt, patch.base)
        return await self._verify(attempt, patch, attempt.worker, attempt.own_checks, lambda: (attempt.required, base))

    async def require_passing(self, attempt: Attempt, patch: Patch) -> Verdict:
        verdict = await self.verify_alone(attempt, patch)
        if verdict.fault:
            raise rejection(verdict.fault)
        return verdict

    async def baseline(self, attempt: Attempt, commit: str) -> Results:
        """They are known, unless the story's work was begun in an earlier run."""
        if commit in self._sound:
            return self._sound[commit]
        self._store.set_phase(attempt.story.id, Phase.CHECKS)
        results = await self._rounds.run(self._specs.survey(commit, attempt.required), attempt.worker)
        if not results.setup_failure:
            _keep(self._sound, commit, results)
        return results

    def learn(self, commit: str, results: Results, starting_from: RequiredChecks | None = None) -> None:
        """From a commit that is now the branch's tip."""
        self.on_the_tip = results
        _keep(self._sound, commit, results)
        required = (starting_from or self._required).after(results)
        if required != self._required:
            self._store.record(ChecksChanged(required=required))

    def _against_the_tip(self) -> tuple[RequiredChecks, Results]:
        return self._required, self.on_the_tip

    async def _verify(
        self,
        attempt: Attempt,
        patch: Patch,
        worker: Worker,
        own: Sequence[str],
        standard: Callable[[], tuple[RequiredChecks, Results]],
    ) -> Verdict:
        """`standard` is asked each time, since other stories land while this one is checked."""
        spec = self._specs.check(patch.commit, standard()[0], attempt.story.id, own)
        key = (patch.tree, *(each.command for each in spec.checks))
        if known := self._known.get(key):
            verdict = judge(known, *standard(), own)
            if _still_holds(verdict, spec, attempt):
                return verdict
        self._store.set_phase(attempt.story.id, Phase.CHECKS)
        verdict = judge(await self._rounds.run(spec, worker), *standard(), own)
        failure = verdict.fault
        if failure and self._may_be_flaky(failure, standard()[1], patch):
            again = await self._rounds.run_again(spec, failure, worker)
            verdict = judge(again, *standard(), own) if again else verdict
        if not verdict.results.setup_failure:  # a registry may be down for a while
            _keep(self._known, key, verdict.results)
        return verdict

    def _may_be_flaky(self, failure: Result, base: Results, patch: Patch) -> bool:
        """The story's own new tests have no such excuse."""
        if failure.kind == Kind.SETUP or not failure.failed or failure.lacks:
            return False
        if patch.commit == patch.base:
            return True
        if failure.tests.failed:
            return failure.tests.failed.keys() <= base.tests.names
        written = (change.path for change in changes(self._git, patch.base, patch.tree) if change.kind == "A")
        return not any(_stem(path) in failure.output for path in filter(is_test_file, written))


def _still_holds(verdict: Verdict, spec: CheckSpec, attempt: Attempt) -> bool:
    """A failure stands until a person queues the story again, who may have fixed its cause outside the tree."""
    if verdict.fault:
        return bool(attempt.history.tries)
    return len(verdict.results.checks) == len(spec.checks)


def _stem(path: str) -> str:
    return posixpath.splitext(posixpath.basename(path))[0]


def _keep[Key](results: dict[Key, Results], key: Key, value: Results) -> None:
    results.pop(key, None)
    results[key] = value
    if len(results) > KEPT_RESULTS:
        del results[next(iter(results))]
