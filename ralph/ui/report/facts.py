"""What a report says, whatever its form."""

import re
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from ralph.git.command import Git
from ralph.logs import pictures_by_attempt
from ralph.store.events import Landing, RunStatus
from ralph.store.history import StoryHistory
from ralph.store.state import State
from ralph.store.status_models import StoryState, StoryStatus
from ralph.store.view import View
from ralph.text import count, duration, money, some
from ralph.ui.summary import cost_of, linter_warnings, story_word, tally


class Section(StrEnum):
    """In the order of the report."""

    NEEDS_YOU = "Needs you"
    UNCHECKED = "Landed unchecked"
    CHECKED = "Landed and checked"
    MARKED_DONE = "Marked done, not by Ralph"
    NOT_DONE = "Not done"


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
    evidence: dict[str, str]
    pictures: list[Path]

    @property
    def effort(self) -> str:
        tries = count(self.attempts, "attempt")
        return f"{tries}, {duration(self.seconds)}, cost {self.cost}" if self.attempts else ""


@dataclass
class Report:
    project: str
    status: RunStatus
    headline: str
    warnings: list[str]
    sections: dict[Section, list[Line]]
    state: State


def gather(view: View) -> Report:
    status = view.status()
    state = view.state
    diffstats = _diffstats(Git(view.project.root), [story.commit for story in status.stories if story.commit])
    commands = {need.story: need.command for need in status.needs_you}
    taken = pictures_by_attempt(view.project.logs)
    sections: dict[Section, list[Line]] = {section: [] for section in Section}
    for story in status.stories:
        history = state.histories[story.id]
        if story.commit and history.landed:
            section = Section.CHECKED if history.landed.checked else Section.UNCHECKED
            evidence = _evidence(history.landed, history, diffstats)
        elif story.state == StoryState.DONE:
            section = Section.MARKED_DONE
            evidence = {}
        else:
            section = Section.NEEDS_YOU if story.id in commands else Section.NOT_DONE
            evidence = {"Why": story.reason, "Work": story.work_ref, "Next": commands.get(story.id)}
        # An earlier attempt's show work that has changed since.
        pictures = next((taken[name] for name in reversed(history.logs) if name in taken), [])
        if pictures:
            names = some((picture.name for picture in pictures), 10)
            evidence["Pictures"] = f"{names} in {view.project.shown(pictures[0].parent)}"
        sections[section].append(_line(story, history, evidence, pictures))
    seconds = sum((run.end or state.updated_at or run.start) - run.start for run in state.runs)
    where = f" on {status.branch}" if status.branch else ""
    warnings = [f"{need.what} Next: {need.command}" for need in status.needs_you if not need.story]
    warnings += linter_warnings(state)
    if state.ended:
        warnings += state.ended.moved_refs
    return Report(
        project=status.project,
        status=status.status,
        headline=f"{tally(status)}{where}, in {duration(seconds)}, cost {cost_of(status)}.",
        warnings=warnings,
        sections={section: lines for section, lines in sections.items() if lines},
        state=state,
    )


def _line(story: StoryStatus, history: StoryHistory, evidence: dict[str, str | None], pictures: list[Path]) -> Line:
    return Line(
        id=story.id,
        title=story.title,
        state=story_word(story),
        attempts=story.attempts,
        seconds=story.seconds,
        dollars=story.cost_usd,
        cost=money(story.cost_usd, bool(history.spend.unpriced_calls)),
        evidence={label: text for label, text in evidence.items() if text},
        pictures=pictures,
    )


def _evidence(landed: Landing, history: StoryHistory, diffstats: dict[str, str]) -> dict[str, str | None]:
    checks = "; ".join(landed.checks)
    if not checks:
        checks = "none passed" if landed.failing else "none ran"
    failed = None
    if landed.failing:
        failed = f"{'; '.join(landed.failing)} (through no fault of the story)"
    review = landed.review
    if history.accepted and not review:
        review = "accepted by a person"
    unmerged = None
    if history.unmerged:
        unmerged = f"in a file that git cannot merge; compare with the story's side on {some(history.unmerged)}"
    return {
        "Commit": f"{landed.commit[:12]} ({diffstats.get(landed.commit, 'no longer in the repository')})",
        "Checks": checks,
        "Failed": failed,
        "Uncovered": some(landed.uncovered, 10, "; "),
        "Unverified": "; ".join(landed.unverified),
        "Review": review,
        "Conflict": unmerged,
        "Left out": some(history.left_out),
    }


def _diffstats(git: Git, commits: list[str]) -> dict[str, str]:
    if not commits:
        return {}
    options = ("--no-walk=unsorted", "--ignore-missing", "--no-show-signature", "--numstat", "--format=%x00%H")
    stats = {}
    for entry in (git.ask("log", *options, "--stdin", stdin="\n".join(commits) + "\n") or "").split("\0")[1:]:
        counts = re.findall(r"(?m)^(\d+|-)\t(\d+|-)\t", entry)
        added = sum(int(lines) for lines, _ in counts if lines != "-")  # a binary file has "-"
        removed = sum(int(lines) for _, lines in counts if lines != "-")
        stats[entry.split()[0]] = f"{count(len(counts), 'file')}, +{added} -{removed}"
    return stats
