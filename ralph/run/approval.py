"""From an agent's COMPLETE to a commit that may join the merge queue."""

from ralph.build.agent_worktree import Work
from ralph.checks import guards
from ralph.checks.results import Result
from ralph.git.repository import HOOK_BRANCH
from ralph.run.checker import explained, require_green, summary, verify
from ralph.run.lander import merge
from ralph.run.review import review
from ralph.run.run import AttemptFailed, Job
from ralph.run.tdd import prove_tests_fail_first
from ralph.store.events import Outcome, Phase
from ralph.text import one_line, printable, some

SUBJECT_WIDTH = 72


def land(job: Job, work: Work, claim: dict[str, str]) -> None:
    git, on_trust = job.worker.worktree.git, job.record.accepted
    changed = guards.changes(git, work.base, work.tree)
    if job.record.had_conflict and (marked := guards.unresolved(git, work.base, work.tree)):
        reason = f"conflict markers are left in {some(marked)}"
        raise AttemptFailed(
            Outcome.REJECTED, reason, f"The work cannot land: {reason}. Resolve them, keeping both sides."
        )
    if not on_trust:
        _refuse_weakening(job, changed)
    if not (changed or job.own_checks or on_trust):
        raise _unproven("the agent says COMPLETE but changed nothing")
    commit, tree = _commit(job, work, claim)
    if not (changed or on_trust) and (fault := verify(job, tree, job.own_checks).fault):
        raise _unproven(f"the agent changed nothing, and {summary(fault)}", explained(fault))
    if changed and job.test_first and not on_trust:
        prove_tests_fail_first(job, work.base, commit, changed, require_green(job, tree))
    verdict = ""
    if job.run.settings.review and not on_trust:
        require_green(job, tree)
        verdict = review(job, work.base, commit)
    merge(job, Work(commit, tree, work.base), claim, [change.path for change in changed], verdict)


def commit_message(job: Job, claim: dict[str, str] | None) -> str:
    story, pattern = job.story, job.run.settings.commit_subject
    if claim is None:
        return f"Work on {story.id}\n"
    subject = one_line(pattern.replace("{id}", story.id).replace("{title}", story.title), SUBJECT_WIDTH)
    # A line of the agent's must not pass for Ralph's trailer.
    lines = [line for line in printable(claim.get("SUMMARY", "")).splitlines() if "ralph-story:" not in line.lower()]
    return "\n\n".join(filter(None, [subject, "\n".join(lines).replace("---", "—"), f"Ralph-Story: {story.id}\n"]))


def _refuse_weakening(job: Job, changed: list[guards.Change]) -> None:
    if job.run.settings.allow_test_changes or job.as_first_seen.allow_test_changes:
        return
    if found := guards.weakenings(job.worker.worktree.git, changed, job.run.policy.enforced):
        raise AttemptFailed(
            Outcome.SUSPECT,
            f"it weakens the checks: {some(found, 3)}",
            "\n- ".join(["Ralph rejected the work, because it weakens the checks:", *found[:15]])
            + "\n\nUndo that. If the story really needs it, leave it and say COMPLETE again: a person then decides.",
        )


def _unproven(reason: str, detail: str = "") -> AttemptFailed:
    feedback = (
        "The last call said COMPLETE but changed nothing. If the story is already implemented, add a test "
        f"that proves it. If it is not, implement it.\n\n{detail}"
    )
    return AttemptFailed(Outcome.UNCHANGED, reason, feedback.strip())


def _commit(job: Job, work: Work, claim: dict[str, str]) -> tuple[str, str]:
    job.phase(Phase.COMMIT)
    if failure := job.bench.setup():  # hooks need what a changed manifest now asks for
        raise AttemptFailed(
            Outcome.REJECTED, summary(failure), f"Setup does not work with this change. {explained(failure)}"
        )
    if not job.worker.worktree.has_commit_hooks():
        return work.commit, work.tree  # `git commit` would only make the same commit again
    with job.run.check_lock:  # hooks often run the tests
        branch = f"{job.run.branch.name}{HOOK_BRANCH}{job.worker.number}"
        made = job.bench.commit(work, commit_message(job, claim), branch)
    if isinstance(made, Result):
        last_words = one_line(made.output.rpartition("\n")[2], 120)
        raise AttemptFailed(
            Outcome.REJECTED,
            f"the commit was refused, by a git hook or by git: {last_words}",
            f"Ralph committed the work with the repository's hooks, and {explained(made)}",
        )
    return made
