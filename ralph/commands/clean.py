"""`ralph clean`: freeing the disk space of runs that are over."""

import shutil
from collections.abc import Iterator

from ralph.build.agent_worktree import AgentWorktree
from ralph.git.command import Git
from ralph.git.repository import Repository
from ralph.git.worktree import remove_unused
from ralph.run.pool import worktrees_of
from ralph.store import locks
from ralph.store.event_store import EventStore
from ralph.store.project import Project, ever_run, remembered, worktrees_home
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


def clean_deleted() -> Iterator[str]:
    """For the projects of this machine whose PRD is gone, perhaps with its repository."""
    still_there = {project.key for project in remembered()}
    for project in ever_run():
        if project.key in still_there or locks.live_pid(project):
            continue
        folders = sorted(worktrees_home().glob(f"{project.key}-*"))
        kept = [folder for folder in folders if not remove_unused(folder)]
        if removed := len(folders) - len(kept):
            yield f"{project.prd} is gone: removed {count(removed, 'worktree')}."
        for folder in kept:
            yield f"{project.prd} is gone, but a run has left files in {folder}. Delete that when you have looked."
