"""Picking up after an earlier run, however it ended."""

import difflib

from ralph.build.agent_worktree import Loan
from ralph.process.shell import sweep
from ralph.run.lander import write_progress
from ralph.run.run import Run, worktrees_of
from ralph.store.events import Landed, Reopened, Replaced, WorkSaved
from ralph.text import some


def recover(run: Run, crashed: bool) -> None:
    if crashed:
        sweep(f"{run.project.key}:")
        run.plan.repository.remove_stale_locks(run.branch.name, run.project.name)
    _save_stranded_work(run)
    _finish_landings(run)
    _forget_replaced_stories(run)


def reopen(run: Run, story: str) -> None:
    run.store.record(Reopened(story=story))
    run.backlog.mark(story, False)


def drop_landed_work(run: Run) -> None:
    """Once a run, because deleting a ref takes as long as making a commit."""
    git = run.plan.repository.git
    landed = {run.work_ref(story) for story, record in run.state.histories.items() if record.landed}
    present = git("for-each-ref", "--format=%(refname)", f"refs/ralph/{run.project.name}").split("\n")
    git("update-ref", "--stdin", stdin="".join(f"delete {ref}\n" for ref in landed.intersection(present)))


def _save_stranded_work(run: Run) -> None:
    for worktree in worktrees_of(run.project, run.plan.repository):
        if loan := Loan.outstanding(worktree):
            ref = run.work_ref(loan.story)
            work = loan.collect(run.fence, run.aside(loan.story), ref, f"Work on {loan.story}\n")
            claim = run.state.histories[loan.story].claim
            # It may have been resolving a conflict, so the markers are looked for to be safe.
            run.store.record(
                WorkSaved(
                    story=loan.story, ref=ref, base=work.base, claim=claim, left_out=work.left_out, had_conflict=True
                )
            )
            loan.end()
            run.store.notice(f"Kept the interrupted work on {loan.story}.")
        if not worktree.path.name.startswith(run.project.key):
            worktree.remove()  # from before the repository was moved


def _finish_landings(run: Run) -> None:
    git = run.plan.repository.git
    for story, record in list(run.state.histories.items()):
        landing = record.landing
        if landing and git.is_ancestor(landing.commit, f"refs/heads/{run.branch.name}"):
            write_progress(run, landing)
            run.backlog.catch_up(story, landing.notes)
            run.store.record(Landed(story=story))


def _forget_replaced_stories(run: Run) -> None:
    """A new PRD often reuses the old one's ids. Its stories must not inherit the old work."""
    git, replaced = run.plan.repository.git, []
    for story in run.backlog.document.stories:
        record = run.state.histories.get(story.id)
        if story.done or not (record and record.attempts):
            continue
        earlier = record.attempts[-1].start.title
        if earlier != story.title and difflib.SequenceMatcher(None, earlier, story.title).ratio() < 0.5:
            if record.work and (commit := git.resolve(record.work.ref)):
                git("update-ref", kept := f"{record.work.ref}-{commit[:8]}", commit)
                replaced.append(kept)
            run.store.record(Replaced(story=story.id))
    if replaced:
        run.store.notice(f"Some ids now name other stories. The work on the old ones is kept on {some(replaced)}.")
