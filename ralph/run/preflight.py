"""Before the first call: do the checks pass, and will the sandbox work for this project?"""

import asyncio
import os
from collections.abc import Awaitable, Callable

from ralph import ecosystems
from ralph.agents.base import Mode, Sandbox
from ralph.build.extras import folders_of, is_in_output
from ralph.checks.check import CheckSpec
from ralph.checks.required import RequiredChecks
from ralph.checks.results import Result, Results
from ralph.errors import Exit, RalphError
from ralph.git.branch import Branch
from ralph.git.command import locked
from ralph.git.repository import within
from ralph.logs import PREFLIGHT, RAW, READABLE
from ralph.process import sandbox
from ralph.run.checker import Checker
from ralph.run.plan import Plan
from ralph.run.pool import WorkerPool
from ralph.run.specs import Specs
from ralph.store import events as e
from ralph.store.event_store import EventStore
from ralph.store.project import candidates
from ralph.text import count, money, some

API_KEY_STORY_CAP = 10


class Preflight:
    def __init__(
        self, plan: Plan, branch: Branch, store: EventStore, specs: Specs, checker: Checker, pool: WorkerPool
    ) -> None:
        self._plan = plan
        self._repository = plan.repository
        self._branch = branch
        self._store = store
        self._specs = specs
        self._checker = checker
        self._pool = pool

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

    async def run(self, required: RequiredChecks, calls_agents: bool, stop: Callable[[], bool]) -> Sandbox:
        """Returns what the agents' sandbox needs on this machine."""
        tip = self._starting_point()
        await asyncio.to_thread(self._branch.require_unlocked)
        await self._tell_of_uncommitted_changes()
        spec = self._specs.survey(tip, required)
        self._announce(spec)
        walls = self._probe_sandbox() if calls_agents else None
        billing = asyncio.create_task(self._tell_of_billing()) if calls_agents else None
        try:
            await self._check(spec, required, walls, stop)
        finally:
            if billing:
                await billing
        if tip != self._branch.tip and not await asyncio.to_thread(self._branch.advance, tip):
            raise RalphError(f"{self._branch.name} moved during the preflight. Run the same command again.")
        self._store.record(e.RunReady(tip=tip, target=self._repository.current_branch()))
        return self._sandbox(walls)

    def _starting_point(self) -> str:
        git = self._repository.git
        state = self._store.state
        tip = self._branch.look()
        head = git.resolve("HEAD")
        # A branch of Ralph's that has been merged, or never got a commit, goes on from where the user is.
        if not tip or (head and state.first_ready and git.is_ancestor(tip, head)):
            tip = head or self._repository.empty_commit()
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
        if changed := await asyncio.to_thread(self._repository.uncommitted, ours):
            which = f"{count(len(changed), 'file')}: {some(changed, 3)}"
            self._store.notice(f"Uncommitted changes in your checkout are left out ({which}).")

    def _announce(self, spec: CheckSpec) -> None:
        if spec.room.setup:
            self._store.notice(f"Setup: {'; '.join(spec.room.setup)}")
        if spec.checks:
            self._store.notice(f"Checks: {'; '.join(each.command for each in spec.checks)}")
        else:
            self._store.notice("Checks: none found. Until there is one, stories are shown as unchecked.")

    async def _check(
        self, spec: CheckSpec, required: RequiredChecks, walls: sandbox.Walls | None, stop: Callable[[], bool]
    ) -> None:
        for suffix in (READABLE, RAW):
            (self._plan.project.logs / (PREFLIGHT + suffix)).unlink(missing_ok=True)
        confined = spec.model_copy(update={"walls": walls}) if walls and spec.checks else None
        with self._pool.worker(PREFLIGHT, "", stop) as worker:
            if confined and self._plan.settings.jobs > 1 and not self._plan.settings.serial_checks:
                with self._pool.worker(PREFLIGHT, "", stop) as second:  # both at once, at no cost in time
                    outside, inside = await _both(self._checker.run(spec, worker), self._checker.run(confined, second))
                self._judge(outside, required)
            else:
                outside = await self._checker.run(spec, worker)
                self._judge(outside, required)
                inside = await self._checker.run(confined, worker) if confined else outside
        self._compare(outside, inside)

    def _judge(self, results: Results, required: RequiredChecks) -> None:
        if failure := results.setup_failure:
            if (lock := self._repository.common_dir / "config.lock").exists():  # submodules and husky write settings
                raise RalphError(locked(lock), Exit.STORIES_LEFT)
            raise RalphError(
                f"Setup does not work: {failure.summary}.\n{failure.output}\n{self._lacking()}"
                "Fix it, or set the right commands as `setup = [...]` in ralph.toml (an empty list for none)."
            )
        stopping = [result for result in results.checks if result.command in required.after(results).stopping]
        is_refused = stopping and not self._plan.settings.allow_red
        # Other `checks` take the place of those that are remembered only once a run goes ahead with them.
        if not is_refused or required.configured == self._store.state.required.configured:
            self._checker.learn(results, starting_from=required)
        if is_refused:
            raise self._refusal(stopping[0], has_passed=stopping[0].command in required.passed)
        for result in results.checks:
            if not result.passed:
                what = "fails already" if result.failed else "has nothing to check yet"
                self._store.notice(f"`{result.command}` {what}. It is enforced from the next time that it passes.")

    def _refusal(self, failure: Result, has_passed: bool) -> RalphError:
        remembered = " It has passed for this project before, so it stays required." if has_passed else ""
        return RalphError(
            f"The checks fail before any story has begun: {failure.summary}.{remembered}\n{failure.output}\n"
            f"{self._lacking()}Ways forward: fix it and commit (on {self._branch.name}, if that has stories "
            "already); set `checks` or `setup` in ralph.toml; or start with --allow-red to have a story fix it."
        )

    def _lacking(self) -> str:
        root = self._repository.root
        expected = [*self._plan.project.protected(), *self._repository.included]
        missing = [
            path
            for path in self._repository.ignored()
            if not within(path, expected)
            and not any(ecosystems.is_installed(root / each) for each in folders_of(path))
            and not is_in_output(root, path)
        ]
        if not missing:
            return ""
        return (
            f"Your checkout has ignored files that a fresh one lacks: {some(missing, 8)}. "
            "Name those that are needed in .worktreeinclude.\n"
        )

    def _probe_sandbox(self) -> sandbox.Walls | None:
        is_wanted = self._store.state.permissions == Mode.SANDBOX
        if not (is_wanted and any(agent.needs_sandbox_probe for agent in self._plan.builders)):
            return None
        walls = sandbox.probe()
        if walls.problem:
            self._do_without_sandbox(walls.problem)
            return None
        return walls

    def _compare(self, outside: Results, inside: Results) -> None:
        passed_inside = [result.command for result in inside.checks if result.passed]
        for result in outside.checks:
            if result.passed and result.command not in passed_inside:
                problem = "it may need a local service, the network or a folder outside the worktree"
                self._do_without_sandbox(f"`{result.command}` passes outside it but not inside ({problem})")
                return

    def _do_without_sandbox(self, why: str) -> None:
        self._store.record(e.PermissionsNarrowed(permissions=Mode.EDITS))
        self._store.notice(f'Running as permissions = "edits", without the sandbox: {why}.')

    def _sandbox(self, walls: sandbox.Walls | None) -> Sandbox:
        if self._store.state.permissions != Mode.SANDBOX:
            return Sandbox()
        git_dir = self._repository.own_dir
        return Sandbox(
            writable=sandbox.package_caches(),
            read_only=[path for path in (git_dir / "index", git_dir / "HEAD") if path.exists()],
            hosts=self._plan.settings.allow_hosts,
            masked_proc=bool(walls and walls.masked_proc),
        )

    async def _tell_of_billing(self) -> None:
        for agent in {agent.name: agent for agent in self._plan.all_agents}.values():
            if not await asyncio.to_thread(agent.bills_per_token, os.environ):
                continue
            cap = "It reports no cost."
            if agent.reports_cost:
                if not self._store.state.story_cost_cap:
                    self._store.record(e.StoryCostCapped(dollars=API_KEY_STORY_CAP))
                cap = f"A story is parked at {money(self._store.state.story_cost_cap)}."
            self._store.notice(f"{agent.name} has an API key, so this run is billed per token. {cap}")


async def _both(first: Awaitable[Results], second: Awaitable[Results]) -> tuple[Results, Results]:
    """Neither is left running when the other fails."""
    tasks = asyncio.ensure_future(first), asyncio.ensure_future(second)
    await asyncio.gather(*tasks, return_exceptions=True)
    return tasks[0].result(), tasks[1].result()
