"""Making a story's commit with `git commit`, so that the repository's hooks and signing apply."""

import contextlib
import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from ralph.checks.clean_room import CleanRoom, RoomSpec
from ralph.checks.results import Result
from ralph.ecosystems.base import Check, Kind
from ralph.git.command import CONFIG, GitError, nul_separated, options
from ralph.git.patch import Patch
from ralph.git.repository import HOOK_BRANCH
from ralph.git.worktree import Worktree
from ralph.model import Model
from ralph.process.worker import Worker

_COMMIT = Check(command="git commit", kind=Kind.COMMIT)


class CommitSpec(Model):
    room: RoomSpec
    """For the patch's commit. Hooks need what setup installs."""
    patch: Patch
    message: str
    branch: str
    """The story branch. The hooks see a name that starts with it."""


def commit(spec: CommitSpec, worker: Worker) -> Patch | Result:
    """The patch as the hooks have left it, or the failure."""
    with CleanRoom(spec.room, worker, worker.check_folder) as room:
        try:
            return room.prepare().setup_failure or _commit_on_branch(
                room, spec, f"{spec.branch}{HOOK_BRANCH}{worker.number}"
            )
        except GitError as error:
            return room.as_failure(error)


def _commit_on_branch(room: CleanRoom, spec: CommitSpec, branch: str) -> Patch | Result:
    worktree = room.worktree
    room.undo_setups_edits()
    made_by_setup = [path.rstrip("/") for path in worktree.status().untracked]
    with _on_branch(worktree, branch, spec.patch.base):
        result = _commit_with_hooks(room, spec)
        if result.exit_code:
            return result
        _take_out(worktree, made_by_setup)
        head = worktree.git("rev-parse", "HEAD")
    return Patch(commit=head, tree=worktree.git.tree_of(head), base=spec.patch.base)


def _commit_with_hooks(room: CleanRoom, spec: CommitSpec) -> Result:
    worktree = room.worktree
    message = worktree.git_dir / "ralph-message"
    message.write_bytes(spec.message.encode(errors="replace"))
    config = {**worktree.git.config, "core.hooksPath": str(_hooks_folder(worktree, spec.room.repository))}
    argv = ["git", *options(config), "commit", "--quiet", "--allow-empty", "--cleanup=whitespace", "-F", str(message)]
    result = room.run(_COMMIT, argv)
    # Git also calls a file changed whose line endings do not fit .gitattributes.
    began = message.stat().st_mtime_ns
    changed = (path for path in worktree.changed() if path not in room.unlinked)
    if reformatted := [path for path in changed if _is_touched(worktree.path / path, began)]:
        worktree.stage(reformatted)
        result = room.run(_COMMIT, argv if result.exit_code else [*argv, "--amend"])
    return result


def _is_touched(file: Path, since_ns: int) -> bool:
    return not os.path.lexists(file) or file.lstat().st_ctime_ns >= since_ns


def _hooks_folder(worktree: Worktree, checkout: Path) -> Path:
    folder = replace(worktree.git, config=CONFIG)("rev-parse", "--git-path", "hooks")
    # An ignored folder, such as husky's, may exist in the user's checkout alone.
    return worktree.path / folder if (worktree.path / folder).is_dir() else checkout / folder


def _take_out(worktree: Worktree, paths: list[str]) -> None:
    """A hook that runs `git add -A` sweeps up what setup made."""
    swept_up = set(worktree.git.paths("ls-files", "-z")).intersection(paths) if paths else ()
    if swept_up:
        worktree.git("update-index", "--force-remove", "-z", "--stdin", stdin=nul_separated(swept_up))
        worktree.git("commit", "--quiet", "--amend", "--no-edit", "--allow-empty")


@contextlib.contextmanager
def _on_branch(worktree: Worktree, branch: str, start: str) -> Iterator[None]:
    """Many hooks read the branch's name, and fail without one."""
    ref = f"refs/heads/{branch}"
    worktree.git("update-ref", ref, start)
    try:
        worktree.git("symbolic-ref", "HEAD", ref)
        yield
    finally:
        worktree.repair()
        worktree.move_head(start)
        worktree.git("update-ref", "-d", ref)
