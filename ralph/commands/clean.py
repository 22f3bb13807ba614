"""`ralph clean`: freeing the disk space of runs that are over."""

import shutil

from ralph.build.agent_worktree import AgentWorktree
from ralph.git.command import Git
from ralph.git.repository import Repository
from ralph.run.pool import worktrees_of
from ralph.store import locks
from ralph.store.event_store import EventStore
from ralph.store.project import Project
from ralph.text import count


def clean(project: Project) -> str:
    """Unlanded work lives on refs, which stay, or in the worktree of a call that was cut short, which stays too."""
    if locks.live_pid(project):
        return f"{project.name}: running, so left alone."
    repository = Repository(Git(project.root))
    worktrees = worktrees_of(project, repository)
    if not worktrees:
        return f"{project.name}: nothing to remove."
    with locks.hold_project(project):
        spare = [worktree for worktree in worktrees if not AgentWorktree(worktree).lease()]
        for worktree in spare:
            worktree.remove()
        shutil.rmtree(project.state / "context", ignore_errors=True)
        state = EventStore(project).state
        if state.run and not state.ended:
            repository.remove_hook_branches(state.run.branch)
    kept = len(worktrees) - len(spare)
    unsaved = f" Kept {kept} with unsaved work, which `ralph start {project.argument}` picks up." if kept else ""
    return f"{project.name}: removed {count(len(spare), 'worktree')}.{unsaved}"
