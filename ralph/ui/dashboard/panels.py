"""The words on the dashboard."""

import time

from rich.text import Text

from ralph import logs
from ralph.store.events import Circuit, RunStatus
from ralph.store.history import AttemptHistory
from ralph.store.status_models import Status, StoryState, StoryStatus
from ralph.store.view import View
from ralph.text import clock, duration, money, one_line
from ralph.ui.dashboard.widgets import literal
from ralph.ui.summary import cost_of, drift_warnings, fraction, grades, how_it_ended, next_steps, story_word
from ralph.ui.terminal import look

STAMPED_WIDTH = 50
"""A wider panel has room for the time of each line."""
_STAMP_LENGTH = len("12:00:00 ")
_KEYS = {
    "hint": "h answers",
    "accept": "a accepts, r retries",
    "retry": "r retries, h hints",
    "resume": "p resumes",
    "status": "r builds one again, a says that it was merged",
}


def state_text(state: str) -> Text:
    return Text(*look(state))


def progress_bar(done: int, total: int, width: int) -> Text:
    filled = width * done // max(total, 1)
    return Text.assemble(("█" * filled, "green"), ("░" * (width - filled), "bright_black"))


def header(view: View, status: Status, width: int) -> Text:
    lines = [_title(status, width)]
    progress = _progress(status, width)
    limits = _limits(status, view.state.calls_in_hour(time.time()), width)
    both = progress + " · " + limits
    if len(both) <= width:
        lines.append(both)
    else:
        lines += [progress, limits]
    waiting = view.state.waiting
    if view.live and waiting and waiting.until:
        countdown = f"◷ {duration(waiting.until - time.time())} to go, until {clock(waiting.until)}: {waiting.reason}"
        lines.append(literal(countdown, "bold yellow"))
    elif view.live and view.state.stop:
        lines.append(Text("■ Stopping after the calls in flight", "yellow"))
    elif not view.live:
        lines += [literal(warning, "yellow") for warning in drift_warnings(view)]
    return Text("\n").join(lines)


def _title(status: Status, width: int) -> Text:
    word, colour = look(status.status)
    title = Text.assemble(literal(status.project, "bold"), " ", (f" {word.upper()} ", f"bold reverse {colour}"))
    if status.branch and len(title) + len(status.branch) < width - 5:
        title += literal(f"  on {status.branch}", "dim")
    return title


def _progress(status: Status, width: int) -> Text:
    facts = f" {fraction(status)} done"
    if grades(status):
        facts += f", {grades(status)}"
    if status.seconds_left:
        facts += f" · ~{duration(status.seconds_left)} left"
    room = max(5, min(width - len(facts), width // 3))
    return progress_bar(status.stories_complete, status.stories_total, room) + facts


def _limits(status: Status, calls_this_hour: int, width: int) -> Text:
    calls = f"{calls_this_hour}/{status.max_calls_per_hour}"
    if width >= 70:
        limits = Text(f"cost {cost_of(status)} · calls {calls} this hour · breaker ")
    else:
        limits = Text(f"{cost_of(status)} · {calls} calls · breaker ")
    return limits.append(status.circuit.state.value, "" if status.circuit.state == Circuit.CLOSED else "bold red")


def needs(status: Status, width: int, most: int) -> Text:
    crowded = most < len(status.needs_you) and width > 60
    lines_each = 1 if crowded else 3
    lines = []
    for need in status.needs_you[:most]:
        action = _KEYS.get(need.command.split()[1], need.command)
        room = lines_each * width - len(action) - 4
        lines.append(Text.assemble(one_line(need.what, max(30, room)), literal(f" → {action}", "bold")))
    return Text("\n").join(lines)


def story_cells(view: View, story: StoryStatus) -> list[Text]:
    seconds = story.seconds
    if view.live and story.id in view.state.active:
        seconds += time.time() - view.state.active[story.id].start.at
    title = literal(story.title)
    if story.reason and story.state in (StoryState.PENDING, StoryState.DONE, StoryState.SKIPPED):
        title += literal(f"  {one_line(story.reason)}", "dim")
    tried = bool(story.attempts)
    return [
        state_text(story_word(story)),
        literal(story.id, "bold"),
        title,
        Text(f"{story.attempts:>5}" if tried else ""),
        Text(f"{duration(seconds):>6}" if tried else ""),
        Text(f"{money(story.cost_usd):>7}" if tried and story.cost_usd != 0 else ""),
    ]


def activity(view: View, status: Status, width: int, height: int) -> list[Text]:
    """Each worker and the end of its log; with no worker, what happened last."""
    if not (view.live and view.state.active):
        return _idle(view, status, width)[-height:]
    attempts = sorted(view.state.active.values(), key=lambda attempt: attempt.start.worker)
    return [line for attempt in attempts for line in _worker(view, attempt, width, height // len(attempts))]


def _worker(view: View, attempt: AttemptHistory, width: int, height: int) -> list[Text]:
    start = attempt.start
    recent = _log_lines(view, start.log, width, max(1, height - 1))
    heading = Text.assemble(
        (f"▶ {start.worker} ", "cyan"),
        literal(start.story, "bold"),
        (f" {attempt.phase} {duration(time.time() - start.at)} ", "cyan"),
    )
    if height <= 1 and recent:
        return [heading + recent[-1][2:]]
    blanks = [Text() for _ in range(height - 1 - len(recent))]
    return [heading + literal(start.title), *recent, *blanks]


def _idle(view: View, status: Status, width: int) -> list[Text]:
    state = view.state
    if not state.run:
        return [Text("Not started. Press g, or run:"), literal(f"ralph start {view.project.argument}", "bold")]
    past = [(notice.at, notice.text, "") for notice in state.notices]
    ends = (attempt.end for history in state.histories.values() for attempt in history.attempts[-3:] if attempt.end)
    past += [(end.at, f"{end.story} {how_it_ended(end)}", "" if end.reason else "green") for end in ends]
    lines = []
    for at, text, style in sorted(past)[-60:]:
        stamp = f"{clock(at)} " if width > STAMPED_WIDTH else ""
        lines.append(Text.assemble((stamp, "dim"), (one_line(text), style)))
    if view.live and not state.ready:
        lines += [Text("▶ preflight", "cyan"), *_log_lines(view, logs.PREFLIGHT, width, 3)]
    elif status.status == RunStatus.COMPLETE:
        lines += [literal(step, "bold") for step in next_steps(view) if not step.startswith((" ", "Sync"))]
    elif not view.live and status.reason:
        lines += [literal(f"Ended: {one_line(status.reason)}", "bold")]
    return lines


def _log_lines(view: View, name: str, width: int, most: int) -> list[Text]:
    lines = []
    for line in logs.tail(view.project.logs / (name + logs.READABLE), 8000)[-most:]:
        stamp = line[:_STAMP_LENGTH] if width > STAMPED_WIDTH else ""
        lines.append(Text.assemble((f"  {stamp}", "dim"), line[_STAMP_LENGTH:].expandtabs(4)))
    return lines
