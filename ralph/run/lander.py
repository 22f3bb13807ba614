"""Taking candidates through the merge queue and onto the branch. Nothing else moves the branch during a run."""

import asyncio
import contextlib
import re
import time
from collections.abc import AsyncIterator

from ralph.build.build import SEEN_IN_A_BROWSER
from ralph.checks.results import Result, Results
from ralph.checks.verdict import Verdict
from ralph.errors import Cancelled, Exit, RalphError
from ralph.git.branch import Branch
from ralph.git.patch import Patch
from ralph.landing.merge_queue import Entry, MergeQueue
from ralph.prd.browser import browser_criteria
from ralph.proof.evidence import listed
from ralph.run.attempt import TICK_SECONDS, Attempt, AttemptFailed, Candidate, rejection
from ralph.run.builder import replay_onto
from ralph.run.checker import Checker
from ralph.run.currency import require_current, require_nothing_missing
from ralph.run.plan import Plan
from ralph.run.specs import Specs
from ralph.store.backlog import Backlog
from ralph.store.event_store import EventStore
from ralph.store.events import DONE_IN, ChoreEnded, Landing, Outcome, Phase, TipVerified
from ralph.text import duration, one_line, some

MAX_LISTED_FILES = 100
_NOTHING = re.compile(r"\W*(none|nothing|n/?a|no)?\W*$", re.IGNORECASE)


