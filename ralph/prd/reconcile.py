"""Telling a person's edits to a running PRD from damage, and undoing only the damage."""

import contextlib
import difflib
import itertools
from dataclasses import dataclass, field

from ralph.errors import RalphError
from ralph.prd import folder
from ralph.prd.document import Document
from ralph.prd.story import Story
from ralph.text import some

REWORDING_REACH = 5
MOST_FILES_TRIED = 50


@dataclass
class Reconciled:
    document: Document
    repairs: list[str] = field(default_factory=list)
    renamed: dict[str, str] = field(default_factory=dict)
    """The new id of each story that has none of its own and was reworded."""


def reconcile(good: Document, data: bytes) -> Reconciled:
    """What the PRD should be, given the last good copy and what the file holds now."""
    try:
        return _merge(good, good.anew(data, linked=False))
    except RalphError as error:
        problem = str(error).removeprefix(f"{good.path}: ").split(". ")[0]
    result = _file_by_file(good, data) if good.is_a_folder else Reconciled(good)
    result.repairs.insert(0, f"it could not be used ({problem})")
    return result


def _file_by_file(good: Document, data: bytes) -> Reconciled:
    """One bad task file does not undo the edits to the others."""
    result = Reconciled(good)
    taken = folder.unpack(good.to_bytes())
    changes = [(name, content) for name, content in folder.unpack(data).items() if taken.get(name) != content]
    for name, content in changes[:MOST_FILES_TRIED]:
        with contextlib.suppress(RalphError):
            result = _merge(good, good.anew(folder.pack(taken | {name: content}), linked=False))
            taken[name] = content
    return result


def _merge(good: Document, edited: Document) -> Reconciled:
    earlier = {**good.by_id, **_reworded(good, edited)}
    surviving = {earlier[story.id].id: story.id for story in edited.stories if story.id in earlier}
    ticked, unticked = [], []
    for story in edited.stories:
        old = earlier.get(story.id)
        if story.done and not (old and old.done):
            edited.mark(story.id, False)
            ticked.append(story.id)
        elif old and old.done and not story.done and _is_stale(old, story):
            edited.mark(story.id, True, _both_notes(old.notes, story.notes))
            unticked.append(story.id)
    # The tools move the file of a finished task out of its folder.
    wanted = [story for story in good.stories if story.id in surviving or not (story.done and good.is_a_folder)]
    vanished: list[str] = []
    following = None
    for story in reversed(wanted):
        if story.id in surviving:
            following = surviving[story.id]
        else:
            if following:
                edited.insert(good.source(story.id), following)
            vanished.insert(0, story.id)
    last = max((n for n, story in enumerate(wanted) if story.id in surviving), default=-1)
    for story in wanted[last + 1 :]:
        edited.insert(good.source(story.id), None)
    found = {
        "was marked done without Ralph's checks": ticked,
        "had lost its done flag (`ralph retry` runs a story again)": unticked,
        "had vanished (`ralph skip` leaves a story out)": vanished,
    }
    repairs = [f"{some(ids)} {what}" for what, ids in found.items() if ids]
    renamed = {old: new for old, new in surviving.items() if old != new}
    return Reconciled(good.anew(edited.to_bytes()), repairs, renamed)


def _both_notes(old: str, new: str) -> str:
    """A stale editor lacks what Ralph has added, and may have a new note of its own."""
    if new in old:
        return old
    pairs = itertools.zip_longest(old.split(" "), new.split(" "), fillvalue="")
    beyond = itertools.dropwhile(lambda pair: pair[0] == pair[1], pairs)
    return " ".join([new, *(word for word, _ in beyond)]).strip()


def _is_stale(old: Story, new: Story) -> bool:
    """A save from a stale editor or a `git checkout` clears the flag and the notes, and leaves the story as it was."""
    return (old.title, old.criteria) == (new.title, new.criteria) and not (old.notes and old.notes in new.notes)


def _reworded(good: Document, edited: Document) -> dict[str, Story]:
    """A story without an id is known by its words, so rewording one looks like replacing it."""
    gone = [story for story in good.stories if not story.has_own_id and story.id not in edited.by_id]
    pairs: dict[str, Story] = {}
    for story in edited.stories:
        if gone and not story.has_own_id and story.id not in good.by_id:
            nearest = {old.title: old for old in gone[:REWORDING_REACH]}  # rewording keeps the order
            for title in difflib.get_close_matches(story.title, nearest, n=1, cutoff=0.6):
                gone.remove(pairs.setdefault(story.id, nearest[title]))
    return pairs
