"""The merge queue: each candidate is built on the one ahead, so that all can be checked at once."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from ralph.errors import Cancelled


@dataclass(eq=False)
class Ticket:
    ahead: "Ticket | None"
    parent: str
    commit: str
    conflicts: list[str]
    landed: bool = False
    dropped: bool = False

    @property
    def stale(self) -> bool:
        """What it was built on will never be on the branch."""
        return bool(self.ahead and self.ahead.dropped)


class MergeQueue:
    def __init__(self, tip: Callable[[], str]) -> None:
        self.lock = threading.Condition()
        """Also held to look at the branch or move it."""
        self._tip = tip
        self._line: list[Ticket] = []

    @contextmanager
    def place(self, build_on: Callable[[str], tuple[str, list[str]]]) -> Iterator[Ticket]:
        """`build_on(parent)` gives the candidate, and the paths in conflict."""
        with self.lock:
            ahead = self._line[-1] if self._line else None
            parent = ahead.commit if ahead else self._tip()
            ticket = Ticket(ahead, parent, *build_on(parent))
            if not ticket.conflicts:
                self._line.append(ticket)
        try:
            yield ticket
        finally:
            self.leave(ticket)

    def wait_for_turn(self, ticket: Ticket, stop: Callable[[], bool]) -> bool:
        """True once all that was ahead has landed, False if some of it never will."""
        with self.lock:
            while ticket.ahead and not (ticket.ahead.landed or ticket.stale):
                if stop():
                    raise Cancelled
                self.lock.wait(0.1)
            return not ticket.stale

    def leave(self, ticket: Ticket) -> None:
        """Unless it has landed, those behind it must build anew."""
        with self.lock:
            if ticket not in self._line:
                return
            position = self._line.index(ticket)
            if ticket.landed:
                del self._line[position]
                ticket.ahead = None
            else:
                for behind in self._line[position:]:
                    behind.dropped = True
                del self._line[position:]
            self.lock.notify_all()
