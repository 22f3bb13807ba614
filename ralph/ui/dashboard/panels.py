"""The words on the dashboard."""

import time
from typing import Any

from rich.text import Text

from ralph import logs
from ralph.store.history import AttemptHistory
from ralph.store.status import Status, View
from ralph.text import clock, duration, money, one_line
from ralph.ui.dashboard.widgets import literal
from ralph.ui.summary import cost_of, story_word
from ralph.ui.terminal import look

_KEYS = {"hint": "h answers", "accept": "a accepts, r retries", "retry": "r retries, h hints", "resume": "p resumes"}


def state_text(state: str) -> Text:
    return Text(*look(state))


def progress_bar(done: int, total: int, width: int) -> Text:
    filled = width * done // max(total, 1)
    return Text.assemble(("█" * filled, "green"), ("░" * (width - filled), "bright_black"))


def header(view: View, status: Status, width: int) -> Text:
    word, colour = look(status["status"])
    done, total = status["stories_complete"], status["stories_total"]
    title = Text.assemble(literal(status["project"], "bold"), " ", (f" {word.upper()} ", f"bold reverse {colour}"))
    if status["branch"] and len(title) + len(status["branch"]) < width - 5:
        title += literal(f"  on {status['branch']}", "dim")
    unchecked = sum(story["checked"] is False for story in status["stories"])
    facts = f" {done}/{total} done" + f", {unchecked} unchecked" * bool(unchecked)
    facts += f" · ~{duration(status['seconds_left'])} left" if status["seconds_left"] else ""
    calls = f"{view.state.calls_in_hour(time.time())}/{status['max_calls_per_hour']}"
    breaker = status["circuit"]["state"]
    limits = Text(f"cost {cost_of(status)} · calls {calls} this hour · breaker " if width >= 70 else "")
    limits = limits or Text(f"{cost_of(status)} · {calls} calls · breaker ")
    limits.append(breaker, "" if breaker == "CLOSED" else "bold red")
    progress = progress_bar(done, total, max(5, min(width - len(facts), width // 3))) + facts
    roomy = len(progress) + len(limits) + 3 <= width
    lines = [title, progress + " · " + limits] if roomy else [title, progress, limits]
    if (waiting := view.state.waiting) and waiting.until and view.live:
        countdown = f"◷ {duration(waiting.until - time.time())} to go, until {clock(waiting.until)}: {waiting.reason}"
        lines.append(literal(countdown, "bold yellow"))
    elif view.live and view.state.stop:
        lines.append(Text("■ Stopping after the calls in flight", "yellow"))
    return Text("\n").join(lines)


def needs(status: Status, width: int, most: int) -> Text:
    lines = []
    for need in status["needs_you"][:most]:
        action = _KEYS.get(need["command"].split()[1], need["command"])
        room = (width if most < len(status["needs_you"]) and width > 60 else 3 * width) - len(action) - 4
        lines.append(Text.assemble(one_line(need["what"], max(30, room)), literal(f" → {action}", "bold")))
    return Text("\n").join(lines)


def story_cells(view: View, story: dict[str, Any]) -> list[Text]:
    running = view.state.active.get(story["id"]) if view.live else None
    seconds = story["seconds"] + (time.time() - running.start.at if running else 0)
    title = literal(story["title"])
    if story["reason"] and story["state"] == "pending":
        title += literal(f"  {one_line(story['reason'])}", "dim")
    tried = bool(story["attempts"])
    return [
        state_text(story_word(story)),
        literal(story["id"], "bold"),
        title,
        Text(f"{story['attempts']:>5}" if tried else ""),
        Text(f"{duration(seconds):>6}" if tried else ""),
        Text(f"{money(story['cost_usd']):>7}" if tried and story["cost_usd"] != 0 else ""),
    ]


def activity(view: View, status: Status, width: int, height: int) -> list[Text]:
    """Each worker and the end of its log; with no worker, what happened last."""
    attempts = sorted(view.state.active.values(), key=lambda a: a.start.worker) if view.live else []
    lines = [line for attempt in attempts for line in _worker(view, attempt, width, height // len(attempts))]
    return lines or _idle(view, status, width)[-height:]


def _worker(view: View, attempt: AttemptHistory, width: int, height: int) -> list[Text]:
    start = attempt.start
    recent = _log_lines(view, start.log, width, max(1, height - 1))
    title = Text.assemble(
        (f"▶ {start.worker} ", "cyan"),
        literal(start.story, "bold"),
        (f" {attempt.phase} {duration(time.time() - start.at)} ", "cyan"),
        recent[-1][2:] if height <= 1 and recent else literal(start.title),
    )
    recent = recent if height > 1 else []
    return [title, *recent, *(Text() for _ in range(height - 1 - len(recent)))]


def _idle(view: View, status: Status, width: int) -> list[Text]:
    state = view.state
    if not state.run:
        return [Text("Not started. Run:"), literal(f"ralph start {view.project.argument}", "bold")]
    past = [(notice.at, notice.text, "") for notice in state.notices]
    ends = (attempt.end for record in state.histories.values() for attempt in record.attempts[-3:] if attempt.end)
    past += [(end.at, f"{end.story} {end.reason or end.outcome}", "" if end.reason else "green") for end in ends]
    stamped = width > 50
    lines = [
        Text.assemble((f"{clock(at)} " * stamped, "dim"), (one_line(text), style))
        for at, text, style in sorted(past)[-60:]
    ]
    if view.live and not state.ready:
        lines += [Text("▶ preflight", "cyan"), *_log_lines(view, logs.PREFLIGHT, width, 3)]
    elif status["status"] == "complete":
        lines += [literal(f"Review: ralph report {view.project.argument}", "bold")]
        lines += [literal(f"Merge:  git merge {status['branch']}", "bold")]
    elif not view.live and status["reason"]:
        lines += [literal(f"Ended: {one_line(status['reason'])}", "bold")]
    return lines


def _log_lines(view: View, name: str, width: int, most: int) -> list[Text]:
    lines = logs.tail(view.project.logs / (name + logs.READABLE), 8000)[-most:]
    return [Text.assemble(("  " + line[:9] * (width > 50), "dim"), line[9:].expandtabs(4)) for line in lines]
