"""Showing a story's commit to the repository's hooks, with a real `git commit` in a private repository."""

import os
from dataclasses import replace
from pathlib import Path

from ralph.checks.clean_room import CleanRoom, RoomSpec
from ralph.checks.results import Result
from ralph.ecosystems.base import Check, Kind
from ralph.git.command import CONFIG, GitError, nul_separated, options
from ralph.git.patch import Patch, changes
from ralph.git.worktree import Worktree
from ralph.model import Model, Prose
from ralph.process.worker import Worker

_COMMIT = Check(command="git commit", kind=Kind.COMMIT)


class CommitSpec(Model):
    room: RoomSpec
    """For the patch's commit. Hooks need what setup installs."""
    patch: Patch
    message: str
    branch: str
    """Many hooks read its name, and fail without one."""


class Draft(Model):
    """What a commit is to hold. It is made outside the wall, where it can be signed."""

    tree: str
    message: Prose


def commit(spec: CommitSpec, worker: Worker) -> Draft | Result:
    """The commit as the hooks have left it, or the failure."""
    with CleanRoom(spec.room, worker, worker.check_folder) as room:
        try:
            return room.prepare().setup_failure or _commit_on_branch(room, spec)
        except GitError as error:
            return room.as_failure(error)


def _commit_on_branch(room: CleanRoom, spec: CommitSpec) -> Draft | Result:
    worktree = room.worktree
    git = worktree.private.git
    room.undo_setups_edits()
    made_by_setup = [path.rstrip("/") for path in worktree.status().untracked]
    worktree.start_private_at(spec.patch.base)
    git("update-ref", f"refs/heads/{spec.branch}", spec.patch.base)
    git("symbolic-ref", "HEAD", f"refs/heads/{spec.branch}")
    result = _commit_with_hooks(room, spec)
    if result.exit_code:
        got_to_the_message = (worktree.private.folder / "COMMIT_EDITMSG").exists()
        return result.model_copy(update={"kind": Kind.COMMIT_MESSAGE}) if got_to_the_message else result
    message = git.output("cat-file", "commit", "HEAD").partition("\n\n")[2]
    tree = git.tree_of("HEAD")
    if tree != spec.patch.tree:
        tree = _take_over(worktree, tree, spec.patch.tree, made_by_setup)
    return Draft(tree=tree, message=message)


def _commit_with_hooks(room: CleanRoom, spec: CommitSpec) -> Result:
    worktree = room.worktree
    git = worktree.private.git
    message = worktree.git_dir / "ralph-message"
    message.write_bytes(spec.message.encode(errors="replace"))
    config = {"core.hooksPath": str(_hooks_folder(worktree, spec.room.repository))}
    argv = ["git", *options(config), "commit", "--quiet", "--allow-empty", "--cleanup=whitespace", "-F", str(message)]
    result = room.run(_COMMIT, argv)
    # Git also calls a file changed whose line endings do not fit .gitattributes.
    began = message.stat().st_mtime_ns
    changed = (path for path in worktree.changed(git) if path not in room.unlinked)
    if reformatted := [path for path in changed if _is_touched(worktree.path / path, began)]:
        git("update-index", "--remove", "-z", "--stdin", stdin=nul_separated(reformatted))
        result = room.run(_COMMIT, argv if result.exit_code else [*argv, "--amend"])
    return result


def _is_touched(file: Path, since_ns: int) -> bool:
    return not os.path.lexists(file) or file.lstat().st_ctime_ns >= since_ns


def _hooks_folder(worktree: Worktree, checkout: Path) -> Path:
    folder = replace(worktree.private.git, config=CONFIG)("rev-parse", "--git-path", "hooks")
    # An ignored folder, such as husky's, may exist in the user's checkout alone.
    return worktree.path / folder if (worktree.path / folder).is_dir() else checkout / folder


def _take_over(worktree: Worktree, tree: str, before: str, made_by_setup: list[str]) -> str:
    """A tree that hooks have changed, less what setup made, which `git add -A` sweeps up."""
    git = worktree.git
    worktree.private.hand_over(tree, known=before)
    git("read-tree", tree)
    git("update-index", "--force-remove", "-z", "--stdin", stdin=nul_separated(made_by_setup))
    tree = git("write-tree")
    for change in changes(git, before, tree):
        if worktree.exists(change.path) and not (worktree.path / change.path).is_symlink():
            git.ask("hash-object", "--", change.path)  # has Git LFS store it, as it did only privately
    return tree
