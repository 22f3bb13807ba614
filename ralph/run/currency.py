"""Whether work may go on, after what a person has done to the branch or to the story."""

from ralph.errors import Cancelled
from ralph.git.command import Git
from ralph.git.patch import Patch
from ralph.run.attempt import Attempt, AttemptFailed
from ralph.run.limits import Halt, Halted
from ralph.store.backlog import Backlog
from ralph.store.events import Outcome, RunStatus
from ralph.store.state import State
from ralph.store.status import missing
from ralph.text import some


def require_nothing_missing(backlog: Backlog, state: State) -> None:
    if gone := missing(backlog.document, state):
        raise Halted(Halt(RunStatus.BLOCKED, f"nothing is built until it is settled what became of {some(gone)}"))


def require_current(attempt: Attempt, backlog: Backlog) -> None:
    """Finished work lands only if it is still what is wanted, and what it needs is still there."""
    history = attempt.history
    if history.landed:  # its revision was called off, or another clone's commit has been pulled
        raise Cancelled
    if history.commits.undone_by:  # a person has reverted the story that it revises
        raise Cancelled
    backlog.refresh(repair=False)
    story = backlog.document.by_id.get(attempt.story.id)
    briefed = None if history.accepted else history.briefed
    is_reworded = story and briefed and briefed.start.words not in ("", story.words)
    if not story or is_reworded or (briefed and briefed.revisions < len(history.revisions)):
        attempt.progress = True
        raise AttemptFailed(
            Outcome.UNFINISHED,
            "its words changed while it was being built",
            "A person has changed what this story asks for since the last call. Go over all of it again.",
        )
    require_its_dependencies(attempt, backlog)


def require_its_dependencies(attempt: Attempt, backlog: Backlog) -> None:
    needed = backlog.document.by_id.get(attempt.story.id, attempt.story).depends_on
    if not all(map(backlog.can_be_built_on, needed)):
        raise AttemptFailed(Outcome.DEFERRED, "a story that it depends on is no longer done")


def has_nothing_to_change(attempt: Attempt, work: Patch, git: Git) -> bool:
    """A pull request also brings thanks, questions and flaky jobs. One who types `ralph revise` wants a change."""
    history = attempt.history
    is_from_a_pull_request = bool(history.revisions) and all(revision.source for revision in history.revisions)
    return is_from_a_pull_request and bool(history.commits.present) and work.tree == git.tree_of(work.base)
