"""The wall as mounts, on Linux. The command also gets a process table of its own, so nothing outlives it."""

import functools
import os
import shutil
from pathlib import Path

from ralph.process.wall.rules import Access, Rules, in_order


@functools.cache
def program() -> str | None:
    """By its full path, since the PATH of a command begins in the worktree."""
    found = shutil.which("bwrap")
    return found and str(Path(found).absolute())


def command(rules: Rules, nests: bool) -> list[str]:
    """With `nests`, the command may build a sandbox of its own. It cannot undo these mounts there."""
    words = [program() or "bwrap", "--die-with-parent", "--unshare-pid", "--cap-drop", "ALL"]
    if nests and os.geteuid() == 0:
        words += ["--cap-add", "CAP_SETFCAP"]
    words += ["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"]
    ordered = [(path, access) for path, access in in_order(rules) if not path.is_symlink()]  # none takes a mount
    for path, access in ordered:
        words += _mount(path, access)
    for path, access in ordered:
        if access == Access.HIDE and path.is_dir():
            words += ["--remount-ro", str(path)]  # last, since what shows within it is mounted there
    return [*words, "--"]


def _mount(path: Path, access: Access) -> list[str]:
    if access == Access.WRITE:
        return ["--dev-bind-try", str(path), str(path)]
    if access == Access.READ:
        return ["--ro-bind-try", str(path), str(path)]
    if path.is_dir():
        return ["--tmpfs", str(path)]
    # A hidden file reads as empty. Tools that cope with a missing one often fail on one that is refused.
    return ["--dev-bind", os.devnull, str(path)] if path.exists() else []
