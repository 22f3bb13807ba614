"""Working out the status document from the PRD and the state."""

import math
import shlex
import time
from collections.abc import Iterable
from datetime import UTC, datetime

from ralph import files
from ralph.landing.ledger import Ledger
from ralph.prd.document import Document
from ralph.prd.story import Story
from ralph.store import chores, config
from ralph.store.events import Circuit, Landing, Parked, ParkKind, RunStatus
from ralph.store.history import StoryHistory
from ralph.store.project import Project
from ralph.store.state import State
from ralph.store.status_models import (
    LIVE,
    VERSION,
    CircuitStatus,
    Need,
    Status,
    StoryState,
    StoryStatus,
    WorkerStatus,
)
from ralph.text import one_line, some

_SETTLED = (StoryState.DONE, StoryState.SKIPPED)
_NO_HISTORY = StoryHistory()


def story_state(story: Story, state: State, live: bool) -> StoryState:
    history = state.histories.get(story.id, _NO_HISTORY)
    commits = history.commits
    if commits.missing:
        return StoryState.SKIPPED if history.skipped else StoryState.MISSING
    if commits.undone_by:
        return StoryState.SKIPPED
    if history.landed or (story.done and not history.revisions):
        return StoryState.DONE
    if live and story.id in state.active:
        return StoryState.RUNNING
    skipped = story.cancelled if history.skipped is None else history.skipped
    if skipped:
        return StoryState.SKIPPED
    if history.parked:
        return StoryState.BLOCKED if history.parked.kind == ParkKind.BLOCKED else StoryState.PARKED
    return StoryState.PENDING


def is_left_out(story: Story, state: State) -> bool:
    """By the PRD, so that the project is complete without it. Giving up on a story during a run is not that."""
    history = state.histories.get(story.id, _NO_HISTORY)
    was_begun = state.run and history.attempts and history.attempts[-1].start.at >= state.run.at
    return story.cancelled and not (story.unknown_status or was_begun) and history.skipped is not False


def first_in_line(in_order: Iterable[Story], state: State) -> Story | None:
    """In a plan with stages, the story that all later stages wait for. A skipped one holds up nothing."""
    staged = (story for story in in_order if story.stage is not None)
    return next((story for story in staged if story_state(story, state, live=False) not in _SETTLED), None)


def has_its_turn(story: Story, first: Story | None, state: State) -> bool:
    """A revision does not wait, nor does work that a person has accepted."""
    history = state.histories.get(story.id, _NO_HISTORY)
    is_early = first and (story.stage or 0) > (first.stage or 0)
    return not is_early or history.accepted or bool(history.commits.present)


def missing(document: Document, state: State) -> list[str]:
    return [story.id for story in document.stories if story_state(story, state, live=False) == StoryState.MISSING]


def describe(project: Project, document: Document, state: State, ledger: Ledger | None, *, live: bool) -> Status:
    now = time.time()
    stories = [*chores.as_stories(state.chores, document.by_id), *document.stories]
    states = {story.id: story_state(story, state, live) for story in stories}
    active = state.active if live else {}
    waiting = state.waiting if live else None
    needed = {name for story in stories if not (story.done or story.cancelled) for name in story.depends_on}
    wanted = (story for story in stories if story.id in needed or not is_left_out(story, state))
    status = _run_status(state, live, {states[story.id] for story in wanted})
    first = first_in_line(sorted(stories, key=lambda story: story.stage or 0), state)
    return Status(
        version=VERSION,
        project=project.name,
        timestamp=iso(now),
        status=status,
        reason=_run_reason(state, status),
        pid=state.run.pid if state.run and live else None,
        branch=state.run.branch if state.run else ledger.tips.branch if ledger and ledger.places else None,
        loop_count=state.attempt_count,
        current_story=next(iter(active), None),
        stories_complete=sum(value == StoryState.DONE for value in states.values()),
        stories_total=len(document.stories),
        calls_this_hour=state.calls_in_hour(now),
        max_calls_per_hour=state.run.max_calls if state.run else _configured_calls(project),
        circuit=CircuitStatus(state=state.circuit.state, reason=state.circuit.reason or None),
        waiting_until=iso(waiting.until) if waiting and waiting.until else None,
        cost_usd=state.spend.cost,
        cost_is_partial=bool(state.spend.unpriced_calls),
        run_cost_usd=state.run_spend.cost,
        input_tokens=state.spend.input_tokens,
        output_tokens=state.spend.output_tokens,
        seconds_left=_seconds_left(state, states) if status in LIVE else None,
        needs_you=_needs(project, state, status, states),
        workers=[
            WorkerStatus(worker=attempt.start.worker, story=name, phase=attempt.phase, since=iso(attempt.start.at))
            for name, attempt in active.items()
        ],
        stories=[_story_status(story, state, states, first) for story in stories],
        repository=str(project.root),
        base=ledger.tips.bases[0][0].branch if ledger and ledger.tips.bases else None,
        tips=ledger.tips.commits if ledger else [],
    )


