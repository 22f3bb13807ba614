"""The merge queue: each entry is built on the one ahead, so that all can be checked at once. No I/O."""

from dataclasses import dataclass
from enum import Enum, auto

from ralph.git.patch import Patch


class Standing(Enum):
    WAITING = auto()
    LANDED = auto()
    DROPPED = auto()


@dataclass(eq=False)
class Entry:
    patch: Patch
    ahead: Entry | None = None
    standing: Standing = Standing.WAITING

    @property
    def is_stale(self) -> bool:
        """What it was built on will never be on the branch."""
        return self.ahead is not None and self.ahead.standing == Standing.DROPPED

    @property
    def must_wait(self) -> bool:
        return self.ahead is not None and self.ahead.standing == Standing.WAITING


class MergeQueue:
    def __init__(self) -> None:
        self._entries: list[Entry] = []

    @property
    def last(self) -> Entry | None:
        return self._entries[-1] if self._entries else None

    def join(self, entry: Entry) -> None:
        """The one ahead may have been dropped while this one was being built on it."""
        if entry.is_stale:
            entry.standing = Standing.DROPPED
        else:
            self._entries.append(entry)

    def land(self, entry: Entry) -> None:
        self._entries.remove(entry)
        entry.standing = Standing.LANDED
        entry.ahead = None

    def drop(self, entry: Entry) -> None:
        """With all that are built on it. An entry that is not in the queue stays as it is."""
        if entry in self._entries:
            position = self._entries.index(entry)
            for dropped in self._entries[position:]:
                dropped.standing = Standing.DROPPED
            del self._entries[position:]
