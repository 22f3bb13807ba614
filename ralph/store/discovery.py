"""Finding a project's commits in git, where the journal has no record of them."""

import contextlib
import functools
from collections.abc import Iterator

from ralph.errors import RalphError
from ralph.git.command import Git
from ralph.git.log import Commit, Log, existing
from ralph.git.refs import Tips
from ralph.landing.marks import marks_in, story_key_of
from ralph.landing.message import WIDTH
from ralph.prd.document import Document
from ralph.prd.story import Story
from ralph.store.events import Found
from ralph.store.flags import noted_commit
from ralph.store.identity import is_a_rewording
from ralph.store.prd_file import stored_as
from ralph.store.project import Project, digest
from ralph.store.state import State
from ralph.store.story_commits import change_of, unmarked_change


def story_key(project: Project, story: Story) -> str:
    """Ids recur in every PRD, so it takes the project and the words too."""
    return digest(f"{project.name} {story.words} {story.id.encode(errors='replace').hex()}")


class Discovery:
    def __init__(self, project: Project, git: Git, log: Log, tips: Tips) -> None:
        self._project = project
        self._git = git
        self._log = log
        self._tips = tips
        self._changes: dict[str, str] = {}
        self._named: dict[str, list[Commit]] = {}
        self._unmarked: dict[str, list[Commit]] = {}
        """Release 0.1.0 named only the story's id."""
        for commit in log.in_order().values() if any("Ralph-" in each.message for each in log.commits.values()) else ():
            marks = marks_in(commit.message)
            for change in marks.changes:
                self._changes.setdefault(change, commit.hash)
            for story in marks.stories:
                (self._named if marks.changes else self._unmarked).setdefault(story, []).append(commit)
        self._prd_with = functools.cache(self._read_prd)

    def unknown(self, document: Document, state: State) -> list[Found]:
        """The oldest first."""
        known = set()
        for name, history in state.histories.items():
            known |= {*history.commits.given_up, *(commit.change for commit in history.commits.all)}
            known |= {change_of(name, history.landing)} if history.landing else set()
        news = {change: commit for change, commit in self._changes.items() if change not in known}
        by_key = {story_key(self._project, story): story for story in document.stories} if news else {}
        if any(story_key_of(change) not in by_key for change in news):
            by_key = dict(self._before_rewording(document, {*map(story_key_of, self._changes)})) | by_key
        marked = [
            _found(story, change, commit)
            for change, commit in news.items()
            if (story := by_key.get(story_key_of(change)))
        ]
        has_commits = {name for name, history in state.histories.items() if history.commits.all or history.landing}
        others = [story for story in document.stories if story.id not in has_commits]
        found = [*self._of_the_release(others), *marked]
        seen = {each.story for each in found}
        found += self._noted([story for story in others if story.id not in seen])
        order = {name: number for number, name in enumerate(self._log.in_order())} if found else {}
        return sorted(found, key=lambda each: order.get(each.commit, -1))

    def by_title(self, story: str, title: str) -> list[str]:
        """Commits of release 0.1.0 that name this story."""
        return [commit.hash for commit in self._unmarked.get(story, ()) if _has_title(commit, title)]

    def _before_rewording(self, document: Document, keys: set[str]) -> Iterator[tuple[str, Story]]:
        """The keys that stories had then. Where a run has left flags, a story that lost its own was replaced."""
        for story in () if self._project.as_left.exists() else document.stories:
            if story.id in self._named and story_key(self._project, story) not in keys:
                then = self._as_it_was(story.id, self._named[story.id][-1].hash)
                if then and is_a_rewording(then, story):
                    yield story_key(self._project, then), story

    def _of_the_release(self, stories: list[Story]) -> Iterator[Found]:
        named = [story for story in stories if story.id in self._unmarked]
        on_the_branch = self._log.ancestry(self._tips.own) if named else {}
        for story in named:
            titled = self.by_title(story.id, story.title)
            for commit in self._unmarked[story.id]:
                then = self._as_it_was(story.id, commit.hash)
                is_its = then.words == story.words if then else commit.hash in on_the_branch and commit.hash in titled
                if is_its and (commit.hash in titled or commit.hash in on_the_branch):
                    yield _found(story, unmarked_change(story.id, commit.hash), commit.hash)

    def _noted(self, stories: list[Story]) -> Iterator[Found]:
        """A flag that Ralph set is believed only with its commit."""
        noted = [(story, commit) for story in stories if (commit := noted_commit(story))]
        full = existing(self._git, (commit for _, commit in noted))
        for story, commit in noted:
            yield _found(story, unmarked_change(story.id, commit), full.get(commit, commit))

    def _as_it_was(self, story: str, commit: str) -> Story | None:
        """In the PRD, if that commit has one."""
        blob = self._git.resolve(f"{commit}:{self._project.shown(self._project.prd)}")
        document = self._prd_with(blob) if blob else None
        return document.by_id.get(story) if document else None

    def _read_prd(self, blob: str) -> Document | None:
        with contextlib.suppress(RalphError):
            return Document(stored_as(self._git, blob), self._project.prd, linked=False)
        return None


def _found(story: Story, change: str, commit: str) -> Found:
    return Found(story=story.id, change=change, commit=commit, title=story.title, words=story.words)


def _has_title(commit: Commit, title: str) -> bool:
    """As the end of a subject, which may have been cut short."""
    title = title.rstrip(". ")
    lines = (line.strip().rstrip(". ") for line in commit.message.split("\n"))
    cut = title[: WIDTH // 2]
    return any(line.endswith(f" {title}") or line == title or (line.endswith("…") and cut in line) for line in lines)
