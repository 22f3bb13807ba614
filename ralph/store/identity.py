"""Which of the journal's stories a PRD's stories are, after a person has edited or replaced it between runs."""

import difflib
from collections.abc import Iterator

from ralph.prd.document import Document
from ralph.prd.story import Story
from ralph.store.flags import has_note
from ralph.store.history import StoryHistory
from ralph.store.state import State


def renamed(document: Document, state: State) -> Iterator[tuple[str, str]]:
    """The old and the new id of each finished story that is known only by its words, and has been reworded."""
    absent = ((name, history) for name, history in state.histories.items() if name not in document.by_id)
    gone = {history.title: name for name, history in absent if history.commits.all}
    for story in document.stories if gone else ():
        history = state.histories.get(story.id)
        if story.done and not story.has_own_id and not (history and history.title):
            for title in difflib.get_close_matches(story.title, gone, n=1, cutoff=0.8):
                yield gone.pop(title), story.id


def replaced(document: Document, state: State) -> list[str]:
    """The ids that now name other stories. A new PRD often reuses the old one's."""
    pairs = [(story, state.histories[story.id]) for story in document.stories if story.id in state.histories]
    known = [(story, history) for story, history in pairs if history.title]
    if not all(story.is_in_the_list_of(history.words) for story, history in known):
        return [story.id for story, history in pairs if not (history.words and story.is_in_the_list_of(history.words))]
    reworded = [(story, history) for story, history in known if not _is_the_same(story, history)]
    if len(reworded) <= len(known) / 2:  # the same PRD, so the same title is the same story
        reworded = [(story, history) for story, history in reworded if story.title != history.title]
    others = [story.id for story, history in reworded if _is_another(document, story, history)]
    is_a_new_prd = others and len(reworded) == len(known)
    return [story.id for story, _ in reworded] if is_a_new_prd else others


def is_a_rewording(old: Story, new: Story) -> bool:
    """Such as a mended typo."""
    before, after = (" ".join([story.description, *story.criteria, *story.steps]) for story in (old, new))
    return old.title == new.title and difflib.SequenceMatcher(None, before, after, autojunk=False).ratio() >= 0.9


def _is_the_same(story: Story, history: StoryHistory) -> bool:
    has_its_words = story.words == history.words if history.words else story.title == history.title
    return has_its_words or any(has_note(story, commit) for commit in history.commits.all)


def _is_another(document: Document, story: Story, history: StoryHistory) -> bool:
    takes_notes = document.takes_notes(story.id)
    if story.done and not takes_notes:
        return False
    if history.commits.all and takes_notes and not story.done:  # its words, its flag and its note are all gone
        return True
    return difflib.SequenceMatcher(None, history.title, story.title).ratio() < 0.5
