"""The status document: what status.json holds and `ralph status --json` prints."""

import contextlib
import json
import math
import shlex
import time
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from ralph import files
from ralph.errors import RalphError
from ralph.prd.document import Document
from ralph.prd.story import Story
from ralph.store import config, locks
from ralph.store.backlog import trusted_prd
from ralph.store.events import Circuit, ParkKind
from ralph.store.history import StoryHistory
from ralph.store.journal import Journal
from ralph.store.project import Project, candidates
from ralph.store.state import State

VERSION = 1
LIVE = ("running", "waiting", "paused")
Status = dict[str, Any]
_NO_HISTORY = StoryHistory()


class View:
    """A project as a reader sees it. Reads only, and only what has changed."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self.state = State()
        self._journal = Journal(project.journal)
        self._catch_up()
        self._sources = self._signatures()
        self.document = trusted_prd(project, self.state)

    def refresh(self) -> bool:
        was_live = self.live
        changed = self._catch_up() or self.live != was_live
        if (sources := self._signatures()) != self._sources:
            self._sources = sources
            with contextlib.suppress(RalphError):  # someone is halfway through an edit; the last good reading stands
                self.document = trusted_prd(self.project, self.state)
            return True
        return changed

    def status(self) -> Status:
        return describe(self.project, self.document, self.state, live=self.live)

    def state_of(self, story: Story) -> str:
        return story_state(story, self.state, self.live)

    def _catch_up(self) -> bool:
        # The lock first: a run that ends meanwhile is then never taken for one that crashed.
        self.live: bool = locks.live_pid(self.project) is not None
        changed = False
        for event in self._journal.news():
            self.state.apply(event)
            changed = True
        return changed

    def _signatures(self) -> object:
        return files.signature(self.project.last_good) or files.signature(self.project.prd)


def story_state(story: Story, state: State, live: bool) -> str:
    record = state.histories.get(story.id, _NO_HISTORY)
    if story.done or (record.landed and state.ended is None):
        return "done"
    if live and story.id in state.active:
        return "running"
    if story.cancelled if record.skipped is None else record.skipped:
        return "skipped"
    if record.parked:
        return "blocked" if record.parked.kind == ParkKind.BLOCKED else "parked"
    return "pending"


def describe(project: Project, document: Document, state: State, *, live: bool) -> Status:
    now = time.time()
    states = {story.id: story_state(story, state, live) for story in document.stories}
    stories = [_story(story, state, states) for story in document.stories]
    complete = sum(value == "done" for value in states.values())
    active = state.active if live else {}
    status = _run_status(state, live, set(states.values()))
    waiting = state.waiting if live else None
    return {
        "version": VERSION,
        "project": project.name,
        "timestamp": iso(now),
        "status": status,
        "reason": _reason(state, status),
        "pid": state.run.pid if state.run and live else None,
        "branch": state.run.branch if state.run else None,
        "loop_count": state.attempt_count,
        "current_story": next(iter(active), None),
        "stories_complete": complete,
        "stories_total": len(stories),
        "calls_this_hour": state.calls_in_hour(now),
        "max_calls_per_hour": state.run.max_calls if state.run else _configured_calls(project),
        "circuit": {"state": state.circuit.state, "reason": state.circuit.reason or None},
        "waiting_until": iso(waiting.until) if waiting and waiting.until else None,
        "cost_usd": state.spend.cost,
        "cost_is_partial": bool(state.spend.unpriced_calls),
        "run_cost_usd": state.run_spend.cost,
        "input_tokens": state.spend.input_tokens,
        "output_tokens": state.spend.output_tokens,
        "seconds_left": _seconds_left(state, states) if status in LIVE else None,
        "needs_you": _needs(project, state, status, stories),
        "workers": [
            {"worker": a.start.worker, "story": name, "phase": a.phase, "since": iso(a.start.at)}
            for name, a in active.items()
        ],
        "stories": stories,
    }


def save(project: Project, status: Status) -> None:
    files.write_atomically(project.status, json.dumps(status).encode(), durable=False)


def glance(project: Project) -> Status:
    """For lists of many projects: status.json if it is up to date, and no failure for one bad PRD."""
    try:
        saved = dict(json.loads(project.status.read_bytes()))
        written = project.status.stat().st_mtime_ns
        current = all(path.stat().st_ctime_ns <= written for path in (project.prd, project.journal))
        live = locks.live_pid(project) is not None
        if saved["version"] == VERSION and (saved["status"] in LIVE) == live and (live or current):
            return saved
    except (OSError, ValueError, KeyError, TypeError):
        pass
    try:
        return View(project).status()
    except RalphError as error:
        problem = {"what": str(error).replace(f"{project.root}/", ""), "command": "", "story": None}
        empty = {"stories_complete": 0, "stories_total": 0, "cost_usd": 0, "cost_is_partial": False}
        status = "created" if project.prd.suffix == ".md" else "error"
        return {"project": project.name, "status": status, "needs_you": [problem], **empty}


def everything(root: Path | None) -> list[Project]:
    """This repository's projects, and every run that is live on this machine."""
    return [*dict.fromkeys([*(candidates(root) if root else ()), *locks.projects_seen(root)])]


