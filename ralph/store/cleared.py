"""Telling a flag that a person has cleared from one that a stale copy of the PRD never had."""

import contextlib
from collections.abc import Collection
from functools import cached_property

from ralph import files
from ralph.errors import RalphError
from ralph.git.command import Git
from ralph.prd import folder
from ralph.prd.document import Document
from ralph.prd.story import Story
from ralph.store.flags import has_note
from ralph.store.history import StoryHistory
from ralph.store.prd_file import blobs_in, stored_as
from ralph.store.project import Project
from ralph.store.state import State


class Cleared:
    def __init__(self, project: Project, document: Document, state: State) -> None:
        self._project = project
        self._git = Git(project.root)
        self._document = document
        self._state = state

    def on_purpose(self, were_done: Collection[str], were_known: Collection[str]) -> list[str]:
        """Before git was asked, the journal had the first as done, and a commit of each of the second."""
        pairs = ((story, self._state.histories.get(story.id)) for story in self._document.stories)
        landed = [(s, history) for s, history in pairs if history and history.commits.all]
        landed = [(story, history) for story, history in landed if not history.commits.is_reopened]
        own = [(story, history) for story, history in landed if story.id in were_done]
        elsewhere = [
            story.id for story, history in landed if story.id not in were_known and _kept_its_note(story, history)
        ]
        return self._among_own(own) + elsewhere

    def _among_own(self, own: list[tuple[Story, StoryHistory]]) -> list[str]:
        """An old copy lacks the latest flags, and no others. If it lacks just one, that may be either."""
        cleared = {story.id: history.commits.all[-1].at for story, history in own if not story.done}
        seen_until = max((_seen_until(*pair) for pair in own), default=0) if cleared else 0
        sure = [name for name, at in cleared.items() if at <= seen_until]
        doubtful = [name for name in cleared if name not in sure]
        return sure + doubtful if len(doubtful) == 1 and self._was_edited(doubtful[0], cleared[doubtful[0]]) else sure

    def _was_edited(self, name: str, landed_at: float) -> bool:
        story, run = self._document.by_id[name], self._state.run
        left = self._story_in(files.read_if_there(self._project.as_left), name)
        kept_no_copy = run and run.overrides is None  # release 0.1.0
        if not (kept_no_copy or (left and left.done)):
            return False
        is_as_it_was = not left or (story.words == left.words and left.notes.startswith(story.notes))
        if is_as_it_was and self._document.takes_notes(name):  # a person would have left the note
            return False
        stashed = self._story_in(stored_as(self._git, f"refs/stash:{self._path}"), name)
        return not (stashed and stashed.done) and not self._is_as_committed_before(landed_at)

    def _is_as_committed_before(self, moment: float) -> bool:
        """As after a checkout or a reset."""
        name = f"HEAD:{self._path}"
        committed = blobs_in(self._git, name).values() if self._document.is_a_folder else [self._git.resolve(name)]
        here = self._git.ask("hash-object", "--", *map(str, folder.members(self._project.prd))) or ""
        if set(here.split()) != set(committed):
            return False
        last = self._git.ask(
            "--literal-pathspecs", "log", "-1", "--no-show-signature", "--format=%ct", "--", self._path
        )
        return int(last or 0) <= moment

    def _story_in(self, prd: bytes, name: str) -> Story | None:
        with contextlib.suppress(RalphError):
            return self._document.anew(prd, linked=False).by_id.get(name)
        return None

    @cached_property
    def _path(self) -> str:
        return self._project.shown(self._project.prd)


def _seen_until(story: Story, history: StoryHistory) -> float:
    """The latest of its landings that this copy knows of."""
    commits = history.commits.all
    return max((commit.at for commit in commits if has_note(story, commit)), default=commits[0].at if story.done else 0)


def _kept_its_note(story: Story, history: StoryHistory) -> bool:
    """For one that was landed, and then cleared, in another clone."""
    commit = history.commits.all[-1]
    is_as_found = history.landed and not commit.landing and len(commit.hashes) == 1
    return bool(is_as_found) and not story.done and has_note(story, commit)
