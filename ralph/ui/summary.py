"""`ralph status`, and the summary that ends a run."""

import shlex
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ralph.store.project import Project
from ralph.store.status import Status, View
from ralph.text import clock, count, duration, money, one_line, some
from ralph.ui.terminal import echo, look, table


def story_word(story: dict[str, Any]) -> str:
    return "unchecked" if story["checked"] is False else str(story["state"])


def cost_of(status: Status) -> str:
    return money(status["cost_usd"], status["cost_is_partial"])


def tally(status: Status) -> str:
    unchecked = sum(story["checked"] is False for story in status["stories"])
    total = count(status["stories_total"], "story")
    return f"{status['stories_complete']} of {total} done" + f" ({unchecked} unchecked)" * bool(unchecked)


def first_need(status: Status) -> str:
    needs = status["needs_you"]
    return one_line(needs[0]["what"]) + f" (+{len(needs) - 1} more)" * (len(needs) > 1) if needs else ""


def label(project: Project, home: Path | None) -> str:
    return project.name if project.root == home else f"{project.root.name}/{project.name}"


def print_status(view: View) -> None:
    status = view.status()
    word, colour = look(status["status"])
    echo(f"{status['project']}: {word}, {tally(status)}", colour, bold=True)
    facts = [
        f"branch {status['branch']}" if status["branch"] else "",
        f"cost {cost_of(status)}",
        f"calls this hour {status['calls_this_hour']}/{status['max_calls_per_hour']}",
        f"breaker {status['circuit']['state']}",
        f"about {duration(status['seconds_left'])} left" if status["seconds_left"] else "",
    ]
    echo(" · ".join(filter(None, facts)))
    if status["waiting_until"] and (waiting := view.state.waiting) and waiting.until:
        echo(f"Waiting until {clock(waiting.until)} ({duration(waiting.until - time.time())}): {waiting.reason}")
    elif status["status"] in ("stopped", "running") and status["reason"]:
        echo(_sentence(status["reason"]))
    echo()
    rows = [
        (
            story["id"],
            look(story_word(story))[0],
            str(story["attempts"] or ""),
            duration(story["seconds"]) if story["attempts"] else "",
            money(story["cost_usd"]) if story["attempts"] else "",
            story["title"] + (f" ({story['reason']})" if story["state"] == "pending" and story["reason"] else ""),
        )
        for story in status["stories"]
    ]
    colours = [look(story_word(story))[1] for story in status["stories"]]
    table(("ID", "STATE", "TRIES", "TIME", "COST", "STORY"), rows, colours)
    _print_needs(status)


def print_overview(projects: Sequence[tuple[Project, Status]], home: Path | None) -> None:
    rows = [
        (
            label(project, home),
            look(status["status"])[0],
            f"{status['stories_complete']}/{status['stories_total']}",
            cost_of(status),
            first_need(status),
        )
        for project, status in projects
    ]
    table(("PROJECT", "STATE", "DONE", "COST", "NEEDS YOU"), rows, [look(s["status"])[1] for _, s in projects])


def print_summary(view: View) -> None:
    status, state = view.status(), view.state
    word, colour = look(status["status"])
    seconds = (state.runs[-1].end or time.time()) - state.runs[-1].start if state.runs else 0
    cost = money(state.run_spend.cost, bool(state.run_spend.unpriced_calls))
    echo()
    echo(
        f"{status['project']}: {word}, {tally(status)}. This run: {duration(seconds)}, cost {cost}.", colour, bold=True
    )
    if status["status"] in ("stopped", "blocked") and status["reason"] and not state.red:
        echo(_sentence(status["reason"]))
    if skipped := [story["id"] for story in status["stories"] if story["state"] == "skipped"]:
        echo(f"Skipped: {some(skipped)}.")
    if status["status"] != "error":  # an error has a message of its own
        _print_needs(status)
    if state.ended and state.ended.moved_refs:
        echo("\nRefs that changed during the run, by you or by an agent:", "yellow")
        echo("\n".join(f"  {line}" for line in state.ended.moved_refs))
    if any(record.landed for record in state.histories.values()) and state.first_ready and state.run:
        branch, name = shlex.quote(state.run.branch), view.project.argument
        echo(f"\nReview:  ralph report {name}")
        echo(f"         git log -p {state.first_ready.tip[:8]}..{branch}")
        if state.first_ready.target != state.run.branch:
            echo(f"Merge:   git merge {branch}")
    if status["status"] == "stopped":
        echo(f"Go on:   ralph start {view.project.argument}")


def _sentence(reason: str) -> str:
    return f"{reason[0].upper()}{reason[1:]}."


def _print_needs(status: Status) -> None:
    refs = {story["id"]: story["work_ref"] for story in status["stories"]}
    if status["needs_you"]:
        echo("\nNeeds you:", "yellow", bold=True)
    for need in status["needs_you"]:
        echo(f"  {need['what']}")
        if ref := refs.get(need["story"]):
            echo(f"    Its work is on {ref}")
        echo(f"    {need['command']}", "cyan")
