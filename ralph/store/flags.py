"""What a PRD's flags and notes say about Ralph's landings, and making them follow the journal."""

import re

from ralph.prd.document import Document
from ralph.prd.story import Story
from ralph.store.events import DONE_IN
from ralph.store.history import StoryHistory
from ralph.store.state import State
from ralph.store.story_commits import StoryCommit

_NOTED = re.compile(rf"{DONE_IN}([0-9a-f]{{12}}), ")
_VOUCHED = "Merged from "


def noted_commit(story: Story) -> str | None:
    """A flag with this note was set by Ralph, wherever the journal of that run may be."""
    noted = _NOTED.findall(story.notes) if story.done else []
    return noted[-1] if noted else None


def align(document: Document, state: State) -> list[str]:
    """Returns the stories whose flag it has set."""
    restored = []
    for name, history in state.histories.items():
        story = document.by_id.get(name)
        if not (story and history.commits.all):
            continue
        if commit := history.landed:
            notes = _notes(story, commit)
            restored += [] if story.done else [name]
            if not story.done or notes != story.notes:
                document.mark(name, True, notes)
        elif story.done and not _is_a_persons_tick(story, history):
            document.mark(name, False)
    return restored


def _is_a_persons_tick(story: Story, history: StoryHistory) -> bool:
    """On a reopened story, as against a flag in a stale copy that cites a commit that is gone."""
    commits = history.commits
    return commits.is_reopened and not history.revisions and bool(commits.present or not noted_commit(story))


def with_note(story: Story, note: str) -> str:
    return story.notes if note in story.notes else f"{story.notes} {note}".strip()


def _notes(story: Story, commit: StoryCommit) -> str:
    """They cite the current commit, by which another clone can tell that the flag is true."""
    notes = story.notes
    if not (story.done or has_note(story, commit)):
        notes = with_note(story, commit.landing.note if commit.landing else _found_note(commit))
    current = f"{_VOUCHED if commit.is_vouched_for else DONE_IN}{commit.last_seen[:12]}"
    for earlier in commit.hashes:
        notes = notes.replace(DONE_IN + earlier[:12], current)
    return notes


def _found_note(commit: StoryCommit) -> str:
    return f"{DONE_IN}{commit.last_seen[:12]}, as git shows."


def has_note(story: Story, commit: StoryCommit) -> bool:
    return any(name[:12] in story.notes for name in commit.hashes)
