"""Keeping the screenshots that a command has saved in RALPH_ARTIFACTS."""

import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from ralph.files import is_real_folder, make_private
from ralph.logs import Log
from ralph.text import some

SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".gif")
MAX_PICTURES = 20
MAX_MB = 5


def keep_pictures(artifacts: Path, log: Log) -> None:
    """Only once nothing runs there any more. No link is followed, since this reads from outside the wall."""
    found = sorted(pictures_in(artifacts), key=lambda path: -path.stat().st_mtime_ns)
    kept = [path for path in found if path.stat().st_size <= MAX_MB * 1e6][:MAX_PICTURES]
    for path in kept:
        make_private(log.pictures)
        name = re.sub(r"[^\w.-]+", "-", str(path.relative_to(artifacts)))
        shutil.copyfile(path, log.pictures / name[-60:])
    if dropped := [path.name for path in found if path not in kept]:
        log.say(f"Only the last {MAX_PICTURES} screenshots of up to {MAX_MB} MB are kept, and not {some(dropped)}.")


def pictures_in(artifacts: Path) -> Iterator[Path]:
    for folder, _, names in os.walk(artifacts) if is_real_folder(artifacts) else ():
        paths = (Path(folder, name) for name in names if name.lower().endswith(SUFFIXES))
        readable = (path for path in paths if path.is_file() and os.access(path, os.R_OK))
        yield from (path for path in readable if not path.is_symlink() and path.stat().st_size)