def save(project: Project, status: Status) -> None:
    files.write_atomically(project.status, status.to_json().encode(), durable=False)


def caveats(landing: Landing) -> list[str]:
    found = [] if landing.checked else [_why_unchecked(landing)]
    if landing.unverified:
        found.append(f"unverified: {some(landing.unverified, 3, '; ')}")
    if landing.evidence.doubts:
        found.append(f"changed what judged it: {some(landing.evidence.doubts, 1)}")
    if landing.flaky:
        found.append(f"flaky: {some(landing.flaky, 2)}")
    return found


def _why_unchecked(landing: Landing) -> str:
    if landing.failing:
        return f"unchecked: failed through no fault of the story: {'; '.join(landing.failing)}"
    if landing.uncovered:
        return f"unchecked: {some(landing.uncovered, 3, '; ')}"
    return "unchecked: no check ran on it"


def asking_what_became(project: Project) -> str:
    """The command that lists the ways forward from a missing story."""
    return f"ralph status {project.argument}"


def iso(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).isoformat(timespec="seconds")


def _run_status(state: State, live: bool, stories: set[StoryState]) -> RunStatus:
    if state.run and not state.ended:
        return _live_status(state) if live else RunStatus.CRASHED
    if stories <= {StoryState.DONE} and not state.red:
        return RunStatus.COMPLETE
    if StoryState.MISSING in stories:
        return RunStatus.BLOCKED
    if not state.ended:
        return RunStatus.CREATED
    # A person may since have added a story, reset the breaker or queued the parked stories again.
    still_true = {
        RunStatus.COMPLETE: False,
        RunStatus.HALTED: state.circuit.state == Circuit.OPEN,
        RunStatus.BLOCKED: bool(state.red or stories & {StoryState.PARKED, StoryState.BLOCKED, StoryState.SKIPPED}),
    }
    return state.ended.status if still_true.get(state.ended.status, True) else RunStatus.STOPPED


def _live_status(state: State) -> RunStatus:
    if state.active:
        return RunStatus.RUNNING
    if state.paused:
        return RunStatus.PAUSED
    if state.waiting:
        return RunStatus.WAITING
    return RunStatus.RUNNING


def _run_reason(state: State, status: RunStatus) -> str:
    if status in LIVE and state.stop:
        return "stopping after the calls in flight"
    if status in LIVE and state.waiting:
        return state.waiting.reason
    if state.ended and state.ended.status == status:
        return state.ended.reason
    return ""


