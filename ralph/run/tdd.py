"""Test-driven mode: proof that a story's tests fail without its code."""

from ralph.checks.guards import Change
from ralph.checks.results import Verdict
from ralph.ecosystems.detect import Kind
from ralph.ecosystems.testfiles import is_test_path
from ralph.git.command import nul_separated
from ralph.run.checker import Round, run_check
from ralph.run.run import AttemptFailed, Job
from ralph.store.events import Outcome, Phase


def prove_tests_fail_first(job: Job, base: str, commit: str, changed: list[Change], green: Round) -> None:
    worktree = job.worker.worktree
    tests = [change.path for change in changed if change.kind != "D" and is_test_path(change.path)]
    if not tests:
        raise _rejection("it changes no test file")
    # A linter that trips over a missing import proves nothing about the tests.
    checks = [check for check in green.passed if check.kind != Kind.LINT]
    if not checks:
        raise _rejection("no check runs its tests")
    job.phase(Phase.RED_PROOF)
    worktree.checkout(base)
    from_stdin = ("--pathspec-from-file=-", "--pathspec-file-nul")
    worktree.git("--literal-pathspecs", "checkout", commit, *from_stdin, stdin=nul_separated(tests))
    tests_alone, _ = worktree.commit_index(base, "The tests alone\n")
    worktree.move_head(tests_alone)
    worktree.at = tests_alone
    job.log.say("Checking the tests alone, which must fail.")
    try:
        red = any(run_check(job, check).verdict != Verdict.PASSED for check in checks)
    finally:
        job.bench.tidy()
    if not red:
        raise _rejection("its tests pass without its code")
    worktree.checkout(commit)


def _rejection(why: str) -> AttemptFailed:
    return AttemptFailed(
        Outcome.REJECTED,
        f'not test-driven: {why} (a story opts out with "tdd": false)',
        f"Ralph rejected the work, because {why}. Add a test that fails without this story's code and passes "
        "with it. If the story cannot have one, answer BLOCKED and say why.",
    )
