"""Properties of the scheduler, the limiter and the breaker."""

import itertools

from hypothesis import given
from hypothesis import strategies as st

from ralph.prd.story import Story
from ralph.run.breaker import MAX_COOLDOWN, Breaker
from ralph.run.limiter import next_call_at
from ralph.run.scheduler import Scheduler
from ralph.store import events as e
from ralph.store.events import Outcome
from ralph.store.settings import Settings
from ralph.store.state import State


@st.composite
def graphs(draw):
    stories = []
    for number in range(draw(st.integers(1, 12))):
        needs = draw(st.sets(st.sampled_from([story.id for story in stories]), max_size=3)) if stories else ()
        stories.append(Story(str(number), "", priority=draw(st.integers(0, 2)), depends_on=list(needs)))
    return draw(st.permutations(stories))


def waiting_on(name, stories):
    direct = {story.id for story in stories if name in story.depends_on}
    return direct.union(*(waiting_on(other, stories) for other in direct))


def chain(name, stories):
    return 1 + max((chain(story.id, stories) for story in stories if name in story.depends_on), default=0)


@given(graphs(), st.sampled_from([1, 4]))
def test_the_scheduler_always_offers_the_best_ready_story_and_gets_to_all(stories, jobs):
    scheduler, done = Scheduler(stories, State(), jobs), []
    forecast = [story.id for story in scheduler.forecast(lambda _: True)]
    while picked := next(scheduler.ready(lambda _: True), None):
        ready = [s for s in stories if not s.done and set(s.depends_on) <= set(done)]
        assert picked is min(
            ready, key=lambda s: (-chain(s.id, stories) * (jobs > 1), s.priority, -len(waiting_on(s.id, stories)))
        )
        picked.done = True
        done.append(picked.id)
    assert done == forecast and len(done) == len(stories)


@given(graphs())
def test_a_parked_story_holds_back_exactly_what_depends_on_it(stories):
    reached = {story.id for story in Scheduler(stories, State(), 1).forecast(lambda story: story.id != "0")}
    assert reached == {story.id for story in stories} - waiting_on("0", stories) - {"0"}


@given(st.lists(st.integers(0, 2000), max_size=40), st.integers(1, 6))
def test_no_hour_holds_too_many_calls_and_no_wait_is_longer_than_it_must_be(gaps, limit):
    calls, now = [], 0
    for gap in gaps:
        wanted = now + gap
        now = next_call_at(calls, limit, wanted)
        assert sum(call > now - 3600 for call in calls) < limit
        assert now == wanted or sum(call > now - 3601 for call in calls) >= limit
        calls.append(now)


def heard(events, **settings):
    breaker = Breaker(Settings(**settings))
    for event in events:
        breaker.observe(event)
    return breaker


HARMLESS = [
    Outcome.LIMITED,
    Outcome.INTERRUPTED,
    Outcome.DEFERRED,
    Outcome.BLOCKED,
    Outcome.UNCHANGED,
    Outcome.CONFLICT,
]


@given(st.lists(st.sampled_from(["idle", "progress", "landed", *HARMLESS]), max_size=12))
def test_only_calls_without_progress_in_a_row_open_the_breaker(kinds):
    events = {
        "idle": lambda n: e.AttemptEnded(story="A", outcome=Outcome.CRASHED, reason=f"error {n}"),
        "progress": lambda n: e.AttemptEnded(story="A", outcome=Outcome.TIMED_OUT, progress=True),
        "landed": lambda n: e.Landed(story="A"),
    }
    breaker = heard(
        events.get(kind, lambda _, k=kind: e.AttemptEnded(story="A", outcome=k))(n) for n, kind in enumerate(kinds)
    )
    streak = list(itertools.takewhile(lambda kind: kind == "idle", (k for k in reversed(kinds) if k in events)))
    assert bool(breaker.verdict(0)) == (len(streak) >= 3)
    breaker.observe(e.Reset())
    assert breaker.verdict(0) is None


def test_the_same_error_is_recognised_whatever_its_timings():
    failures = [
        e.AttemptEnded(story="A", outcome=Outcome.REJECTED, reason="failed", feedback=f"boom in {n}.5s", progress=True)
        for n in range(5)
    ]
    assert heard(failures[:4]).verdict(0) is None
    assert "the same error 5 times" in heard(failures).verdict(0).reason


@given(st.integers(1, 12))
def test_an_outage_backs_off_and_ends_by_itself(probes):
    breaker, now, pauses = heard([]), 0, []
    for _ in range(probes):
        breaker.observe(e.AttemptEnded(story="A", outcome=Outcome.OUTAGE))
        breaker.observe(opened := breaker.verdict(now))
        pauses.append(opened.until - now)
        assert breaker.verdict(opened.until - 1) is None
        breaker.observe(half := breaker.verdict(now := opened.until))
        assert half.state == "HALF_OPEN" and breaker.verdict(now) is None
    breaker.observe(e.AttemptEnded(story="A", outcome=Outcome.REJECTED, progress=True))
    assert breaker.verdict(now).state == "CLOSED"
    assert pauses == [min(30 * 2**n, MAX_COOLDOWN) for n in range(probes)]
