"""The one place where a run changes state: an event is stored, applied, and then announced."""

from collections.abc import Callable, Iterable

from ralph.store import events as e
from ralph.store.journal import Journal
from ralph.store.project import Project
from ralph.store.state import State

type Listener = Callable[[e.Event], None]
# What follows these cannot be taken back: a worktree is emptied, the branch moves, the last good PRD goes.
_DURABLE = (e.WorkSaved, e.Landing, e.RunEnded)


class EventStore:
    """Only the runner's thread uses it, so it needs no lock."""

    def __init__(self, project: Project, replay_to: Iterable[Listener] = ()) -> None:
        """The listeners in `replay_to` hear the past as well as what happens from now on."""
        self.state = State()
        self.listeners = list(replay_to)
        self._journal = Journal(project.journal)
        for event in self._journal.news():
            self._announce(event)

    def record(self, event: e.Event) -> None:
        self._journal.append(event, durable=isinstance(event, _DURABLE))
        self._announce(event)

    def submit(self, request: e.Request) -> None:
        """As a person would. It comes back with the other requests."""
        self._journal.append(request)

    def notice(self, text: str) -> None:
        self.record(e.Notice(text=text))

    def set_phase(self, story: str, phase: e.Phase) -> None:
        attempt = self.state.active.get(story)
        if attempt and attempt.phase != phase:
            self.record(e.PhaseChanged(story=story, phase=phase))

    def requests(self) -> list[e.Request]:
        """What people have asked for since last time. No other line from another writer is believed."""
        requests = [event for event in self._journal.news() if isinstance(event, e.Request)]
        for request in requests:
            self._announce(request)
        return requests

    def _announce(self, event: e.Event) -> None:
        self.state.apply(event)
        for listener in self.listeners:
            listener(event)
