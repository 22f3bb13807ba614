"""Which story comes next, and when a story has had enough tries. No I/O."""

import heapq
from collections.abc import Callable, Iterator, Sequence

from ralph.prd import graph
from ralph.prd.story import Story
from ralph.store.events import Outcome, Parked, ParkKind
from ralph.store.history import StoryHistory
from ralph.store.settings import Settings
from ralph.store.state import State
from ralph.store.status import first_in_line, has_its_turn
from ralph.text import count, money


class Scheduler:
    def __init__(self, stories: Sequence[Story], state: State, jobs: int) -> None:
        self._state = state
        self._stories = {story.id: story for story in stories}
        left = [story for story in stories if not story.done]
        unblocks = graph.unblock_counts(left)
        # One worker does everything anyway. Several finish soonest by starting the longest chain first.
        chains = graph.chain_lengths(left) if jobs > 1 else {}
        self._ranked = sorted(
            left, key=lambda s: (s.stage or 0, -chains.get(s.id, 0), s.priority, s.place, -unblocks[s.id])
        )

    def ready(self, available: Callable[[Story], bool]) -> Iterator[Story]:
        """The unfinished stories whose dependencies are done, best first."""
        self._ranked = [story for story in self._ranked if not story.done]
        first = first_in_line(self._ranked, self._state)
        for story in self._ranked:
            may_start = has_its_turn(story, first, self._state) and all(self._stories[n].done for n in story.depends_on)
            if may_start and available(story):
                yield story

    def forecast(self, available: Callable[[Story], bool]) -> list[Story]:
        """The order in which the stories would start if each landed before the next began."""
        ranks = {story.id: rank for rank, story in enumerate(self._ranked)}
        waits = {story.id: sum(name in ranks for name in story.depends_on) for story in self._ranked}
        dependents = graph.dependents(self._ranked)
        heap, order = [ranks[name] for name in ranks if not waits[name]], []
        started: set[str] = set()
        line = (story for story in self._ranked if story.id not in started)
        first = first_in_line(line, self._state)
        while heap:
            story = self._ranked[heapq.heappop(heap)]
            if has_its_turn(story, first, self._state) and available(story):
                order.append(story)
                started.add(story.id)
                first = first_in_line(line, self._state) if story is first else first
                for name in dependents[story.id]:
                    waits[name] -= 1
                    if not waits[name]:
                        heapq.heappush(heap, ranks[name])
        return order


def parking(story: str, history: StoryHistory, settings: Settings, cost_cap: float | None) -> Parked | None:
    if history.parked or history.landed:
        return None
    spent = history.dollars_counted
    if history.tries:
        last, outcomes = history.tries[-1], [attempt.outcome for attempt in history.tries]
        if last.outcome == Outcome.BLOCKED and not history.attempts[-1].missed_hint:
            return Parked(story=story, kind=ParkKind.BLOCKED, reason=last.reason)
        if last.outcome in (Outcome.SUSPECT, Outcome.UNCHANGED) and outcomes.count(last.outcome) > 1:
            return Parked(story=story, kind=ParkKind.HELD, reason=last.reason)
        if history.accepted and last.failed:
            return Parked(story=story, kind=ParkKind.FAILED, reason=f"accepted, but {last.reason}")
        if history.failures >= settings.max_attempts:
            return Parked(
                story=story,
                kind=ParkKind.FAILED,
                reason=f"{count(history.failures, 'failed attempt')}; the last: {last.reason}",
            )
        if len(history.tries) >= settings.max_story_calls:
            return Parked(
                story=story,
                kind=ParkKind.FAILED,
                reason=f"not done after {count(len(outcomes), 'call')}; the last: {last.reason}",
            )
    if cost_cap and spent >= cost_cap and (history.claim is None or history.awaits_review):
        return Parked(
            story=story,
            kind=ParkKind.FAILED,
            reason=f"it has cost {money(spent)}, and max_story_cost is {money(cost_cap)}",
        )
    return None
