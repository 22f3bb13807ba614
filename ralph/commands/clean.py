"""`ralph clean`: freeing the disk space of runs that are over."""

import shutil

from ralph.build.agent_worktree import Loan
from ralph.git.repository import Repository
from ralph.run.run import worktrees_of
from ralph.store import locks
from ralph.store.project import Project
from ralph.text import count


def clean(project: Project) -> str:
    """Unlanded work lives on refs, which stay, or in a worktree that a dead run lent out, which stays too."""
    if locks.live_pid(project):
        return f"{project.name}: running, so left alone."
    worktrees = worktrees_of(project, Repository(project.root))
    if not worktrees:
        return f"{project.name}: nothing to remove."
    with locks.hold_project(project):
        spare = [worktree for worktree in worktrees if not Loan.outstanding(worktree)]
        for worktree in spare:
            worktree.remove()
        shutil.rmtree(project.state / "context", ignore_errors=True)
    kept = len(worktrees) - len(spare)
    unsaved = f" Kept {kept} with unsaved work, which `ralph start {project.argument}` picks up." if kept else ""
    return f"{project.name}: removed {count(len(spare), 'worktree')}.{unsaved}"
