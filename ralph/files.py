"""Reading files as people save them, and writing them so that a crash tears nothing."""

import contextlib
import fcntl
import functools
import json
import os
import shutil
import subprocess
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import IO
lazy import ctypes

from ralph.errors import RalphError

_PACKAGE = Path(__file__).parent
# Inside the package in a wheel, beside it in a clone.
TEMPLATES = _PACKAGE / "templates" if (_PACKAGE / "templates").is_dir() else _PACKAGE.with_name("templates")
MAX_BYTES = 20_000_000


def template(name: str) -> str:
    return (TEMPLATES / name).read_text(encoding="utf-8")


def read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise RalphError(f"Cannot read {path}: {error.strerror}. Check the path and its rights.") from error
    if len(data) > MAX_BYTES:
        raise RalphError(f"{path} is over the limit of {MAX_BYTES // 10**6} MB. Split it into smaller files.")
    return data


def read_if_there(path: Path) -> bytes:
    """Nothing, for another program's file that is missing or closed."""
    return path.read_bytes() if path.is_file() and os.access(path, os.R_OK) else b""


def decode(data: bytes, path: Path) -> str:
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise RalphError(f"{path}, line {line}: this is not UTF-8 text. Save the file as UTF-8.") from error


def read_text(path: Path) -> str:
    return decode(read_bytes(path), path).replace("\r\n", "\n")


def read_leniently(path: Path) -> str:
    data = read_bytes(path)
    return data.decode(json.detect_encoding(data), "replace").replace("\r\n", "\n")


def write_atomically(path: Path, data: bytes, *, durable: bool = True) -> None:
    path = path.resolve()  # a symlink stays a symlink
    with _drafted(path, data, durable) as draft:
        draft.replace(path)


def write_over(path: Path, expected: bytes, data: bytes) -> bytes | None:
    """For a file that a person may save at any moment. Returns what it held, if that was not `expected`.

    That is then theirs, and the file may hold either it or `data`.
    """
    path = path.resolve()
    with _drafted(path, data, durable=True) as draft:
        if (found := read_if_there(path)) != expected:
            return found
        if not _exchange(draft, path):
            draft.replace(path)
            return None
        if draft.read_bytes() == expected:
            return None
        _exchange(draft, path)  # they came first by a moment, and an editor may still be writing
        return read_if_there(path) if draft.read_bytes() == data else draft.read_bytes()


def _exchange(one: Path, other: Path) -> bool:
    """Swaps two files in one step. False where the system cannot, or one is missing."""
    system, names, swap = ctypes.CDLL(None), (os.fsencode(one), os.fsencode(other)), 2
    if hasattr(system, "renamex_np"):
        return not system.renamex_np(*names, swap)
    return hasattr(system, "renameat2") and not system.renameat2(-1, names[0], -1, names[1], swap)


@contextlib.contextmanager
def _drafted(path: Path, data: bytes, durable: bool) -> Iterator[Path]:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{threading.get_native_id()}.tmp")
    try:
        with draft.open("wb") as file:
            if path.exists():
                shutil.copymode(path, draft)
            file.write(data)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        yield draft
    finally:
        draft.unlink(missing_ok=True)


def sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def keep_copy(data: bytes, folder: Path, name: str) -> Path:
    """Saves `data` under a name that nothing else has."""
    copy = backup_name(folder, name)
    write_atomically(copy, data)
    return copy


def backup_name(folder: Path, name: str) -> Path:
    now = time.time()
    return folder / f"{name}.{time.strftime('%Y%m%d-%H%M%S', time.localtime(now))}-{now % 1 * 1e6:06.0f}.bak"


def signature(path: Path) -> tuple[int, int, int] | None:
    """Differs whenever the file has changed."""
    try:
        stat = path.stat()
    except OSError:
        return None
    return stat.st_ctime_ns, stat.st_size, stat.st_ino


def real(path: Path) -> Path:
    """With every link followed. Unlike `resolve`, it does not raise on a loop of them."""
    return Path(os.path.realpath(path))


@contextlib.contextmanager
def exclusively(lock: Path) -> Iterator[None]:
    """Waits for any other thread or process that holds the lock."""
    with lock.open("a") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def is_real_folder(path: Path) -> bool:
    """As against a link to one."""
    return path.is_dir() and not path.is_symlink()


def make_private(folder: Path) -> None:
    """Makes it if need be, and closes it to other users."""
    folder.mkdir(0o700, parents=True, exist_ok=True)
    if folder.stat().st_mode & 0o077:
        folder.chmod(0o700)


def open_private(path: Path, mode: str) -> IO[bytes]:
    return open(path, mode, buffering=0, opener=functools.partial(os.open, mode=0o600))


def give_owner_rights(folder: Path) -> None:
    folder.chmod(folder.stat().st_mode | 0o700)


def delete(path: Path) -> None:
    """Whatever is there, however its rights are set. A link is removed, and never followed."""
    if not is_real_folder(path):
        path.unlink(missing_ok=True)
        return
    try:
        shutil.rmtree(path)
    except PermissionError, RecursionError:
        unlock(path)
        subprocess.run(["rm", "-rf", "--", path], capture_output=True)
        if path.exists():
            raise


def unlock(folder: Path) -> None:
    """Gives the owner back all rights to the folders in it."""
    locked = ["-type", "d", "!", "-perm", "-700"]
    subprocess.run(["find", folder.absolute(), *locked, "-exec", "chmod", "u+rwx", "{}", ";"], capture_output=True)
