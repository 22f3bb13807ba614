"""What a PRD's flags and notes say about Ralph's landings, and making them follow the journal."""

import difflib
import re
from collections.abc import Callable, Collection, Iterator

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


def replaced(document: Document, state: State) -> list[str]:
    """The ids that now name other stories. A new PRD often reuses the old one's."""
    pairs = [(story, state.histories[story.id]) for story in document.stories if story.id in state.histories]
    known = [(story, history) for story, history in pairs if history.title]
    reworded = [(story, history) for story, history in known if not _is_the_same(story, history)]
    others = [story.id for story, history in reworded if _is_another(document, story, history)]
    is_a_new_prd = others and len(reworded) == len(known)
    return [story.id for story, _ in reworded] if is_a_new_prd else others


def reopened(
    document: Document, state: State, were_done: Collection[str], was_unticked: Callable[[str], bool]
) -> Iterator[str]:
    """Those whose flag a person has cleared, as against those that a stale copy of the PRD never had.

    `were_done` are the stories that the journal had as done. `was_unticked` decides where no note can.
    """
    landed = [(story, state.histories[story.id]) for story in document.stories if story.id in state.histories]
    landed = [(story, history) for story, history in landed if history.commits.all and not history.commits.is_reopened]
    own = sorted((pair for pair in landed if pair[0].id in were_done), key=lambda pair: _landed_at(pair[1]))
    stale = []
    while own and _may_be_stale(*own[-1]):  # an old copy lacks the latest flags, and no others
        stale.append(own.pop()[0].id)
    if len(stale) == 1 and not document.takes_notes(stale[0]) and was_unticked(stale[0]):
        yield stale[0]
    yield from (story.id for story, _ in own if not story.done)
    for story, history in landed:
        commit = history.commits.all[-1]
        is_new_here = story.id not in were_done and not commit.landing and history.landed
        if is_new_here and not story.done and _has_note(story, commit) and len(commit.hashes) == 1:
            yield story.id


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
        elif story.done and (history.revisions or not history.commits.is_reopened):
            document.mark(name, False)
    return restored


def with_note(story: Story, note: str) -> str:
    return story.notes if note in story.notes else f"{story.notes} {note}".strip()


def _notes(story: Story, commit: StoryCommit) -> str:
    """They cite the current commit, by which another clone can tell that the flag is true."""
    notes = story.notes
    if not (story.done or _has_note(story, commit)):
        notes = with_note(story, commit.landing.note if commit.landing else _found_note(commit))
    current = f"{_VOUCHED if commit.is_vouched_for else DONE_IN}{commit.last_seen[:12]}"
    for earlier in commit.hashes:
        notes = notes.replace(DONE_IN + earlier[:12], current)
    return notes


def _found_note(commit: StoryCommit) -> str:
    return f"{DONE_IN}{commit.last_seen[:12]}, as git shows."


def _has_note(story: Story, commit: StoryCommit) -> bool:
    return any(name[:12] in story.notes for name in commit.hashes)


def _has_its_words(story: Story, history: StoryHistory) -> bool:
    return story.words == history.words if history.words else story.title == history.title


def _is_the_same(story: Story, history: StoryHistory) -> bool:
    return any(_has_note(story, commit) for commit in history.commits.all) or _has_its_words(story, history)


def _is_another(document: Document, story: Story, history: StoryHistory) -> bool:
    takes_notes = document.takes_notes(story.id)
    if story.done and not takes_notes:
        return False
    if history.commits.all and takes_notes and not story.done:  # its words, its flag and its note are all gone
        return True
    return difflib.SequenceMatcher(None, history.title, story.title).ratio() < 0.5


def _may_be_stale(story: Story, history: StoryHistory) -> bool:
    return not (story.done or _has_note(story, history.commits.all[-1])) and _has_its_words(story, history)


def _landed_at(history: StoryHistory) -> float:
    landing = history.commits.all[-1].landing
    return landing.at if landing else 0
