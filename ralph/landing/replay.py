"""Having git put a change on top of a commit: a story's patch, the base, or the opposite of a story."""

from collections.abc import Sequence

from ralph.checks.clean_room import CleanRoom, RoomSpec
from ralph.checks.results import Result
from ralph.git.command import Git, GitError, error_of
from ralph.git.patch import Patch, make_merge, make_patch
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


class ChoreSpec(Model):
    room: RoomSpec
    merges: str = ""
    squashed: str = ""
    """A commit of the branch that `merges` holds, though not as an ancestor."""
    reverts: list[str] = []


def replay(spec: ReplaySpec | ChoreSpec, worker: Worker) -> Replayed | Result:
    """The result is a failure: git cannot apply the change at all, as when a filter rejects one of its files."""
    with CleanRoom(spec.room, worker, worker.check_folder) as room:
        try:
            room.worktree.checkout(spec.room.commit)
            if isinstance(spec, ChoreSpec):
                return _merge_or_revert(room.worktree, spec)
            return _cherry_pick(room.worktree, spec.patch, spec.room.commit)
        except GitError as error:
            return room.as_failure(error)


def _cherry_pick(worktree: Worktree, patch: Patch, onto: str) -> Replayed:
    git = worktree.git
    pick = ("cherry-pick", "--allow-empty", "--keep-redundant-commits", "--cleanup=verbatim", patch.commit)
    if conflicts := _conflicts_of(worktree, pick):
        return Replayed(patch=make_patch(git, git("write-tree"), onto), conflicts=conflicts)
    commit, tree = git("rev-parse", "HEAD", "HEAD^{tree}").split()
    return Replayed(patch=Patch(commit=commit, tree=tree, base=onto))


def _merge_or_revert(worktree: Worktree, spec: ChoreSpec) -> Replayed:
    commands = [("revert", "--no-commit", commit) for commit in spec.reverts]
    merges = [("merge", "--no-commit", "--no-ff", "--no-autostash", _joined(worktree.git, spec))] if spec.merges else []
    conflicts = [path for command in (*commands, *merges) for path in _conflicts_of(worktree, command)]
    patch = make_patch(worktree.git, worktree.git("write-tree"), spec.room.commit)
    return Replayed(patch=patch, conflicts=list(dict.fromkeys(conflicts)))


def _joined(git: Git, spec: ChoreSpec) -> str:
    """Git would take a squash for new work, and bring back what the branch has taken out since."""
    if not spec.squashed:
        return spec.merges
    return make_merge(git, git.tree_of(spec.merges), (spec.merges, spec.squashed), "The base", signed=False)


def _conflicts_of(worktree: Worktree, command: Sequence[str]) -> list[str]:
    """They are staged as git leaves them."""
    done = worktree.git.run(*command)
    if not done.returncode:
        return []
    conflicts = worktree.git.paths("diff", "-z", "--name-only", "--diff-filter=U")
    if not conflicts:
        raise error_of(done)
    worktree.stage(conflicts)
    return conflicts
