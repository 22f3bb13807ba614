"""Putting a story's patch on top of another commit."""

from ralph.checks.clean_room import CleanRoom, RoomSpec
from ralph.checks.results import Result
from ralph.git.command import GitError, error_of
from ralph.git.patch import Patch, make_patch
from ralph.git.worktree import Worktree
from ralph.model import Model
from ralph.process.worker import Worker


class ReplaySpec(Model):
    room: RoomSpec
    """For the commit to build on."""
    patch: Patch


class Replayed(Model):
    patch: Patch
    conflicts: list[str] = []
    """The patch holds these files as git leaves a conflict."""


def replay(spec: ReplaySpec, worker: Worker) -> Replayed | Result:
    """The result is a failure: git cannot apply the patch at all, as when a filter rejects one of its files."""
    with CleanRoom(spec.room, worker, worker.check_folder) as room:
        try:
            return _cherry_pick(room.worktree, spec.patch, spec.room.commit)
        except GitError as error:
            return room.as_failure(error)


def _cherry_pick(worktree: Worktree, patch: Patch, onto: str) -> Replayed:
    git = worktree.git
    worktree.checkout(onto)
    picked = git.run("cherry-pick", "--allow-empty", "--keep-redundant-commits", "--cleanup=verbatim", patch.commit)
    if not picked.returncode:
        commit, tree = git("rev-parse", "HEAD", "HEAD^{tree}").split()
        return Replayed(patch=Patch(commit=commit, tree=tree, base=onto))
    conflicts = git.paths("diff", "-z", "--name-only", "--diff-filter=U")
    if not conflicts:
        raise error_of(picked)
    worktree.stage(conflicts)
    return Replayed(patch=make_patch(git, git("write-tree"), onto), conflicts=conflicts)
