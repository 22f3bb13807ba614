"""Making a project from open issues, and taking up what has changed since."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ralph import files
from ralph.commands.author import Say
from ralph.commands.issues import stories
from ralph.commands.issues.tracker import Issue, Tracker
from ralph.errors import RalphError
from ralph.github import GitHub
from ralph.prd.document import Document
from ralph.prd.story import Fields
from ralph.store import project as store
from ralph.store.project import Project
from ralph.store.view import View
from ralph.text import count, some

SOURCE = "issuesFrom"
_NUMBERS = re.compile(r"[\s,]*(#?\d{1,9}\b[\s,]*)+")


class Row(NamedTuple):
    """An issue that is not done."""

    number: int
    author: str
    is_an_outsiders: bool
    news: str
    title: str


def import_issues(root: Path, name: str, selections: Sequence[str], say: Say) -> list[Row]:
    """Each selection is a label, or numbers."""
    project = Project(root, root / "projects" / name / "prd.json")
    before = files.read_if_there(project.prd)
    prd = Document(before, project.prd).fields if before else {}
    if SOURCE not in prd:
        store.vacant_folder(root, name)
    elif not (view := View(project)).live:  # with the flags that git bears out
        prd = json.loads(view.document.to_bytes())
    github = GitHub(root)
    if prd.get(SOURCE, github.name).lower() != github.name.lower():
        raise RalphError(
            f"{name} has the issues of {prd[SOURCE]}, and gh now reads {github.name}. Choose another name."
        )
    tracker = Tracker(github)
    old = prd.get("userStories", [])
    issues = _open_issues(tracker, selections, old, say)
    if not (issues or old):
        raise RalphError(f"{github.name} has no open issue for {some(map(repr, selections))}. Nothing was created.")
    entries = stories.updated(old, issues, tracker.is_open)
    fields = {"branchName": f"ralph/{name}", SOURCE: github.name} | prd | {"userStories": entries}
    data = f"{json.dumps(fields, indent=2, ensure_ascii=False)}\n".encode(errors="replace")
    Document(data, Path("the issues"))  # which refuses a cycle
    if not before:
        store.create(root, name, data.decode(), "prd.json")
    elif entries != old and files.write_over(project.prd, before, data) is not None:
        raise RalphError(f"{project.shown(project.prd)} changed meanwhile, and was left as it is. Run this again.")
    done = sum(entry.get("passes") is True for entry in entries)
    say(f"{name} has {count(len(entries), 'story')} from {github.name}: {len(entries) - len(old)} new, {done} done.")
    if tracker.passed_over:
        say(f"Comments by {some(sorted(tracker.passed_over))} are left out: GitHub shows no write access for them.")
    return list(_rows(tracker, old, entries))


def _open_issues(tracker: Tracker, selections: Sequence[str], old: list[Fields], say: Say) -> dict[int, Issue]:
    numbers = []
    for selection in selections:
        if not selection.strip(" ,"):
            raise RalphError("--issues is empty. Give it a label, or numbers such as 12,15.")
        if not _NUMBERS.fullmatch(selection):
            numbers += tracker.labelled(selection)
            continue
        for number in map(int, re.findall(r"\d+", selection)):
            tracker.require_an_issue(number)
            numbers.append(number)
            if not tracker.is_open(number):
                say(f"#{number} is closed.")
    numbers += [entry["closes"] for entry in old if stories.is_unfinished(entry)]
    finished = {entry.get("closes") for entry in old if entry.get("passes") is True}
    return {n: tracker.issue(n) for n in dict.fromkeys(numbers) if n not in finished and tracker.is_open(n)}


def _rows(tracker: Tracker, old: list[Fields], entries: list[Fields]) -> Iterator[Row]:
    before = {entry.get("closes"): entry for entry in old}
    for entry in filter(stories.is_unfinished, entries):
        number, author, reason = entry["closes"], entry.get("author", ""), entry.get(stories.REASON)
        news = "new" if number not in before else "changed" if entry != before[number] else ""
        title = f"{entry['title']} (left out: {reason})" if reason else entry["title"]
        yield Row(number, author, not (reason or tracker.may_write(author)), news, title)
