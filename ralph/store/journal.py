"""The journal file: one event a line, only ever appended to."""

import json
import os
from collections.abc import Iterator
from pathlib import Path

from ralph.errors import RalphError
from ralph.store.events import KINDS, Event

VERSION = 1


class Journal:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._read_up_to = 0

    def append(self, event: Event, *, durable: bool = False) -> None:
        line = json.dumps({"v": VERSION, "event": type(event).__name__, **event.model_dump()}).encode() + b"\n"
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("a+b") as file:
            if file.tell() and os.pread(file.fileno(), 1, file.tell() - 1) != b"\n":
                line = b"\n" + line  # a full disk cut the last line short
            file.write(line)
            if durable:
                file.flush()
                os.fsync(file.fileno())

    def news(self) -> Iterator[Event]:
        """The events that this reader has not yet seen."""
        try:
            file = self.path.open("rb")
        except FileNotFoundError:
            return
        with file:
            if os.fstat(file.fileno()).st_size < self._read_up_to:
                self._read_up_to = 0
            file.seek(self._read_up_to)
            for line in file:
                if not line.endswith(b"\n"):
                    return
                self._read_up_to += len(line)
                if event := self._parse(line):
                    yield event

    def _parse(self, line: bytes) -> Event | None:
        try:
            fields = json.loads(line.decode())
            if fields["v"] > VERSION:
                raise RalphError(f"{self.path} was written by a newer Ralph. Upgrade Ralph.")
            return KINDS[fields["event"]].model_validate(fields)
        except ValueError, KeyError, TypeError:
            return None  # torn by a crash, so that its writer never acted on it, or of a later release
