"""One attempt: hand the story to the agent, save what it did, and land it if it says COMPLETE."""

import errno
import shutil

from ralph.agents.blocks import status_block
from ralph.build.agent_worktree import Loan, Work
from ralph.build.prompt import Briefing, story_prompt
from ralph.errors import Cancelled
from ralph.run.approval import commit_message, land
from ralph.run.calls import committer, consult, require_answer
from ralph.run.checker import explained, sound_tip
from ralph.run.lander import conflict_note
from ralph.run.run import AttemptFailed, Job
from ralph.store.events import AttemptEnded, Outcome, Purpose, WorkSaved
from ralph.text import one_line, some


def attempt(job: Job) -> AttemptEnded:
    try:
        tip, work, claim = sound_tip(job), _saved_work(job), job.record.claim
        if claim is None or (work is None and not job.record.accepted):
            work, claim = _have_it_built(job, tip, work)
        else:
            work, job.progress = work or _as_work(job, job.run.sound_tips[tip], tip), True
            job.worker.worktree.checkout(work.commit)
        land(job, work, claim)
    except Cancelled:
        return AttemptEnded(story=job.story.id, outcome=Outcome.INTERRUPTED, reason="interrupted")
    except AttemptFailed as setback:
        if shutil.disk_usage(job.worker.worktree.path).free < 100_000:  # then the story is not to blame
            raise OSError(errno.ENOSPC, "No space left on device", str(job.worker.worktree.path)) from setback
        reason = setback.reason
        if job.denied and (setback.outcome == Outcome.BLOCKED or not job.progress):
            reason += f". It was denied a tool; to permit that, add to `allow`: {some(dict.fromkeys(job.denied), 3)}"
        job.log.note(f"{setback.outcome}: {reason}")
        return AttemptEnded(
            story=job.story.id, outcome=setback.outcome, reason=reason, feedback=setback.feedback, progress=job.progress
        )
    return AttemptEnded(story=job.story.id, outcome=Outcome.LANDED, progress=True)


def _have_it_built(job: Job, tip: str, earlier: Work | None) -> tuple[Work, dict[str, str]]:
    run, worktree, story = job.run, job.worker.worktree, job.story
    start, conflicts, remarks = tip, list[str](), []
    if earlier:
        start, conflicts = (earlier.commit, []) if earlier.base == tip else worktree.replay(earlier.commit, tip)
        remarks += [conflict_note(job, earlier, tip, conflicts)] if conflicts else []
    worktree.checkout(start)
    if failure := job.bench.setup():
        remarks.append(f"Setting up this folder does not work. {explained(failure)}")
    tip_tree = run.sound_tips[tip]
    start_tree = worktree.git.tree_of(start) if earlier else tip_tree
    with run.store.lock:
        context, readable = job.copy_context()
        briefing = Briefing([*run.policy.checks], readable, job.test_first, start_tree != tip_tree, remarks)
        prompt = story_prompt(run.project, run.plan.instructions, run.backlog.document, run.state, story, briefing)

    loan = Loan.make(worktree, story.id, tip, committer(job))
    answer = consult(job, Purpose.WORK, prompt, context)
    block = status_block(*answer.reply.messages) if answer else status_block()
    claim = block if block["STATUS"] == "COMPLETE" else None
    work = loan.collect(run.fence, run.aside(story.id), run.work_ref(story.id), commit_message(job, claim))
    run.store.record(
        WorkSaved(
            story=story.id,
            ref=run.work_ref(story.id),
            base=work.base,
            claim=claim,
            left_out=work.left_out,
            had_conflict=bool(conflicts),
        )
    )
    loan.end()

    job.progress = work.tree != start_tree
    if work.left_out:
        job.log.say(f"Undone or left out: {some(work.left_out)}. Copies are in {run.aside(story.id)}")
    require_answer(job, answer)
    advice = one_line(block.get("RECOMMENDATION", ""), 600)
    if block["STATUS"] == "BLOCKED":
        reason = advice or "the agent gave no reason"
        raise AttemptFailed(Outcome.BLOCKED, reason, f"The last call said that it was blocked: {reason}")
    if claim is None and block["STATUS"]:
        raise AttemptFailed(
            Outcome.UNFINISHED, f"in progress: {advice}", f"The last call left this next step: {advice}"
        )
    if claim is None:
        feedback = "The last answer had no readable status block, so it counted as not done."
        raise AttemptFailed(Outcome.UNFINISHED, "the answer had no readable status block", feedback)
    return work, claim


def _saved_work(job: Job) -> Work | None:
    """Whatever the story's ref holds now, so a person can mend parked work there by hand."""
    saved, git = job.record.work, job.worker.worktree.git
    tree = saved and git.resolve(f"{saved.ref}^{{tree}}")
    return _as_work(job, tree, saved.base) if saved and tree else None


def _as_work(job: Job, tree: str, base: str) -> Work:
    message = commit_message(job, job.record.claim)
    return Work(job.worker.worktree.git("commit-tree", tree, "-p", base, stdin=message), tree, base)
