"""Before the first call: do setup and the checks work, inside the wall?"""

import asyncio
import itertools
from collections.abc import Callable

from ralph.checks.check import CheckSpec
from ralph.checks.required import RequiredChecks
from ralph.checks.results import Result, Results
from ralph.errors import RalphError
from ralph.files import delete
from ralph.git.branch import Branch
from ralph.git.patch import make_merge
from ralph.landing.ledger import Ledger
from ralph.landing.message import merge_message
from ralph.logs import PICTURES, PREFLIGHT, RAW, READABLE
from ralph.prd.browser import asking_for_a_browser
from ralph.prd.story import Story
from ralph.process.worker import Worker
from ralph.run.browsers import Browsers
from ralph.run.checker import Checker
from ralph.run.commit_trial import try_committing
from ralph.run.diagnosis import fix_for_missing, leftover_warnings
from ralph.run.outline import Outline, outline
from ralph.run.plan import Plan, starting_point
from ralph.run.pool import WorkerPool
from ralph.run.refusals import Refusals
from ralph.run.rounds import Rounds
from ralph.run.specs import Specs
from ralph.store import events as e
from ralph.store.event_store import EventStore
from ralph.store.project import candidates
from ralph.text import count, money, some

API_KEY_STORY_CAP = 10
_TWIN = f"{PREFLIGHT}-twin"


