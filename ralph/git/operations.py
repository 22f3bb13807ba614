"""What a person is in the middle of, in any checkout of the repository."""

from pathlib import Path

from ralph.files import read_if_there
from ralph.git.command import Git

# These detach HEAD, and note the branch that they will come back to or move.
_AWAY_FROM_THE_BRANCH = {
    "rebase-merge/head-name": "rebase",
    "rebase-merge/update-refs": "rebase",
    "rebase-apply/head-name": "rebase",
    "BISECT_START": "bisect",
}
_ON_THE_BRANCH = {"MERGE_HEAD": "merge", "sequencer": "cherry-pick", "rebase-apply/applying": "am"}
_REFS_ON_THE_BRANCH = {"CHERRY_PICK_HEAD": "cherry-pick", "REVERT_HEAD": "revert"}


def holding(common_dir: Path, branch: str) -> str:
    """The git command that has the branch, though it is not checked out."""
    names = {branch.encode(), f"refs/heads/{branch}".encode()}
    for git_dir in (common_dir, *common_dir.glob("worktrees/*")):
        for file, command in _AWAY_FROM_THE_BRANCH.items():
            if names.intersection(read_if_there(git_dir / file).split()):
                return command
    return ""


def unfinished(git: Git) -> str:
    """The git command that waits for a commit in this checkout."""
    git_dir = Path(git("rev-parse", "--absolute-git-dir"))
    by_ref = (command for ref, command in _REFS_ON_THE_BRANCH.items() if git.resolve(ref))
    by_file = (command for file, command in _ON_THE_BRANCH.items() if (git_dir / file).exists())
    return next(by_ref, "") or next(by_file, "")
