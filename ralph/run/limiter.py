"""At most so many calls in any sliding hour. No I/O."""

from collections.abc import Sequence

from ralph.store.state import HOUR


def next_call_at(call_times: Sequence[float], limit: int, now: float) -> float:
    """`call_times` are the earlier calls, oldest first."""
    if len(call_times) < limit:
        return now
    return max(now, call_times[-limit] + HOUR)
