"""Bringing files that git does not track from the user's checkout into a worktree."""

import contextlib
import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from ralph import ecosystems
from ralph.files import real
from ralph.git.worktree import Worktree


def copy_included(paths: Iterable[str], checkout: Path, worktree: Worktree) -> None:
    """A link to a folder stays a link, since people link what is large. Not where a tool would write through it."""
    for path in paths:
        source = checkout / path
        target = worktree.path / path
        # What the commit has in its place, a link on the way included, is what a clone would have.
        if not worktree.contains(path) or os.path.lexists(target):
            continue
        with contextlib.suppress(FileExistsError, NotADirectoryError):
            if source.is_file():
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(source, target)
            elif source.is_dir() and not ecosystems.is_written_by_tools(target):
                target.parent.mkdir(parents=True, exist_ok=True)
                target.symlink_to(real(source))
