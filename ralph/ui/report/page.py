"""The report as one self-contained page, with a timeline and a cost chart."""

import base64
import time
from dataclasses import dataclass
from pathlib import Path

import jinja2

from ralph import files
from ralph.store.events import AttemptEnded, Outcome
from ralph.store.state import Period, State
from ralph.text import duration, printable
from ralph.ui.report.facts import Report
from ralph.ui.summary import how_it_ended
from ralph.ui.terminal import look

MAX_RUNS = 10
MAX_COST_BARS = 30
MAX_PICTURE_BYTES = 30_000_000


@dataclass
class Bar:
    left: float
    width: float
    kind: str
    label: str
    tooltip: str


@dataclass
class Timeline:
    title: str
    lanes: dict[str, list[Bar]]
    ticks: list[str]


def html(report: Report) -> str:
    lines = [line for section in report.sections.values() for line in section]
    costly = sorted((line for line in lines if line.dollars), key=lambda line: -(line.dollars or 0))
    timelines = [_timeline(run, report.state) for run in report.state.runs]
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    page = environment.from_string(files.template("report.html")).render(
        report=report,
        look=look,
        embedded=_embedded([picture for line in lines for picture in line.pictures]),
        timelines=[timeline for timeline in timelines if timeline.lanes][-MAX_RUNS:],
        costly=costly[:MAX_COST_BARS],
        cheaper=len(costly[MAX_COST_BARS:]),
        unpriced=sum(line.dollars is None for line in lines),
    )
    return printable(page)


def _embedded(pictures: list[Path]) -> dict[Path, str]:
    """Each as an address, as far as the page has room. The others are named."""
    addresses = {}
    room = MAX_PICTURE_BYTES
    for picture in pictures:
        room -= picture.stat().st_size
        if room < 0:
            break
        kind = picture.suffix[1:].lower().replace("jpg", "jpeg")
        addresses[picture] = f"data:image/{kind};base64,{base64.b64encode(picture.read_bytes()).decode()}"
    return addresses


def _timeline(run: Period, state: State) -> Timeline:
    end = run.end or state.updated_at or run.start
    length = max(end - run.start, 0.001)

    def bar(start: float, stop: float | None, kind: str, label: str, detail: str) -> Bar:
        seconds = (stop or end) - start
        tooltip = f"{label}, {duration(seconds)}: {detail}"
        return Bar(100 * (start - run.start) / length, 100 * seconds / length, kind, label, tooltip)

    lanes: dict[str, list[Bar]] = {}
    attempts = [a for history in state.histories.values() for a in history.attempts if run.start <= a.start.at <= end]
    for attempt in sorted(attempts, key=lambda attempt: attempt.start.worker):
        ended = attempt.end
        detail = how_it_ended(ended) if ended else "running"
        lane = lanes.setdefault(f"Worker {attempt.start.worker}", [])
        lane.append(bar(attempt.start.at, ended.at if ended else None, _kind(ended), attempt.start.story, detail))
    for wait in state.waits:
        if run.start <= wait.start <= end:
            lanes.setdefault("Waits", []).append(bar(wait.start, wait.end, "wait", "waiting", wait.reason))
    ticks = [time.strftime("%H:%M:%S", time.localtime(run.start + length * n / 4)) for n in range(5)]
    return Timeline(f"{time.strftime('%a %d %b', time.localtime(run.start))}, {duration(length)}", lanes, ticks)


def _kind(ended: AttemptEnded | None) -> str:
    """The CSS class of an attempt's bar."""
    if ended and ended.outcome == Outcome.LANDED:
        return "landed"
    if ended and ended.failed:
        return "failed"
    return "other"
