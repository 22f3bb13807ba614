"""Running the checks on the commit that a worktree holds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ralph.checks.results import Result, Verdict
from ralph.ecosystems.detect import Check, Kind
from ralph.errors import Exit, RalphError
from ralph.run.run import AttemptFailed, Job
from ralph.store.events import Outcome, Phase
from ralph.text import fenced, one_line


@dataclass
class Round:
    tree: str
    results: dict[Check, Result]
    fault: Result | None = None

    @property
    def passed(self) -> list[Check]:
        return [check for check, result in self.results.items() if result.verdict == Verdict.PASSED]


def verify(job: Job, tree: str, own_checks: Sequence[str] = ()) -> Round:
    """Stops at the first fault. A tree that has passed these checks is not checked again."""
    run, policy = job.run, job.run.policy
    checks = policy.for_tree(job.bench.declared())
    checks += [Check(command, Kind.STORY) for command in own_checks]
    key = (tree, *(check.command for check in checks))
    if (known := run.rounds.get(key)) is not None:
        return Round(
            tree, known, next((result for check, result in known.items() if policy.faults(check, result)), None)
        )
    job.phase(Phase.CHECKS)
    if failure := job.bench.setup():
        return Round(tree, {}, failure)
    results: dict[Check, Result] = {}
    try:
        for check in checks:
            result = next((r for c, r in results.items() if c.command == check.command), None) or run_check(job, check)
            if policy.faults(check, result):
                return Round(tree, results, result)
            results[check] = replace(result, output="") if result.verdict == Verdict.PASSED else result
    finally:
        job.bench.tidy()
    run.rounds[key] = results
    return Round(tree, results)


def require_green(job: Job, tree: str) -> Round:
    outcome = verify(job, tree, job.own_checks)
    if outcome.fault:
        raise rejection(outcome.fault)
    return outcome


def rejection(failure: Result) -> AttemptFailed:
    return AttemptFailed(Outcome.REJECTED, summary(failure), f"The last call said COMPLETE, but {explained(failure)}")


def run_check(job: Job, check: Check) -> Result:
    with job.run.check_lock:
        result = job.bench.check(check.command)
    job.log.say(f"Check `{one_line(check.command)}`: {result.verdict}")
    return result


def sound_tip(job: Job) -> str:
    """The branch's tip. If it has commits that Ralph has not checked, they are checked first."""
    run, worktree = job.run, job.worker.worktree
    with run.queue.lock:
        tip = run.branch.current()
    worktree.create(tip)
    if tip in run.sound_tips:
        return tip
    worktree.checkout(tip)
    outcome = verify(job, worktree.git.tree_of(tip))
    if outcome.fault:
        raise RalphError(
            f"{run.branch.name} has new commits, up to {tip[:12]}, on which {summary(outcome.fault)}:\n"
            f"{outcome.fault.output}\nMend the branch, then start again.",
            Exit.STORIES_LEFT,
        )
    with run.queue.lock:
        run.policy.learn(outcome.results)
        run.sound_tips[tip] = outcome.tree
    return tip


def summary(failure: Result) -> str:
    what = "found nothing to run" if failure.verdict == Verdict.ABSENT else f"failed (exit {failure.exit_code})"
    return f"`{one_line(failure.command, 120)}` {what}"


def explained(failure: Result) -> str:
    return f"{summary(failure)}:\n\n{fenced(failure.output or '(no output)')}"
