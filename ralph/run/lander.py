"""Taking a story's commit through the merge queue and onto the branch."""

from ralph.build.agent_worktree import Work
from ralph.checks.results import Result
from ralph.errors import Cancelled
from ralph.landing.merge_queue import Ticket
from ralph.run.checker import Round, explained, rejection, require_green, sound_tip, summary, verify
from ralph.run.run import AttemptFailed, Job, Run
from ralph.store.events import Landed, Landing, Outcome, Phase
from ralph.store.progress import Progress
from ralph.text import clip, one_line, some


def merge(job: Job, work: Work, claim: dict[str, str], paths: list[str], review: str) -> None:
    queue, worktree = job.run.queue, job.worker.worktree

    def build_on(parent: str) -> tuple[str, list[str]]:
        if parent != work.base:
            return worktree.replay(work.commit, parent)
        worktree.checkout(work.commit)
        return work.commit, []

    while True:
        with queue.place(build_on) as ticket:
            tree = work.tree if ticket.commit == work.commit else worktree.git.tree_of(ticket.commit)
            outcome = None if ticket.conflicts else _verify_unless_stale(job, ticket, tree)
            if outcome and outcome.fault:
                queue.leave(ticket)
            if ticket.ahead:
                job.phase(Phase.QUEUE)
            if not queue.wait_for_turn(ticket, job.cancelled.is_set):
                continue  # the failure was ahead: a new check, but no attempt
            if outcome and not outcome.fault:
                outcome = verify(job, tree, job.own_checks)  # what landed meanwhile may have added checks
            if not outcome or outcome.fault:
                break
            checks = list(dict.fromkeys(check.command for check in outcome.passed))
            notes = _notes(job.story.notes, ticket.commit, checks, claim)
            if _advance(
                job,
                ticket,
                outcome,
                Landing(
                    story=job.story.id,
                    commit=ticket.commit,
                    checks=checks,
                    files=paths[:100],
                    notes=notes,
                    review=review,
                ),
            ):
                return
        sound_tip(job)
    raise _blame(job, work, ticket, outcome.fault if outcome else None)


def conflict_note(job: Job, work: Work, tip: str, conflicts: list[str]) -> str:
    landed = _landed(job, work.base, tip, conflicts) or _landed(job, work.base, tip, [])
    return (
        f"This story's work conflicts with what has landed since it began:\n{landed}\n"
        f"The work is now on the new tip, with conflicts in {some(conflicts, 10)}. Between the markers, the HEAD "
        "side is the landed code and the other side is this story's. Keep what both need, and remove the markers. "
        "A binary, deleted or moved file has no markers: get this story's version with "
        f"`git show {work.commit[:12]}:PATH`, and leave no file with a ~ in its name."
    )


def write_progress(run: Run, landing: Landing) -> None:
    """Safe to repeat, as recovery does."""
    record, progress = run.state.histories[landing.story], Progress(run.project.progress)
    if progress.mentions(landing.commit):
        return
    claim = record.claim or {}
    facts = {
        "Checks": ", ".join(landing.checks) or "none, so this story is unchecked",
        "Summary": claim.get("SUMMARY", ""),
        "Learnings": claim.get("LEARNINGS", ""),
        "Undone or left out by Ralph": some(record.left_out),
    }
    heading = f"{landing.story} {record.attempts[-1].start.title}"
    progress.add(heading, landing.commit, facts, landing.files, claim.get("PATTERNS", ""))


def _verify_unless_stale(job: Job, ticket: Ticket, tree: str) -> Round | None:
    job.bench.stop = lambda: ticket.stale or job.cancelled.is_set()
    try:
        return verify(job, tree, job.own_checks)
    except Cancelled:
        if job.cancelled.is_set():
            raise
        return None
    finally:
        job.bench.stop = job.cancelled.is_set


def _advance(job: Job, ticket: Ticket, outcome: Round, landing: Landing) -> bool:
    run = job.run
    with run.queue.lock:
        if run.branch.look() != ticket.parent:
            return False
        run.store.record(landing)
        if not run.branch.advance(ticket.commit):
            return False
        ticket.landed = True
        run.sound_tips[ticket.commit] = outcome.tree
        run.policy.learn(outcome.results)
        with run.store.lock:
            write_progress(run, landing)
            run.backlog.mark(landing.story, True, landing.notes)
            run.store.record(Landed(story=landing.story))
    job.log.note(f"Landed as {ticket.commit[:12]}.")
    return True


def _blame(job: Job, work: Work, ticket: Ticket, fault: Result | None) -> AttemptFailed:
    """A story that is sound by itself loses no attempt for what landed beside it."""
    if fault is None:
        reason = f"it conflicts with the branch in {some(ticket.conflicts)}"
        return AttemptFailed(Outcome.CONFLICT, reason, "The last call's work was finished, but could not be merged.")
    if ticket.parent == work.base:
        return rejection(fault)
    job.worker.worktree.checkout(work.commit)
    require_green(job, work.tree)
    return AttemptFailed(
        Outcome.CONFLICT,
        f"{summary(fault)} only together with what landed meanwhile",
        "This story's work passes the checks alone, but not together with what has landed since it began:\n"
        f"{_landed(job, work.base, ticket.parent, [])}\nThe folder now holds both. Make them work together. "
        f"{explained(fault)}",
    )


def _landed(job: Job, base: str, tip: str, paths: list[str]) -> str:
    log = ("--literal-pathspecs", "log", "-n6", "--no-show-signature", "--format=- %h %s", f"{base}..{tip}")
    return clip(job.worker.worktree.git(*log, "--", *paths[:50]), 500)


def _notes(earlier: str, commit: str, checks: list[str], claim: dict[str, str]) -> str:
    how = f"passed {one_line(', '.join(checks), 200)}" if checks else "unchecked"
    learned = one_line(claim.get("LEARNINGS", ""), 1000)
    return f"{earlier} Done in {commit[:12]}, {how}. {learned}".strip()
