"""Before the first call: are the checks green, and will the sandbox work for this project?"""

import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ralph.agents.base import Mode, Sandbox
from ralph.build.products import BUILT, DEPENDENCIES, is_cache
from ralph.checks.clean_room import Workbench
from ralph.checks.results import Result, Verdict
from ralph.ecosystems.detect import Check
from ralph.errors import RalphError
from ralph.git.repository import within
from ralph.logs import PREFLIGHT, RAW, READABLE
from ralph.process import sandbox
from ralph.run.checker import summary
from ralph.run.run import Run, Worker
from ralph.store.events import RunReady
from ralph.store.project import candidates
from ralph.text import count, money, some

API_KEY_STORY_CAP = 10
Results = dict[Check, Result]


def preflight(run: Run, workers: Sequence[Worker], stop: Callable[[], bool], calls_agents: bool) -> None:
    repository, say = run.plan.repository, run.store.notice
    tip = starting_point(run)
    ours = {path for project in (run.project, *candidates(repository.root)) for path in project.protected()}
    if left_out := repository.uncommitted(ours):
        say(f"Uncommitted changes in your checkout are left out ({count(len(left_out), 'file')}: {some(left_out, 3)}).")
    for suffix in (READABLE, RAW):
        (run.project.logs / (PREFLIGHT + suffix)).unlink(missing_ok=True)
    with run.log(PREFLIGHT, "") as log, ThreadPoolExecutor(len(workers) + 2) as pool:
        billing = pool.submit(_say_billing, run) if calls_agents else None
        probe = pool.submit(_walls, run) if calls_agents else None
        benches = [run.workbench(worker, "", log, stop) for worker in workers]
        checks = _prepare(run, benches, tip, pool)
        walls = probe.result() if probe else None
        # A second worktree lets the same checks run inside the sandbox at no cost in time.
        beside = pool.submit(_inside, benches[1], checks, walls) if walls and len(benches) > 1 else None
        results = _run_all(benches[0], checks)
        _judge(run, results, benches[0])
        if walls:
            _confine(run, results, beside.result() if beside else _inside(benches[0], checks, walls))
        if billing:
            billing.result()
    if tip != run.branch.tip and not run.branch.advance(tip):
        raise RalphError(f"{run.branch.name} moved during the preflight. Run the same command again.")
    run.sound_tips[tip] = repository.git.tree_of(tip)
    run.store.record(RunReady(tip=tip, target=repository.current_branch()))


def starting_point(run: Run) -> str:
    repository, tip = run.plan.repository, run.branch.look()
    head = repository.git.resolve("HEAD")
    landed = [record.landed for record in run.state.histories.values() if record.landed]
    last = max(landed, key=lambda landing: landing.at, default=None)
    # A branch of Ralph's that has been merged, or never got a commit, goes on from where the user is.
    if not tip or (head and run.state.first_ready and repository.git.is_ancestor(tip, head)):
        tip = head or repository.empty_commit()
    if last and not repository.git.is_ancestor(last.commit, tip):
        run.store.notice(
            f"{last.story} landed as {last.commit[:12]}, which is not on {run.branch.name}. That is as it should be "
            f"after a squash or a rebase; otherwise stop, and run `git branch -f {run.branch.name} {last.commit[:12]}`."
        )
    return tip


def _prepare(run: Run, benches: list[Workbench], tip: str, pool: ThreadPoolExecutor) -> list[Check]:
    def check_out(bench: Workbench) -> None:
        bench.worktree.create(tip)
        bench.worktree.checkout(tip)

    list(pool.map(check_out, benches))
    declared = benches[0].declared()
    checks = run.policy.for_tree(declared)
    if setup := run.policy.setup_for(declared):
        run.store.notice(f"Setup: {'; '.join(setup)}")
    if checks:
        run.store.notice(f"Checks: {'; '.join(check.command for check in checks)}")
    else:
        run.store.notice("Checks: none found. Until there is one, stories are shown as unchecked.")
    for bench, failure in zip(benches, list(pool.map(Workbench.setup, benches)), strict=True):
        if failure:
            raise RalphError(
                f"Setup does not work: {summary(failure)}.\n{failure.output}\n{_lacking(run, bench)}"
                "Mend it, or set the right commands as `setup = [...]` in ralph.toml (an empty list for none)."
            )
    return checks


