"""The PRD as Ralph can vouch for it: during a run, the file is watched and put right."""

import shlex
import time
from collections.abc import Iterable

from ralph import files
from ralph.errors import RalphError
from ralph.git.refs import Refs
from ralph.git.repository import Repository
from ralph.landing.ledger import Ledger
from ralph.prd import folder
from ralph.prd.document import Document
from ralph.prd.story import Story
from ralph.store import chores, flags
from ralph.store import events as e
from ralph.store.event_store import EventStore
from ralph.store.prd_file import PrdFile, Whereabouts
from ralph.store.progress import Entry, Progress
from ralph.store.project import Project
from ralph.store.trust import last_good, ticked_since, trusted_prd
from ralph.store.truth import follow_git, forget_replaced
from ralph.text import some
lazy from ralph.prd.reconcile import reconcile


class Backlog:
    """Only for the holder of the project's lock."""

    def __init__(self, project: Project, repository: Repository, store: EventStore, branch: str) -> None:
        self._project = project
        self._repository = repository
        self._store = store
        self._state = store.state
        self._branch = branch
        self._file = PrdFile(project, repository)
        self._on_disk = self._file.read()
        """What the file held when Ralph last took it up or wrote it."""
        self.document = trusted_prd(project, store.state, live=False)
        self.renamed: dict[str, str] = {}
        """The new id of each story that has none of its own and was reworded."""
        self.version = 0
        """Grows whenever a story may have been added or reopened."""
        self.ledger: Ledger | None = None
        self._before_a_crash = last_good(project, store.state)
        self._seen: object = "nothing yet"
        self._whereabouts = Whereabouts.HOME
        self._unwritten: list[Entry] = []

    @property
    def chores(self) -> list[Story]:
        return list(chores.as_stories(self._state.chores, self.document.by_id))

    def follow_git(self) -> Ledger:
        if not self.ledger:
            if self._before_a_crash:
                self._tell_of_crash(self._before_a_crash)
            forget_replaced(self.document, self._state, self._record)
        were_landing = [name for name, history in self._state.histories.items() if history.landing]
        refs = Refs(self._repository.git)
        self.ledger = follow_git(self._project, self._branch, refs, self.document, self._state, self._record)
        self._note_progress(were_landing)
        if restored := [name for name in self._align() if name not in were_landing]:
            again = f"`ralph retry {self._project.argument} ID` builds one again"
            self._store.notice(f"Git shows {some(restored)} as done, and now the PRD does too. {again}.")
            if self._file.is_stashed():
                name = shlex.quote(self._project.shown(self._file.path))
                self._store.notice(f"Your stash has the PRD too. Before you pop it, run `git checkout -- {name}`.")
        return self.ledger

    def obey(self, requests: Iterable[e.Request]) -> None:
        """Changes the flags that they concern."""
        concerning = [each for each in requests if isinstance(each, e.Retry | e.Revise | e.Skip | e.Merged)]
        if not concerning:
            return
        self.refresh()
        for request in concerning:
            if isinstance(request, e.Retry | e.Revise):
                self._reopen(request.story)
        self._align()

    def refresh(self, *, repair: bool = True) -> None:
        """Takes up a person's edits and undoes damage. Without `repair`, someone in mid-edit is left in peace."""
        signature = folder.signature(self._file.path)
        if signature == self._seen and not repair:
            return
        self._seen = signature
        if (data := self._file.read()) != self._on_disk:
            self._take_up(data, repair)
        if repair and self._whereabouts != Whereabouts.HOME:
            self._save()

    def mark_done(self, landing: e.Landing) -> None:
        """Records the landing last, so that a crash never leaves one whose flag seems to have been cleared."""
        self.refresh()
        history = self._state.histories[landing.story]
        self._unwritten.append(Entry(landing, history.title, history.claim or {}, history.left_out))
        if story := self.document.by_id.get(landing.story):
            self.document.mark(story.id, True, flags.with_note(story, landing.note))
        self._save()
        self._store.record(e.Landed(story=landing.story))
        if history.revisions:
            self._align()

    def decline(self, story: str, reason: str) -> None:
        self._store.record(e.Declined(story=story, reason=reason))
        self._align()

    def can_be_built_on(self, name: str) -> bool:
        story = self.document.by_id.get(name)
        return not story or (story.done and not self._state.is_being_undone(name))

    def progress(self) -> Progress:
        """With the entries that wait for the user to come back."""
        return Progress(self._project.progress).adding(self._unwritten)

    def close(self) -> None:
        self.refresh()
        self._save()
        files.write_atomically(self._project.as_left, self._on_disk, durable=False)
        self._project.last_good.unlink(missing_ok=True)

    def _reopen(self, name: str) -> None:
        """Clears a finished story's flag, as a person could. One that is missing or undone is built anew."""
        commits = self._state.histories[name].commits
        if commits.missing or commits.undone_by or (commits.all and not commits.is_reopened):
            self._store.record(e.Reopened(story=name))
        if (story := self.document.by_id.get(name)) and story.done:
            self.document.mark(name, False)

    def _align(self) -> list[str]:
        """Has the flags follow the journal, and returns the stories whose flag was set."""
        restored = flags.align(self.document, self._state)
        self._note_progress(restored)
        self.version += 1
        files.write_atomically(self._project.last_good, self.document.to_bytes())
        self._save()
        return restored

    def _note_progress(self, stories: list[str]) -> None:
        for history in map(self._state.histories.__getitem__, stories):
            commits = history.commits.present
            self._unwritten += [
                Entry(c.landing, history.title, c.claim, history.left_out) for c in commits if c.landing
            ]

    def _record(self, event: e.Event) -> None:
        work = self._state.histories[event.story].work if isinstance(event, e.Replaced) else None
        if work and (commit := self._repository.git.resolve(work.ref)):
            kept = f"{work.ref}-{commit[:8]}"
            self._repository.save_ref(kept, commit)
            self._store.notice(f"{work.story} now names another story. The work on the old one is kept on {kept}.")
        self._store.record(event)

    def _tell_of_crash(self, good: Document) -> None:
        """Says where the file and the crashed run's copy differ, and keeps the one that gives way."""
        try:
            found = good.anew(self._on_disk)
        except RalphError:
            self._tell_of_repairs(self._on_disk, ["it could not be used"])
            return
        if ticked := ticked_since(good, found, self._state):
            self._tell_of_repairs(self._on_disk, [f"{some(ticked)} was marked done without Ralph's checks"])
        if gone := [story.id for story in good.stories if story.id not in found.by_id]:
            copy = self._project.shown(folder.keep_copy(good.to_bytes(), self._project.runtime, self._file.path.name))
            self._store.notice(f"The PRD no longer has {some(gone)}. The one that the last run had is in {copy}.")

    def _take_up(self, data: bytes, repair: bool) -> None:
        result = reconcile(self.document, data)
        if result.repairs and not repair:
            return
        if result.repairs:
            time.sleep(0.1)  # an editor may be halfway through saving
            data = self._file.read()
            result = reconcile(self.document, data)
        if self._file.is_being_checked_out():
            self._seen = "look again"
            return
        if self._look_around() == Whereabouts.AWAY:
            return
        self._on_disk = data
        is_usable = result.document is not self.document
        self.document = result.document
        self.renamed |= result.renamed
        for story in self.document.stories:
            history = self._state.histories.get(story.id)
            if history and history.landed and not story.done:
                self._store.record(e.Reopened(story=story.id))  # or it would get its flag back
        if not result.repairs:
            self._store.notice(f"Took up the changes to {self._file.path.name}.")
        elif self._whereabouts == Whereabouts.HOME:
            self._tell_of_repairs(data, result.repairs, is_in_part=is_usable)
        self._align()

    def _tell_of_repairs(self, data: bytes, repairs: list[str], *, is_in_part: bool = False) -> None:
        name = self._file.path.name
        kept = " Its other changes stand." if is_in_part else ""
        if data:
            copy = folder.keep_copy(data, self._project.runtime, name)
            kept += f" What was there is in {self._project.shown(copy)}."
        self._store.notice(f"Restored {name} from the last good copy: {'; '.join(repairs)}.{kept}")

    def _look_around(self) -> Whereabouts:
        now = self._file.whereabouts()
        if self._whereabouts == Whereabouts.HOME != now:
            self._store.notice(
                "Your checkout is on another branch, or lacks the PRD. Ralph goes on from its own copy, "
                "and writes the flags when you are back."
            )
        self._whereabouts = now
        return now

    def _save(self) -> None:
        data = folder.over(self._on_disk, self.document.to_bytes())
        if (data == self._on_disk and not self._unwritten) or self._look_around() != Whereabouts.HOME:
            return
        if self._unwritten:
            self.progress().save()
            self._unwritten = []
        if data == self._on_disk:
            return
        theirs = folder.write_over(self._file.path, self._on_disk, data)
        if theirs is None:
            self._on_disk = data
        else:
            self._take_up(theirs, repair=True)