def iso(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).isoformat(timespec="seconds")


def _run_status(state: State, live: bool, stories: set[str]) -> str:
    if state.run and not state.ended:
        if not live:
            return "crashed"
        return "running" if state.active else "paused" if state.paused else "waiting" if state.waiting else "running"
    if stories == {"done"} and not state.red:
        return "complete"
    if not state.ended:
        return "created"
    still_so = {
        "complete": False,
        "halted": state.circuit.state == Circuit.OPEN,
        "blocked": bool(state.red or stories & {"parked", "blocked", "skipped"}),
    }
    return state.ended.status if still_so.get(state.ended.status, True) else "stopped"


def _reason(state: State, status: str) -> str:
    if status in LIVE:
        return "stopping after the calls in flight" if state.stop else state.waiting.reason if state.waiting else ""
    return state.ended.reason if state.ended and state.ended.status == status else ""


def _story(story: Story, state: State, states: dict[str, str]) -> dict[str, Any]:
    record = state.histories.get(story.id, _NO_HISTORY)
    now = states[story.id]
    landed = record.landed if now == "done" else None
    reason = None
    if now == "done":
        reason = "unchecked: no check ran on it" if landed and not landed.checks else None
    elif record.parked:
        reason = record.parked.reason
    elif now == "pending" and (needs := [name for name in story.depends_on if states[name] != "done"]):
        reason = f"waits for {', '.join(needs[:5])}"
    elif record.tries and not record.landed:
        reason = record.tries[-1].reason
    return {
        "id": story.id,
        "title": story.title,
        "state": now,
        "attempts": sum(attempt.end is None or attempt.end.counts for attempt in record.attempts),
        "reason": reason,
        "checked": bool(landed.checks) if landed else None,
        "commit": landed.commit if landed else None,
        "work_ref": record.work.ref if record.work and now != "done" else None,
        "seconds": round(record.seconds, 1),
        "cost_usd": record.spend.cost,
        "input_tokens": record.spend.input_tokens,
        "output_tokens": record.spend.output_tokens,
    }


def _needs(project: Project, state: State, status: str, stories: list[dict[str, Any]]) -> list[dict[str, Any]]:
    name, needs = project.argument, []

    def need(what: str, command: str, story: str | None = None) -> None:
        needs.append({"what": what, "command": f"ralph {command}", "story": story})

    if status == "crashed":
        need("The run's process is gone. Its work is kept.", f"start {name}")
    elif state.circuit.state == Circuit.OPEN and not state.circuit.until:
        log = project.shown(project.logs / f"{state.circuit.log}.log")
        need(f"The circuit breaker is open: {state.circuit.reason} (see {log})", f"start {name} --reset")
    elif state.ended and status != "complete" and (status == "error" or state.ended.red):
        need(state.ended.reason, f"start {name}")
    elif state.paused:
        need("The run is paused.", f"resume {name}")
    for story in stories:
        if story["state"] in ("blocked", "parked") and (parked := state.histories[story["id"]].parked):
            word = shlex.quote(parked.story)
            commands = {"blocked": f'hint {name} --story {word} "..."', "held": f"accept {name} {word}"}
            what = f"{parked.story} is {story['state']}: {parked.reason}"
            need(what, commands.get(parked.kind, f"retry {name} {word}"), parked.story)
    return needs


def _seconds_left(state: State, states: dict[str, str]) -> int | None:
    past = [record.seconds for record in state.histories.values() if record.landed and record.seconds]
    left = sum(value in ("pending", "running") for value in states.values())
    if not (past and left and state.run):
        return None
    wait = max(0, state.waiting.until - time.time()) if state.waiting and state.waiting.until else 0
    return round(wait + sum(past) / len(past) * math.ceil(left / state.run.jobs))


def _configured_calls(project: Project) -> int:
    given = config.gather(project.root, project.folder).get("calls")
    return int(given.value) if given and str(given.value).isdecimal() else config.DEFAULT_CALLS