class Lander:
    def __init__(
        self, plan: Plan, branch: Branch, store: EventStore, backlog: Backlog, specs: Specs, checker: Checker
    ) -> None:
        self._patience = plan.settings.check_timeout * 60
        self._repository = plan.repository
        self._branch = branch
        self._store = store
        self._backlog = backlog
        self._specs = specs
        self._checker = checker
        self._queue = MergeQueue()
        self._joining = asyncio.Lock()
        self._moving = asyncio.Lock()
        self._queue_changed = asyncio.Event()

    async def verified_tip(self, attempt: Attempt) -> str:
        """The branch's tip. If it has commits that Ralph has not checked, they are checked first."""
        async with self._moving:
            tip = self._branch.look()
            if tip == self._store.state.verified_tip:
                return tip
            self._backlog.follow_git()
            require_nothing_missing(self._backlog, self._store.state)
        verdict = await self._checker.verify_tip(attempt, tip)
        if verdict.fault:
            raise RalphError(
                f"{self._branch.name} has new commits, up to {tip[:12]}, on which {verdict.fault.summary}:\n"
                f"{verdict.fault.output}\nFix the branch, then start again.",
                Exit.STORIES_LEFT,
            )
        if tip == self._branch.tip:  # or a story has landed on it meanwhile, and knows better
            self._checker.learn(tip, verdict.results)
            self._store.record(TipVerified(commit=tip))
        return tip

    async def land(self, attempt: Attempt, candidate: Candidate) -> None:
        """Joins the queue again whenever what it was built on has failed or moved. That costs no attempt."""
        while True:
            async with self._in_queue(attempt, candidate.patch) as (entry, conflicts):
                verdict = await self._verdict_at_the_front(attempt, entry, conflicts)
                if verdict is None:
                    continue
                if not verdict.fault and entry.patch.base != candidate.patch.base:
                    _require_no_fewer_tests(self._checker.on_the_tip, verdict.results, candidate.gained)
                if not verdict.fault and await self._advance(attempt, candidate, entry, verdict):
                    return
            tip = await self.verified_tip(attempt)  # a person's commit on the branch may be what is wrong
            if verdict.fault and tip == entry.patch.base:
                raise await self._blame(attempt, candidate.patch, tip, verdict.fault)

    async def land_chore(self, attempt: Attempt, candidate: Candidate) -> None:
        """A chore runs alone, so it needs no queue. If a person moves the branch meanwhile, it begins again."""
        patch = candidate.patch
        verdict = await self._checker.verify(attempt, patch)
        if verdict.fault:
            failure = rejection(verdict.fault)
            if attempt.history.briefed or attempt.history.accepted:
                raise failure
            feedback = f"Git met no conflict, but with its result {verdict.fault.explanation}"
            raise AttemptFailed(Outcome.CONFLICT, failure.reason, feedback)
        async with self._moving:
            is_in_place = await self._free_tip(attempt) == patch.base
            if attempt.cancelled.is_set():
                raise Cancelled
            if not (is_in_place and await self._move_branch(patch.commit)):
                raise AttemptFailed(Outcome.DEFERRED, f"{self._branch.name} has moved")
            self._checker.learn(patch.commit, verdict.results)
            self._store.record(ChoreEnded(story=attempt.story.id, commit=patch.commit, evidence=candidate.evidence))
            self._backlog.follow_git()

    async def _verdict_at_the_front(self, attempt: Attempt, entry: Entry, conflicts: list[str]) -> Verdict | None:
        """Checks the entry while those ahead are checked, and waits for them. None if one of them has failed."""
        early = None if conflicts else await self._verify_unless_stale(attempt, entry)
        if early and early.fault:
            self._drop(entry)  # at once, so that those behind need not wait
        await self._wait_for_turn(attempt, entry)
        if entry.is_stale:
            return None
        if conflicts:
            raise _conflict(conflicts)
        if early and early.fault:
            return early
        return await self._checker.verify(attempt, entry.patch)  # what has landed may have added checks

    @contextlib.asynccontextmanager
    async def _in_queue(self, attempt: Attempt, patch: Patch) -> AsyncIterator[tuple[Entry, list[str]]]:
        async with self._joining:
            ahead = self._queue.last
            parent = ahead.patch.commit if ahead else self._branch.tip
            conflicts: list[str] = []
            if parent != patch.base:
                replayed = await replay_onto(self._specs, attempt, patch, parent)
                patch, conflicts = replayed.patch, replayed.conflicts
            entry = Entry(patch, ahead)
            if not conflicts:
                self._queue.join(entry)
        try:
            yield entry, conflicts
        finally:
            self._drop(entry)

    async def _verify_unless_stale(self, attempt: Attempt, entry: Entry) -> Verdict | None:
        try:
            return await self._checker.verify(attempt, entry.patch, entry)
        except Cancelled:
            if not entry.is_stale:
                raise
            return None

    async def _wait_for_turn(self, attempt: Attempt, entry: Entry) -> None:
        while entry.must_wait:
            if attempt.cancelled.is_set():
                raise Cancelled
            self._store.set_phase(attempt.story.id, Phase.QUEUE)
            self._queue_changed.clear()
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._queue_changed.wait(), TICK_SECONDS)

    def _drop(self, entry: Entry) -> None:
        self._queue.drop(entry)
        self._queue_changed.set()

    async def _advance(self, attempt: Attempt, candidate: Candidate, entry: Entry, verdict: Verdict) -> bool:
        """False if someone else has moved the branch."""
        uncovered = self._specs.uncovered(entry.patch.commit, candidate.paths, verdict.results.checks)
        landing = _landing(attempt, candidate, entry.patch.commit, verdict, uncovered)
        async with self._moving:
            if await self._free_tip(attempt) != entry.patch.base:
                return False
            require_current(attempt, self._backlog)
            self._store.record(landing)
            if not await self._move_branch(landing.commit):
                return False
            self._queue.land(entry)
            self._checker.learn(landing.commit, verdict.results)
            self._backlog.mark_done(landing)
        attempt.worker.log.note(f"Landed as {landing.commit[:12]}.")
        return True

    async def _free_tip(self, attempt: Attempt) -> str:
        """Waits for a person's rebase, merge or bisect, whose end or abort would undo a landing."""
        deadline = time.monotonic() + self._patience
        announced = ""
        while True:
            tip = self._branch.look()
            if not (command := self._branch.busy_with()):
                return tip
            if time.monotonic() > deadline:
                raise self._branch.in_use(command)
            if command != announced:
                announced = command
                self._store.notice(
                    f"Waiting up to {duration(self._patience)} for your {command} of {self._branch.name}."
                )
            if await asyncio.to_thread(attempt.cancelled.wait, 5 * TICK_SECONDS):
                raise Cancelled

    async def _move_branch(self, commit: str) -> bool:
        """In a thread, since a filter in the user's checkout can stall it."""
        try:
            return await asyncio.to_thread(self._branch.advance, commit)
        except Cancelled:
            self._store.notice(
                f"git may still be updating your checkout of {self._branch.name}, and is left to finish."
            )
            raise

    async def _blame(self, attempt: Attempt, patch: Patch, tip: str, fault: Result) -> AttemptFailed:
        """A story that is sound by itself loses no attempt for what landed beside it."""
        if tip == patch.base:
            return rejection(fault)
        await self._checker.require_passing(attempt, patch)
        landed = self._repository.commits_between(patch.base, tip)
        return AttemptFailed(
            Outcome.CONFLICT,
            f"{fault.summary} only together with what landed meanwhile",
            "This story's work passes the checks alone, but not together with what has landed since it began:\n"
            f"{landed}\nThe folder now holds both. Make them work together. {fault.explanation}",
        )


