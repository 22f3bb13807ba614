"""The one place where a run changes state: an event is stored, applied, and then announced."""

import threading
from collections.abc import Callable, Iterable

from ralph.store import events as e
from ralph.store.journal import Journal
from ralph.store.project import Project
from ralph.store.state import State

Listener = Callable[[e.Event], None]


class EventStore:
    def __init__(self, project: Project, replay_to: Iterable[Listener] = ()) -> None:
        """`replay_to` hear the past as well as what happens from now on."""
        self.state = State()
        self.lock = threading.RLock()
        """Held to read the state or the PRD and to act on what was read."""
        self.listeners = list(replay_to)
        self._journal = Journal(project.journal)
        for event in self._journal.news():
            self._announce(event)

    def record(self, event: e.Event) -> None:
        with self.lock:
            self._journal.append(event, durable=isinstance(event, e.Landing | e.RunEnded))
            self._announce(event)

    def notice(self, text: str) -> None:
        self.record(e.Notice(text=text))

    def requests(self) -> list[e.Request]:
        """What people have asked for since last time. No other line from another writer is believed."""
        with self.lock:
            requests = [event for event in self._journal.news() if isinstance(event, e.Request)]
            for request in requests:
                self._announce(request)
            return requests

    def _announce(self, event: e.Event) -> None:
        self.state.apply(event)
        for listener in self.listeners:
            listener(event)
