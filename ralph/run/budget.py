"""One budget of cost, time and iterations over several runs."""

import time

from ralph.store.settings import Settings
from ralph.store.state import State


class Budget:
    def __init__(self, settings: Settings, state: State) -> None:
        self._settings = settings
        self._at_first = _meters(state)

    def left(self, state: State) -> dict[str, float]:
        """Of each limit that is set, by the setting's name."""
        used = {key: now - self._at_first[key] for key, now in _meters(state).items()}
        return {key: round(limit - used[key], 6) for key in used if (limit := getattr(self._settings, key))}

    def spent(self, state: State) -> str | None:
        """A limit that is reached."""
        return next((key for key, left in self.left(state).items() if left <= 0), None)


def _meters(state: State) -> dict[str, float]:
    ends = (attempt.end for history in state.histories.values() for attempt in history.attempts)
    iterations = sum(end.counts for end in ends if end)
    return {"max_cost": state.spend.dollars, "max_time": time.time() / 60, "max_iterations": iterations}
