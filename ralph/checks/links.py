"""Committed links that lead out of a worktree. An installer empties what is in its way, also through a link."""

import contextlib
import filecmp
import os
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

from ralph import ecosystems
from ralph.files import real
from ralph.git.worktree import Worktree
from ralph.process.wall.rules import Access


@contextlib.contextmanager
def without_links_out(worktree: Worktree, gone: Callable[[str], None]) -> Iterator[None]:
    """A link to a file becomes a copy, so that it can still be read, unless the wall hides it. Any other is taken away.

    `gone` hears of each link to a folder that does not come back.
    """
    root = worktree.path
    links = [root / path for path in worktree.links()]
    outward = {link: real(link) for link in links if link.is_symlink()}
    outward = {link: end for link, end in outward.items() if not end.is_relative_to(root)}
    texts = {link: link.readlink() for link in outward}
    for link, end in outward.items():
        link.unlink()
        if end.is_file() and not (worktree.wall and worktree.wall.access(end) == Access.HIDE):
            shutil.copyfile(end, link)
    yield
    for link, end in outward.items():
        if _may_return(link, end):
            link.unlink(missing_ok=True)
            link.symlink_to(texts[link])
        elif not end.is_file():
            gone(str(link.relative_to(root)))


def _may_return(link: Path, end: Path) -> bool:
    """Not over what setup has put in its place, nor where a check would install or build, as in node_modules."""
    if link.is_file() and end.is_file():
        return filecmp.cmp(link, end, shallow=False)
    return link.parent.is_dir() and not os.path.lexists(link) and not ecosystems.is_written_by_tools(link)
