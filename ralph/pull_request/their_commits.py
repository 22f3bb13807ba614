"""Taking in what others have pushed to the branch, such as a reviewer's suggestion or a rebase."""

import shlex

from ralph.errors import Exit, RalphError
from ralph.git.branch import Branch
from ralph.git.repository import Repository
from ralph.pull_request.publishing import Publisher
from ralph.store import locks
from ralph.store.project import worktrees_home
from ralph.store.view import View
from ralph.ui.terminal import echo


def take_in(publisher: Publisher) -> bool:
    """False if each side has new commits, which takes a merge."""
    view, git = publisher.view, publisher.view.git
    ref = f"refs/heads/{view.branch}"
    tracking = publisher.fetch()
    tip, theirs = git.resolve(ref), git("rev-parse", tracking)

    def was_at(name: str, commit: str) -> bool:
        return commit in (git.ask("rev-list", "--walk-reflogs", name) or "").split()

    if tip and git.is_ancestor(theirs, tip) and (tip == theirs or not was_at(tracking, tip)):
        return True
    if tip and was_at(ref, theirs) and not git.is_ancestor(theirs, tip):
        raise RalphError(
            f"You have rewritten {view.branch} since it was pushed, and Ralph never forces a push. "
            f"Run `{publisher.forced_push}`, then follow it again.",
            Exit.STORIES_LEFT,
        )
    if tip and not (was_at(tracking, tip) or git.is_ancestor(tip, theirs)):
        return False
    _move(view, theirs)
    return True


def _move(view: View, commit: str) -> None:
    repository = Repository(view.git)
    branch = Branch(repository, view.branch, worktrees_home(), echo)
    with locks.hold_branch(view.project, repository.common_dir, branch.name):
        tip = branch.look()
        if command := branch.busy_with():
            raise branch.in_use(command)
        if branch.is_checked_out and not view.git.is_ancestor(tip, commit):
            reset = shlex.join(["git", "reset", "--keep", commit[:12]])
            raise RalphError(
                f"Someone has rewritten {branch.name}, which you have checked out. Run `{reset}` there, "
                "or switch branch, then follow it again.",
                Exit.STORIES_LEFT,
            )
        branch.advance(commit)
    echo(f"Took in what others have pushed to {branch.name}.")
    view.refresh(look_at_git=True)
