"""Bringing the stories of prd.json in line with the issues. No I/O."""

from collections.abc import Callable, Mapping

from ralph.commands.issues.tracker import Issue
from ralph.prd.markdown.marks import Task
from ralph.prd.statuses import LEFT_OUT
from ralph.prd.story import Fields

REASON = "leftOutBecause"
BLOCKERS = "blockersOnGitHub"
"""By which they are told from the dependencies that a person has added."""


def updated(entries: list[Fields], issues: Mapping[int, Issue], is_open: Callable[[int], bool]) -> list[Fields]:
    """`issues` has the open ones. What is done stays as it is, and so does what a person has added."""
    known = {entry.get("closes") for entry in entries}
    news = [{"id": str(number), "closes": number} for number in issues if number not in known]
    entries = [dict(entry) for entry in (*entries, *news)]
    ours = {str(entry["closes"]): entry for entry in entries if is_unfinished(entry)}
    finished = {str(entry.get("closes")) for entry in entries if entry.get("passes") is True}
    reasons = {name: "it is closed" for name in ours if int(name) not in issues}
    for name in [name for name in ours if name not in reasons]:
        entry, issue = ours[name], issues[int(name)]
        blockers = [each for each in issue.blockers if each in finished or not each.isdecimal() or is_open(int(each))]
        needs = [each for each in blockers if each in ours or each in finished]
        if outside := [each for each in blockers if each not in needs]:
            reasons[name] = f"it is blocked by {'#' * outside[0].isdecimal()}{outside[0]}, which is not in this project"
        own = [each for each in entry.get("dependsOn", []) if each not in (*entry.get(BLOCKERS, []), *needs)]
        entry |= _words(issue) | {BLOCKERS: needs, "dependsOn": needs + own}
        entry.setdefault("passes", False)
        entry.setdefault("notes", "")
    for name, entry in ours.items():
        if entry.pop(REASON, None):
            entry["passes"] = False
        if name in reasons and not entry.get("passes"):
            entry |= {"passes": LEFT_OUT, REASON: reasons[name]}
    return entries


def is_unfinished(entry: Fields) -> bool:
    """And made from an issue."""
    return type(entry.get("closes")) is int and entry.get("passes") is not True


def _words(issue: Issue) -> Fields:
    text, criteria = Task(issue.body, may_have_a_status=False).text_and_criteria()
    return {
        "title": issue.title,
        "author": issue.author,
        "description": "\n\n".join(filter(None, [text.strip(), *issue.comments])),
        "acceptanceCriteria": criteria,
    }
