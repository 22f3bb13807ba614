"""What a report says, whatever its form."""

import re
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from ralph.git.command import Git
from ralph.logs import pictures_by_attempt
from ralph.proof.evidence import Grade
from ralph.store.events import RunStatus
from ralph.store.history import StoryHistory
from ralph.store.state import State
from ralph.store.status_models import StoryState, StoryStatus
from ralph.store.story_commits import StoryCommit
from ralph.store.view import View
from ralph.text import count, duration, money, some
from ralph.ui.evidence import Facts, account, concerns, present
from ralph.ui.summary import chore_warnings, cost_of, drift_warnings, linter_warnings, story_word, tally, tip_warnings


class Section(StrEnum):
    """In the order of the report."""

    NEEDS_YOU = "Needs you"
    UNCHECKED = "Landed unchecked"
    WORTH_A_LOOK = "Landed, and worth a look"
    CHECKED = "Landed and checked, with no test that proves it"
    PROVEN = "Landed and proven"
    FOUND = "Landed by a run whose journal is elsewhere"
    MARKED_DONE = "Marked done, not by Ralph"
    NOT_DONE = "Not done"

    @property
    def is_urgent(self) -> bool:
        return self in (Section.NEEDS_YOU, Section.UNCHECKED, Section.WORTH_A_LOOK)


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
    evidence: Facts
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
    landed = [commit.last_seen for history in state.histories.values() for commit in history.commits.present]
    diffstats = _diffstats(view.git, landed)
    commands = {need.story: need.command for need in status.needs_you}
    taken = pictures_by_attempt(view.project.logs)
    sections: dict[Section, list[Line]] = {section: [] for section in Section}
    for story in status.stories:
        history = state.histories[story.id]
        if story.commit and history.landed:
            evidence = concerns(history)
            section = _section(story.evidence, has_concerns=bool(evidence))
            evidence |= account(view.document.by_id[story.id], history)
            evidence["Commit"] = list(dict.fromkeys(_cited(commit, diffstats) for commit in history.commits.present))
        elif story.state == StoryState.DONE:
            section = Section.MARKED_DONE
            evidence = {}
        else:
            section = Section.NEEDS_YOU if story.id in commands else Section.NOT_DONE
            evidence = {
                "Why": [story.reason or ""],
                "Work": [story.work_ref or ""],
                "Next": [commands.get(story.id, "")],
            }
        # An earlier attempt's show work that has changed since.
        pictures = next((taken[name] for name in reversed(history.logs) if name in taken), [])
        if pictures:
            names = some((picture.name for picture in pictures), 10)
            evidence["Pictures"] = [f"{names} in {view.project.shown(pictures[0].parent)}"]
        sections[section].append(_line(story, history, evidence, pictures))
    seconds = sum((run.end or state.updated_at or run.start) - run.start for run in state.runs)
    where = f" on {status.branch}" if status.branch else ""
    warnings = [f"{need.what.rstrip('.')}. Next: {need.command}" for need in status.needs_you if not need.story]
    warnings += [*linter_warnings(state), *chore_warnings(state), *tip_warnings(view), *drift_warnings(view)]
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


def _line(story: StoryStatus, history: StoryHistory, evidence: Facts, pictures: list[Path]) -> Line:
    return Line(
        id=story.id,
        title=story.title,
        state=story_word(story),
        attempts=story.attempts,
        seconds=story.seconds,
        dollars=story.cost_usd,
        cost=money(story.cost_usd, bool(history.spend.unpriced_calls)),
        evidence=present(evidence),
        pictures=pictures,
    )


def _cited(commit: StoryCommit, diffstats: dict[str, str]) -> str:
    about = diffstats.get(commit.last_seen, "no longer in the repository")
    return f"{commit.last_seen[:12]} ({'merged, on your word' if commit.is_vouched_for else about})"


def _section(grade: Grade | None, has_concerns: bool) -> Section:
    if not grade:
        return Section.FOUND
    if grade == Grade.UNCHECKED:
        return Section.UNCHECKED
    if has_concerns:
        return Section.WORTH_A_LOOK
    return Section.PROVEN if grade == Grade.PROVEN else Section.CHECKED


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
