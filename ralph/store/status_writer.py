"""Keeps status.json current during a run."""

import contextlib
import time

from ralph.store import status
from ralph.store.backlog import Backlog
from ralph.store.events import Event
from ralph.store.project import Project
from ralph.store.state import State


class StatusWriter:
    def __init__(self, project: Project, state: State, backlog: Backlog) -> None:
        self._project = project
        self._state = state
        self._backlog = backlog
        self._changed = True
        self._next_write = 0.0

    def hear(self, _: Event) -> None:
        self._changed = True

    def write_if_due(self) -> None:
        if not self._changed or time.monotonic() < self._next_write:
            return
        began = time.thread_time()
        self.write(live=True)
        # Changes in a burst share one write, so that a huge PRD costs a fixed share of the time.
        self._next_write = time.monotonic() + max(0.1, 15 * (time.thread_time() - began))

    def write(self, live: bool) -> None:
        self._changed = False
        document = status.describe(self._project, self._backlog.document, self._state, self._backlog.ledger, live=live)
        with contextlib.suppress(OSError):  # it derives from the journal, whose writer reports a full disk
            status.save(self._project, document)