def _run_all(bench: Workbench, checks: list[Check], wrapper: Sequence[str] = ()) -> Results:
    try:
        return {check: bench.check(check.command, wrapper) for check in checks}
    finally:
        bench.tidy()


def _judge(run: Run, results: Results, bench: Workbench) -> None:
    run.policy.begin(results)
    serious = [result for result in results.values() if result.command in run.policy.still_red()]
    if serious and not run.settings.allow_red:
        raise RalphError(
            f"The checks fail before any story has begun: {summary(serious[0])}.\n{serious[0].output}\n"
            f"{_lacking(run, bench)}Ways forward: mend it and commit (on {run.branch.name}, if that has stories "
            "already); set `checks` or `setup` in ralph.toml; or start with --allow-red to have a story mend it."
        )
    for result in results.values():
        if result.verdict != Verdict.PASSED:
            what = "is red already" if result.verdict == Verdict.FAILED else "has nothing to check yet"
            run.store.notice(f"`{result.command}` {what}. It is enforced from the first time that it passes.")


def _lacking(run: Run, bench: Workbench) -> str:
    ours = run.project.protected()
    missing = [
        path
        for path in run.plan.repository.ignored()
        if not (is_cache(path) or within(path, ours) or path.strip("/") in BUILT | DEPENDENCIES)
        and not (bench.worktree.path / path).exists()
    ]
    if not missing:
        return ""
    return (
        f"Your checkout has ignored files that Ralph's worktree lacks: {some(missing, 8)}. "
        "Name those that are needed in .worktreeinclude.\n"
    )


def _walls(run: Run) -> sandbox.Walls | None:
    if run.mode != Mode.SANDBOX:
        return None
    git_dir = run.plan.repository.own_dir
    theirs = [path for path in (git_dir / "index", git_dir / "HEAD") if path.exists()]
    probed = any(agent.needs_sandbox_probe for agent in run.plan.workers)
    walls = sandbox.probe() if probed else sandbox.Walls()
    if walls.problem:
        _fall_back(run, walls.problem)
        return None
    run.sandbox = Sandbox(
        writable=sandbox.package_caches(),
        read_only=theirs,
        hosts=run.settings.allow_hosts,
        masked_proc=walls.masked_proc,
    )
    return walls if probed else None


def _inside(bench: Workbench, checks: list[Check], walls: sandbox.Walls) -> Results:
    with tempfile.TemporaryDirectory(prefix="ralph-", ignore_cleanup_errors=True) as scratch:
        writable = [bench.worktree.path, bench.worktree.git_dir, Path(scratch).resolve(), *sandbox.package_caches()]
        return _run_all(bench, checks, [*walls.around(writable), "env", f"TMPDIR={scratch}"])


def _confine(run: Run, outside: Results, inside: Results) -> None:
    for check, result in outside.items():
        if result.verdict == Verdict.PASSED and inside[check].verdict != Verdict.PASSED:
            problem = "it may need a local service, the network or a folder outside the worktree"
            _fall_back(run, f"`{check.command}` passes outside it but not inside ({problem})")
            return


def _fall_back(run: Run, why: str) -> None:
    run.mode = Mode.EDITS
    run.store.notice(f'Running as permissions = "edits", without the sandbox: {why}.')


def _say_billing(run: Run) -> None:
    env = run.environment.inside(run.project.root)
    for agent in {agent.name: agent for agent in run.plan.all_agents}.values():
        if agent.bills_per_token(env):
            if agent.reports_cost:
                run.gate.story_cap = run.gate.story_cap or API_KEY_STORY_CAP
            cap = f"A story is parked at {money(run.gate.story_cap)}." if agent.reports_cost else "It reports no cost."
            run.store.notice(f"{agent.name} has an API key, so this run is billed per token. {cap}")
