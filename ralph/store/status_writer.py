"""Keeps status.json current during a run, off the path of the work."""

import contextlib
import threading
import time

from ralph.store import status
from ralph.store.backlog import Backlog
from ralph.store.event_store import EventStore
from ralph.store.project import Project


class StatusWriter:
    def __init__(self, project: Project, store: EventStore, backlog: Backlog) -> None:
        self._project, self._store, self._backlog = project, store, backlog
        self._changed, self._closed = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._follow, daemon=True)

    def __enter__(self) -> None:
        self._store.listeners.append(lambda _: self._changed.set())
        self._changed.set()
        self._thread.start()

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        self._thread.join()
        self._write(live=False)

    def _follow(self) -> None:
        pause = 0.0
        while not self._closed.wait(pause):
            began = time.thread_time()
            if self._changed.is_set():
                self._changed.clear()
                self._write(live=True)
            # Changes in a burst share one write, so that a huge PRD costs a fixed share of the time.
            pause = max(0.1, 15 * (time.thread_time() - began))

    def _write(self, live: bool) -> None:
        with self._store.lock:
            document = status.describe(self._project, self._backlog.document, self._store.state, live=live)
        with contextlib.suppress(OSError):  # it derives from the journal, whose writer reports a full disk
            status.save(self._project, document)
