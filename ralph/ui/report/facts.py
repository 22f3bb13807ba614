"""What a report says, whatever its form."""

import re
from dataclasses import dataclass, field

from ralph.git.command import Git
from ralph.store.state import State
from ralph.store.status import View
from ralph.text import count, duration, money, some
from ralph.ui.summary import cost_of, story_word, tally


@dataclass
class Line:
    """One story."""

    id: str
    title: str
    state: str
    attempts: int
    seconds: float
    dollars: float | None
    cost: str
    evidence: dict[str, str] = field(default_factory=dict)

    @property
    def effort(self) -> str:
        tries = count(self.attempts, "attempt")
        return f"{tries}, {duration(self.seconds)}, cost {self.cost}" if self.attempts else ""


@dataclass
class Report:
    project: str
    status: str
    headline: str
    warnings: list[str]
    sections: dict[str, list[Line]]
    state: State


def gather(view: View) -> Report:
    status, histories = view.status(), view.state.histories
    diffstats = _diffstats(Git(view.project.root), [story["commit"] for story in status["stories"] if story["commit"]])
    commands = {need["story"]: need["command"] for need in status["needs_you"]}
    sections: dict[str, list[Line]] = {
        title: []
        for title in ("Needs you", "Landed unchecked", "Landed and checked", "Marked done, not by Ralph", "Not done")
    }
    for story in status["stories"]:
        record = histories[story["id"]]
        cost = money(story["cost_usd"], bool(record.spend.unpriced_calls))
        line = Line(
            story["id"], story["title"], story_word(story), story["attempts"], story["seconds"], story["cost_usd"], cost
        )
        if story["commit"] and (landed := record.landed):
            section = "Landed and checked" if landed.checks else "Landed unchecked"
            line.evidence = {
                "Commit": f"{landed.commit[:12]} ({diffstats.get(landed.commit, 'no longer in the repository')})",
                "Checks": "; ".join(landed.checks) or "none ran",
                "Review": landed.review or "accepted by a person" * record.accepted,
                "Left out": some(record.left_out),
            }
        elif story["state"] == "done":
            section = "Marked done, not by Ralph"
        else:
            section = "Needs you" if story["id"] in commands else "Not done"
            line.evidence = {"Why": story["reason"], "Work": story["work_ref"], "Next": commands.get(story["id"], "")}
        line.evidence = {label: text for label, text in line.evidence.items() if text}
        sections[section].append(line)
    seconds = sum((run.end or view.state.updated_at or run.start) - run.start for run in view.state.runs)
    where = f" on {status['branch']}" if status["branch"] else ""
    warnings = [f"{need['what']} Next: {need['command']}" for need in status["needs_you"] if not need["story"]]
    return Report(
        status["project"],
        status["status"],
        f"{tally(status)}{where}, in {duration(seconds)}, cost {cost_of(status)}.",
        warnings + (view.state.ended.moved_refs if view.state.ended else []),
        {title: lines for title, lines in sections.items() if lines},
        view.state,
    )


def _diffstats(git: Git, commits: list[str]) -> dict[str, str]:
    if not commits:
        return {}
    options = ("--no-walk=unsorted", "--ignore-missing", "--no-show-signature", "--numstat", "--format=%x00%H")
    stats = {}
    for entry in (git.ask("log", *options, "--stdin", stdin="\n".join(commits) + "\n") or "").split("\0")[1:]:
        counts = re.findall(r"(?m)^(\d+|-)\t(\d+|-)\t", entry)
        added, removed = (sum(int(pair[side]) for pair in counts if pair[side] != "-") for side in (0, 1))
        stats[entry.split()[0]] = f"{count(len(counts), 'file')}, +{added} -{removed}"
    return stats
