"""Before the first call: do setup and the checks work, inside the wall?"""

import asyncio
import itertools
from collections.abc import Callable

from ralph import ecosystems
from ralph.checks.check import CheckSpec
from ralph.checks.required import RequiredChecks
from ralph.checks.results import TIMED_OUT, Result, Results
from ralph.ecosystems.base import Kind
from ralph.errors import Exit, RalphError
from ralph.files import delete
from ralph.git.branch import Branch
from ralph.git.command import locked
from ralph.logs import PICTURES, PREFLIGHT, RAW, READABLE
from ralph.prd.browser import asking_for_a_browser
from ralph.prd.story import Story
from ralph.process.wall import advice
from ralph.process.worker import Worker
from ralph.run.browsers import Browsers
from ralph.run.checker import Checker
from ralph.run.commit_trial import try_committing
from ralph.run.diagnosis import fix_for_missing, leftover_warnings, likely_causes
from ralph.run.outline import Outline, outline
from ralph.run.plan import Plan, starting_point
from ralph.run.pool import WorkerPool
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
        pool: WorkerPool,
        browsers: Browsers,
    ) -> None:
        self._plan = plan
        self._repository = plan.repository
        self._branch = branch
        self._store = store
        self._specs = specs
        self._checker = checker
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

    async def run(self, required: RequiredChecks, stories: list[Story], stop: Callable[[], bool]) -> None:
        """`stories` are those that the run may get to."""
        calls_agents = self._plan.calls_agents and bool(stories)
        tip = self._starting_point()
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
        if tip != self._branch.tip and not await asyncio.to_thread(self._branch.advance, tip):
            raise RalphError(f"{self._branch.name} moved during the preflight. Run the same command again.")
        self._store.record(e.RunReady(tip=tip, target=self._repository.current_branch()))

    def _starting_point(self) -> str:
        git = self._repository.git
        state = self._store.state
        tip = starting_point(git, self._branch.look(), state) or self._repository.empty_commit()
        landed = [history.landed for history in state.histories.values() if history.landed]
        last = max(landed, key=lambda landing: landing.at, default=None)
        if last and not git.is_ancestor(last.commit, tip):
            name = self._branch.name
            self._store.notice(
                f"{last.story} landed as {last.commit[:12]}, which is not on {name}. That is as it should be "
                f"after a squash or a rebase; otherwise stop, and run `git branch -f {name} {last.commit[:12]}`."
            )
        return tip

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
            for warning in leftover_warnings(results):
                self._store.notice(warning)
            self._require_mendable(results)
            self._judge(results, required, spec.room.commit)
            if stories and not results.setup_failure:
                await self._try_committing(spec.room.commit, stories[0], results.has_hooks, worker)
            if self._plan.calls_agents and (asking := asking_for_a_browser(stories)):
                await self._browsers.provide(asking, worker)

    async def _check(self, spec: CheckSpec, worker: Worker, stories: int) -> Results:
        settings = self._plan.settings
        if settings.serial_checks or min(settings.jobs, stories) < 2 or not spec.checks:
            return await self._checker.run(spec, worker)
        with self._pool.worker(_TWIN, "", worker.stop, quiet=True) as twin:
            return await self._checker.run_twice_at_once(spec, worker, twin)

    async def _try_committing(self, tip: str, story: Story, has_hooks: bool, worker: Worker) -> None:
        obstacle = await asyncio.to_thread(try_committing, self._plan, self._specs, tip, story, has_hooks, worker)
        if obstacle and obstacle.is_final:
            raise RalphError(obstacle.text)
        if obstacle:
            self._store.notice(obstacle.text)

    def _judge(self, results: Results, required: RequiredChecks, tip: str) -> None:
        failure = results.setup_failure
        if failure and failure.service and self._plan.settings.allow_red:
            self._store.notice(f"So far {failure.summary}. No story lands until it does.")
        elif failure:
            if (lock := self._repository.common_dir / "config.lock").exists():  # submodules write settings
                raise RalphError(locked(lock), Exit.STORIES_LEFT)
            if failure.service:
                raise RalphError(
                    f"Before any story has begun, {failure.summary}.\n{failure.output}\n{self._hints(failure, tip)}"
                    f"Correct [services.{failure.service}] in ralph.toml, or pass --allow-red to have a story mend it."
                )
            raise RalphError(
                f"Setup does not work: {failure.summary}.\n{failure.output}\n{self._hints(failure, tip)}"
                "Fix it, or set the right commands as `setup = [...]` in ralph.toml (an empty list for none). "
                "`ralph init` looks for some that work."
            )
        stopping = [result for result in results.checks if result.command in required.after(results).stopping]
        is_refused = stopping and not self._plan.settings.allow_red
        # Other `checks` take the place of those that are remembered only once a run goes ahead with them.
        if not is_refused or required.configured == self._store.state.required.configured:
            self._checker.learn(results, starting_from=required)
        if is_refused:
            raise self._refusal(stopping[0], tip, has_passed=stopping[0].command in required.passed)
        for result in results.checks:
            if not result.passed:
                self._store.notice(f"{_standing(result)}. It is enforced from the next time that it passes.")

    def _refusal(self, failure: Result, tip: str, has_passed: bool) -> RalphError:
        remembered = " It has passed for this project before, so it stays required." if has_passed else ""
        return RalphError(
            f"The checks fail before any story has begun: {failure.summary}.{remembered}\n{failure.output}\n"
            f"{self._hints(failure, tip)}Ways forward: fix it and commit (on {self._branch.name}, if that has stories "
            "already); set `checks` or `setup` in ralph.toml, or have `ralph init` find some that work; or start with "
            "--allow-red to have a story fix it."
        )

    def _hints(self, failure: Result, tip: str) -> str:
        if failure.lacks:
            return f"{fix_for_missing(failure)}.\n"
        hints = likely_causes(self._repository, self._specs.detection(tip))
        if self._plan.wall and not (hints or failure.exit_code == TIMED_OUT):
            hints.append(advice.IN_GENERAL)
        return "".join(f"{hint}\n" for hint in hints)

    def _require_mendable(self, results: Results) -> None:
        """Also for a check that may fail, since no story could open the wall or put a tool on this machine."""
        for result in (*results.setup, *results.checks):
            if result.opened_by:
                raise RalphError(
                    f"Before any story has begun, {result.summary}.\n{result.output}\n"
                    "Add that line if the agent may have the same access, or set `checks` or `setup` without it."
                )
            if result.kind != Kind.LINT and not result.service and (fix := ecosystems.how_to_install(result.lacks)):
                raise RalphError(f"{result.summary}. {fix}, or set `checks` or `setup` without it.")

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