def _require_no_fewer_tests(tip: Results, merged: Results, gained: int) -> None:
    """The proof saw only the story's own base. Its settings may leave out tests that have landed since."""
    passing = set(merged.tests.passed)
    lost = [name for name in tip.tests.passed if name not in passing]
    if lost and len(merged.tests.passed) < len(tip.tests.passed) + gained:
        raise AttemptFailed(
            Outcome.CONFLICT,
            "fewer tests pass together with what landed meanwhile",
            f"Other stories have landed, and with this one's work these tests no longer run: {some(lost, 10)}. "
            "The folder now holds both. Keep the new tests running and passing.",
        )


def _conflict(paths: list[str]) -> AttemptFailed:
    reason = f"it conflicts with the branch in {some(paths)}"
    return AttemptFailed(Outcome.CONFLICT, reason, "The last call's work was finished, but could not be merged.")


def _landing(attempt: Attempt, candidate: Candidate, commit: str, verdict: Verdict, uncovered: list[str]) -> Landing:
    how = f"passed {one_line(', '.join(verdict.passed), 200)}" if verdict.passed else "unchecked"
    if uncovered:
        how = f"unchecked, since {some(uncovered, 3, '; ')}"
    if verdict.failing:
        how = f"unchecked, since {one_line(', '.join(verdict.failing), 200)} fails"
    unverified = _unverified(attempt)
    if unverified:
        how += f"; unverified: {one_line('; '.join(unverified), 200)}"
    learned = one_line(candidate.claim.get("LEARNINGS", ""), 1000)
    return Landing(
        story=attempt.story.id,
        commit=commit,
        checks=verdict.passed,
        failing=verdict.failing,
        uncovered=uncovered,
        unverified=unverified,
        files=candidate.paths[:MAX_LISTED_FILES],
        notes=f"{DONE_IN}{commit[:12]}, {how}. {learned}".strip(),
        change=candidate.change,
        review=candidate.review,
        evidence=candidate.evidence,
        flaky=listed([*candidate.flaky, *verdict.results.flaky]),
    )


def _unverified(attempt: Attempt) -> list[str]:
    """By the call that finished the work, also where a person has accepted that since."""
    work = attempt.history.work
    claim = (work and work.claim) or {}
    unseen = [] if SEEN_IN_A_BROWSER in claim else browser_criteria(attempt.story)
    admitted = claim.get("UNVERIFIED", "")
    items = [] if _NOTHING.match(admitted) else re.split(r"(?m)^\s*[-*] ", admitted)
    return list(dict.fromkeys(filter(None, map(one_line, [*unseen, *items]))))
