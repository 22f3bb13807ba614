"""The folder with copies of what was not committed. A copy is never lost to a later one."""

import filecmp
import itertools
import os
import shutil
from pathlib import Path

from ralph.build.extras import folders_of
from ralph.files import give_owner_rights, is_real_folder


def move_aside(root: Path, path: str, aside: Path) -> None:
    source = root / path
    if _is_copy(aside / path, source):
        (aside / path).unlink()  # or every call would add one more
    give_owner_rights(source.parent)
    if is_real_folder(source):
        give_owner_rights(source)
    shutil.move(source, free_place(aside, path))


def free_place(folder: Path, path: str) -> Path:
    """A place for `path` in `folder`. An earlier copy that is in the way gets a number, and is not lost."""
    target = folder / path
    for parent in map(folder.joinpath, folders_of(path)):
        if not is_real_folder(parent):
            _renumber(parent)
    _renumber(target)
    target.parent.mkdir(parents=True, exist_ok=True)
    return target


def _is_copy(copy: Path, file: Path) -> bool:
    if copy.resolve() != copy or not all(path.is_file() and os.access(path, os.R_OK) for path in (copy, file)):
        return False
    return not file.is_symlink() and filecmp.cmp(copy, file, shallow=False)


def _renumber(path: Path) -> None:
    if os.path.lexists(path):
        names = (path.with_name(f"{path.name[:200]}.~{number}~") for number in itertools.count(1))
        path.rename(next(name for name in names if not os.path.lexists(name)))