class Preflight:
    def __init__(
        self,
        plan: Plan,
        branch: Branch,
        store: EventStore,
        specs: Specs,
        checker: Checker,
        rounds: Rounds,
        pool: WorkerPool,
        browsers: Browsers,
    ) -> None:
        self._plan = plan
        self._repository = plan.repository
        self._branch = branch
        self._store = store
        self._specs = specs
        self._checker = checker
        self._rounds = rounds
        self._pool = pool
        self._browsers = browsers

    def is_due(self, required: RequiredChecks) -> bool:
        """For a run with no story to start: whether what the journal says of the checks may no longer hold."""
        state = self._store.state
        tip = self._branch.look()
        if state.red:
            return True
        if not (tip and state.first_ready):
            return False
        known = state.required
        same_checks = (known.configured, known.proposed) == (required.configured, required.proposed)
        return tip != state.verified_tip or not same_checks

    async def run(
        self, ledger: Ledger, required: RequiredChecks, stories: list[Story], stop: Callable[[], bool]
    ) -> None:
        """`stories` are those that the run may get to."""
        calls_agents = self._plan.calls_agents and bool(stories)
        self._require_a_free_branch()
        tip = self._starting_point(ledger)
        await asyncio.to_thread(self._branch.require_unlocked)
        await self._tell_of_uncommitted_changes()
        spec = self._specs.survey(tip, required)
        self._announce(outline(self._specs, self._plan.settings, tip, required))
        self._tell_of_wall()
        billing = asyncio.create_task(self._tell_of_billing()) if calls_agents else None
        try:
            await self._try_out(spec, required, stories, stop)
        finally:
            if billing:
                await billing
        self._require_a_free_branch()
        if tip != self._branch.tip and not await asyncio.to_thread(self._branch.advance, tip):
            raise RalphError(f"{self._branch.name} moved during the preflight. Run the same command again.")
        is_a_continuation = ledger.base and ledger.places
        target = ledger.base.branch if ledger.base and is_a_continuation else self._repository.current_branch()
        self._store.record(e.RunReady(tip=tip, target=target))

    def _require_a_free_branch(self) -> None:
        if command := self._branch.busy_with():
            raise self._branch.in_use(command)

    def _starting_point(self, ledger: Ledger) -> str:
        git, branch = self._repository.git, self._branch
        tip = starting_point(git, ledger, self._store.state) or self._repository.empty_commit()
        own, remote = ledger.tips.own, ledger.tips.remote
        if own and not branch.tip and remote and tip == own:
            self._store.notice(f"Going on from {remote.name}.")
        if not (ledger.is_merged and ledger.base and own and tip != own):
            return tip
        self._store.notice(f"{branch.name} has been merged, so it goes on from {ledger.base.name}.")
        is_shared = branch.is_checked_out or (remote and not git.is_ancestor(remote.commit, tip))
        last = remote.commit if remote and ledger.is_remote_merged else own
        if not is_shared or git.is_ancestor(last, tip):
            return tip
        # It was squashed. This has the base's files, and still needs no forced push.
        message = merge_message(ledger.base.name, branch.name)
        return make_merge(git, git.tree_of(tip), (last, tip), message, signed=self._repository.commit_habits.signs)

    async def _tell_of_uncommitted_changes(self) -> None:
        projects = (self._plan.project, *candidates(self._repository.root))
        ours = {path for project in projects for path in project.protected()}
        ours |= set(self._repository.untracked.instructions)  # the agent gets these
        if changed := await asyncio.to_thread(self._repository.uncommitted, ours):
            which = f"{count(len(changed), 'file')}: {some(changed, 3)}"
            self._store.notice(f"Uncommitted changes in your checkout are left out ({which}).")

    def _announce(self, planned: Outline) -> None:
        for label, commands in planned.lists().items():
            self._store.notice(f"{label}: {commands}")
        if planned.refusal:
            raise RalphError(f"{planned.refusal}\nOr set other `checks` in ralph.toml (an empty list for none).")
        for gap in planned.gaps():
            self._store.notice(gap)

    async def _try_out(
        self, spec: CheckSpec, required: RequiredChecks, stories: list[Story], stop: Callable[[], bool]
    ) -> None:
        for name, suffix in itertools.product((PREFLIGHT, _TWIN), (READABLE, RAW, PICTURES)):
            delete(self._plan.project.logs / (name + suffix))
        with self._pool.worker(PREFLIGHT, "", stop) as worker:
            results = await self._check(spec, worker, len(stories))
            results = await self._without_flakes(spec, results, required, worker)
            for warning in leftover_warnings(results):
                self._store.notice(warning)
            self._judge(results, required, spec.room.commit)
            first = next((story for story in stories if story.id not in self._store.state.chores), None)
            if first and not results.setup_failure:
                await self._try_committing(spec.room.commit, first, results.has_hooks, worker)
            if self._plan.calls_agents and (asking := asking_for_a_browser(stories)):
                await self._browsers.provide(asking, worker)

    async def _check(self, spec: CheckSpec, worker: Worker, stories: int) -> Results:
        settings = self._plan.settings
        if settings.serial_checks or min(settings.jobs, stories) < 2 or not spec.checks:
            return await self._rounds.run(spec, worker)
        with self._pool.worker(_TWIN, "", worker.stop, quiet=True) as twin:
            return await self._rounds.run_twice_at_once(spec, worker, twin)

    async def _without_flakes(
        self, spec: CheckSpec, results: Results, required: RequiredChecks, worker: Worker
    ) -> Results:
        """One unlucky run must neither stop the start nor excuse a test for the whole night."""
        stopping = required.after(results).stopping
        failures = (result for result in results.checks if result.command in stopping and result.tests.failed)
        failure = next(failures, None)
        again = failure and await self._rounds.run_again(spec, failure, worker)
        if again and not again.tests.failed:
            self._store.notice(f"Flaky, since it failed and then passed: {some(again.flaky, 3)}.")
        return again or results

    async def _try_committing(self, tip: str, story: Story, has_hooks: bool, worker: Worker) -> None:
        obstacle = await asyncio.to_thread(try_committing, self._plan, self._specs, tip, story, has_hooks, worker)
        if obstacle and obstacle.is_final:
            raise RalphError(obstacle.text)
        if obstacle:
            self._store.notice(obstacle.text)

    def _judge(self, results: Results, required: RequiredChecks, tip: str) -> None:
        refusals = Refusals(self._plan, self._specs.detection(tip))
        allow_red = self._plan.settings.allow_red
        refusals.require_mendable(results)
        if failure := results.setup_failure:
            if not (failure.service and allow_red):
                raise refusals.for_setup(failure)
            self._store.notice(f"So far {failure.summary}. No story lands until it does.")
        stopping = [result for result in results.checks if result.command in required.after(results).stopping]
        is_refused = stopping and not allow_red
        # Other `checks` take the place of those that are remembered only once a run goes ahead with them.
        if not is_refused or required.configured == self._store.state.required.configured:
            self._checker.learn(tip, results, starting_from=required)
        if is_refused:
            raise refusals.for_check(stopping[0], has_passed=stopping[0].command in required.passed)
        for result in results.checks:
            if not result.passed:
                self._store.notice(f"{_standing(result)}. It is enforced from the next time that it passes.")

    def _tell_of_wall(self) -> None:
        wall = self._plan.wall
        if wall and self._plan.settings.allow_hosts and not wall.nests:
            self._store.notice(
                "For allow_hosts, the agent runs in its own sandbox, which cannot start inside Ralph's wall here. "
                "Setup, checks and hooks stay inside the wall."
            )

    async def _tell_of_billing(self) -> None:
        for agent in {agent.name: agent for agent in self._plan.all_agents}.values():
            if not await asyncio.to_thread(agent.bills_per_token, self._repository.root):
                continue
            cap = "It reports no cost."
            if agent.reports_cost:
                if not self._store.state.story_cost_cap:
                    self._store.record(e.StoryCostCapped(dollars=API_KEY_STORY_CAP))
                cap = f"A story is parked at {money(self._store.state.story_cost_cap)}."
            self._store.notice(f"{agent.name} uses no subscription, so this run is billed per token. {cap}")


def _standing(result: Result) -> str:
    if result.lacks:
        return f"{result.summary}. {fix_for_missing(result)}"
    return f"`{result.command}` {'fails already' if result.failed else 'has nothing to check yet'}"