def _story_status(story: Story, state: State, states: dict[str, StoryState], first: Story | None) -> StoryStatus:
    history = state.histories.get(story.id, _NO_HISTORY)
    done = states[story.id] == StoryState.DONE
    commit = history.landed if done else None
    landed = commit.landing if commit else None
    needs = story.depends_on if not first or has_its_turn(story, first, state) else [*story.depends_on, first.id]
    return StoryStatus(
        id=story.id,
        title=story.title,
        state=states[story.id],
        attempts=sum(attempt.end is None or attempt.end.counts for attempt in history.attempts),
        reason=_story_reason(story, history, states, needs),
        checked=landed.checked if landed else None,
        evidence=landed.grade if landed else None,
        commit=commit.last_seen if commit else None,
        work_ref=history.work.ref if history.work and not done else None,
        seconds=round(history.seconds, 1),
        cost_usd=history.spend.cost,
        input_tokens=history.spend.input_tokens,
        output_tokens=history.spend.output_tokens,
    )


def _story_reason(story: Story, history: StoryHistory, states: dict[str, StoryState], needs: list[str]) -> str | None:
    if states[story.id] == StoryState.DONE:
        landing = history.landed and history.landed.landing
        return (landing and "; ".join(caveats(landing))) or None
    if gone := history.commits.missing:
        return f"it landed as {gone[0].last_seen[:12]}, which git no longer shows"
    if revert := history.commits.undone_by:
        return f"taken out by {revert[:12]}"
    if history.parked:
        return history.parked.reason
    awaited = [name for name in dict.fromkeys(needs) if states[name] != StoryState.DONE]
    if awaited and states[story.id] == StoryState.PENDING:
        return f"waits for {', '.join(awaited[:5])}"
    if history.tries and not history.landed:
        return history.tries[-1].reason
    return f"to revise: {one_line(history.revisions[0].text, 100)}" if history.revisions else None


def _needs(project: Project, state: State, status: RunStatus, states: dict[str, StoryState]) -> list[Need]:
    needs = []
    if need := _run_need(project, state, status):
        needs.append(need)
    if gone := [name for name, its_state in states.items() if its_state == StoryState.MISSING]:
        what = f"{some(gone)} landed, but can no longer be found on the branch or in its base."
        needs.append(Need(what=what, command=asking_what_became(project)))
    for name, its_state in states.items():
        if its_state in (StoryState.BLOCKED, StoryState.PARKED) and (parked := state.histories[name].parked):
            what = f"{name} is {its_state}: {parked.reason}"
            needs.append(Need(what=what, command=_command_for(project, parked), story=name))
    return needs


def _run_need(project: Project, state: State, status: RunStatus) -> Need | None:
    start = f"ralph start {project.argument}"
    if status == RunStatus.CRASHED:
        return Need(what="The run's process is gone. Its work is kept.", command=start)
    if state.circuit.state == Circuit.OPEN and not state.circuit.until:
        log = project.shown(project.logs / f"{state.circuit.log}.log")
        return Need(what=f"The circuit breaker is open: {state.circuit.reason} (see {log})", command=f"{start} --reset")
    if state.ended and status != RunStatus.COMPLETE and (status == RunStatus.ERROR or state.ended.red):
        return Need(what=state.ended.reason, command=start)
    if state.paused:
        return Need(what="The run is paused.", command=f"ralph resume {project.argument}")
    return None


def _command_for(project: Project, parked: Parked) -> str:
    story = shlex.quote(parked.story)
    if parked.kind == ParkKind.BLOCKED:
        return f'ralph hint {project.argument} --story {story} "..."'
    if parked.kind == ParkKind.HELD:
        return f"ralph accept {project.argument} {story}"
    return f"ralph retry {project.argument} {story}"


def _seconds_left(state: State, states: dict[str, StoryState]) -> int | None:
    past = [history.seconds for history in state.histories.values() if history.landed and history.seconds]
    left = sum(value in (StoryState.PENDING, StoryState.RUNNING) for value in states.values())
    if not (past and left and state.run):
        return None
    wait = max(0, state.waiting.until - time.time()) if state.waiting and state.waiting.until else 0
    return round(wait + sum(past) / len(past) * math.ceil(left / state.run.jobs))


def _configured_calls(project: Project) -> int:
    given = config.gather(project.root, project.folder).get("calls")
    return int(given.value) if given and str(given.value).isdecimal() else config.DEFAULT_CALLS
