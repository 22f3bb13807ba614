"""Handing rounds of checks to workers, so that none fails for what ran beside it."""

import asyncio

from ralph.checks.check import CheckSpec, check, check_side_by_side
from ralph.checks.results import Result, Results
from ralph.ecosystems.base import Kind
from ralph.errors import Cancelled
from ralph.landing.commit import CommitSpec, Draft, commit
from ralph.process.worker import Worker
from ralph.run.attempt import TICK_SECONDS
from ralph.run.turns import Turns
from ralph.store.event_store import EventStore
from ralph.store.settings import Settings

PORT_PAUSES = (1, 5, 25)
"""In units of `retry_seconds`."""


class Rounds:
    def __init__(self, store: EventStore, settings: Settings) -> None:
        self._store = store
        self._settings = settings
        self._turns = Turns(one_at_a_time=settings.serial_checks)

    async def run(self, spec: CheckSpec, worker: Worker) -> Results:
        """Another round or an agent may hold a port that a check needs, and that is no story's fault."""
        results = await self._run_once(spec, worker)
        for pause in PORT_PAUSES if self._settings.jobs > 1 else ():
            failures = (result for result in results.in_order if result.command not in spec.may_fail)
            blocked = next((result for result in failures if result.found_its_port_taken), None)
            if not blocked:
                break
            self._go_one_at_a_time(f"{blocked.label} found its port in use")
            await _sleep(pause * self._settings.retry_seconds, worker)
            results = await self._run_once(spec, worker)
        return results

    async def run_again(self, spec: CheckSpec, failure: Result, worker: Worker) -> Results | None:
        """Alone, in a new clean room. None if the tests that failed do so again by themselves.

        If they pass, all run: a test that fails only after another would fail in every fresh clone.
        """
        worker.log.say(f"Once more, alone, since {failure.summary}.")
        if failure.tests.selection and await self.fails_again(spec, failure, worker):
            return None
        again = await self._run_once(spec, worker, alone=True)
        return again.model_copy(update={"flaky": list(failure.tests.failed) or [failure.label]})

    async def fails_again(self, spec: CheckSpec, failure: Result, worker: Worker) -> bool:
        """Alone, and with only the failed tests where they can be chosen."""
        narrowed = spec.leading_to([failure.command]).model_copy(update={"only": failure.tests.selection})
        again = (await self._run_once(narrowed, worker, alone=True)).of(failure.command)
        if again and failure.tests.failed:
            return not again.tests.failed.keys().isdisjoint(failure.tests.failed)
        return bool(again and again.failed)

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
            self._go_one_at_a_time(f"{clash.label} fails when it runs twice at once")
        return alone

    async def commit(self, spec: CommitSpec, worker: Worker) -> Draft | Result:
        async with self._turns.turn():  # hooks often run the tests
            return await asyncio.to_thread(commit, spec, worker)

    async def _run_once(self, spec: CheckSpec, worker: Worker, *, alone: bool = False) -> Results:
        async with self._turns.turn(alone=alone):
            return await asyncio.to_thread(check, spec, worker)

    def _go_one_at_a_time(self, why: str) -> None:
        if not self._turns.one_at_a_time:
            self._turns.one_at_a_time = True
            self._store.notice(
                f"{why}, so the checks run one at a time. Agents still work side by side. "
                "For a server or a database of its own in each checkout, use [services] in ralph.toml."
            )


async def _sleep(seconds: float, worker: Worker) -> None:
    for _ in range(round(seconds / TICK_SECONDS)):
        if worker.stop():
            raise Cancelled
        await asyncio.sleep(TICK_SECONDS)
