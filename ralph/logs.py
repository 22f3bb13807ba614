"""An attempt's files in logs/: its prompt, the agent's raw output, readable lines and screenshots."""

import re
import threading
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path

from ralph.files import delete, make_private, open_private
from ralph.redaction import mask, mask_bytes
from ralph.text import printable

READABLE, RAW, PICTURES = ".log", ".jsonl", ".pictures"
PROMPTS = {"work": ".prompt.md", "review": ".review.md"}
PREFLIGHT = "0000-preflight"
FILES_PER_CAP = 25


def log_name(number: int, story: str) -> str:
    return f"{number:04}-{re.sub(r'[^A-Za-z0-9._-]+', '_', story)[:60]}"


class CappedFile:
    """Keeps the start and the end of an output of any length."""

    def __init__(self, path: Path, cap: int) -> None:
        self._file = open_private(path, "ab")
        self._room = cap * 9 // 10
        self._tail_room = cap // 10
        self._tail: deque[bytes] = deque()
        self._dropped = 0

    def write(self, line: bytes) -> None:
        line = mask_bytes(line)
        if len(line) <= self._room and not self._tail:
            self._room -= len(line)
            self._file.write(line)
            return
        self._tail.append(line)
        self._tail_room -= len(line)
        while self._tail_room < 0:
            oldest = self._tail.popleft()
            self._tail_room += len(oldest)
            self._dropped += len(oldest)

    def close(self) -> None:
        with self._file:
            if self._dropped:
                self._file.write(b'{"ralph": "%d bytes over the size cap were left out"}\n' % self._dropped)
            self._file.writelines(self._tail)


class Log:
    def __init__(self, folder: Path, name: str, max_mb: float, show: Callable[[str], None]) -> None:
        make_private(folder)
        self.path = folder / (name + READABLE)
        self._prompts = {purpose: folder / (name + suffix) for purpose, suffix in PROMPTS.items()}
        cap = int(max_mb * 1e6 / FILES_PER_CAP)
        self.raw = CappedFile(folder / (name + RAW), cap)
        self._readable = CappedFile(self.path, cap)
        self._show = show
        self._writing = threading.Lock()  # services write from threads of their own
        self.pictures = folder / (name + PICTURES)

    def __enter__(self) -> Log:
        return self

    def __exit__(self, *_: object) -> None:
        self.raw.close()
        self._readable.close()

    def save_prompt(self, prompt: str, purpose: str) -> Path:
        """The agent reads it from this file."""
        with open_private(self._prompts[purpose], "wb") as file:
            file.write(mask(prompt).encode(errors="replace"))
        return self._prompts[purpose]

    def say(self, line: str) -> None:
        """For the console and the file."""
        self.note(line)
        self._show(line)

    def note(self, text: str) -> None:
        """For the file alone."""
        stamp = time.strftime("%H:%M:%S")
        with self._writing:
            for line in printable(text).split("\n"):
                self._readable.write(f"{stamp} {line}\n".encode())


class Pruner:
    """Holds logs/ under its cap, without listing the folder after every attempt."""

    def __init__(self, folder: Path, max_mb: float) -> None:
        self._folder = folder
        self._room = int(max_mb * 1e6)
        self._files: deque[tuple[Path, int]] = deque()
        ours = (path for path in folder.glob("*-*") if re.match(r"\d{4,}-.*\.(log|jsonl|md|pictures)$", path.name))
        self._count(sorted(ours, key=lambda path: int(path.name.partition("-")[0])))

    def add(self, name: str) -> None:
        self._count([self._folder / (name + suffix) for suffix in (PICTURES, RAW, *PROMPTS.values(), READABLE)])

    def _count(self, paths: list[Path]) -> None:
        for path in filter(Path.exists, paths):
            size = sum(file.stat().st_size for file in (path.iterdir() if path.is_dir() else [path]))
            self._files.append((path, size))
            self._room -= self._files[-1][1]
        while self._room < 0:
            path, size = self._files.popleft()
            delete(path)
            self._room += size


def pictures_by_attempt(folder: Path) -> dict[str, list[Path]]:
    """By the name of its log, for those that have any."""
    taken = {path.stem: sorted(path.glob("*")) for path in folder.glob(f"*{PICTURES}")}
    return {name: pictures for name, pictures in taken.items() if pictures}


def tail(path: Path, size: int) -> list[str]:
    """The lines within the last `size` bytes."""
    try:
        with path.open("rb") as file:
            start = file.seek(max(0, file.seek(0, 2) - size))
            lines = printable(file.read(size).decode(errors="replace")).splitlines()
    except OSError:
        return []
    return lines[1:] if start else lines
