"""The PRD as Ralph can vouch for it: during a run, the file is watched and put right."""

import time
from collections.abc import Callable

from ralph import files
from ralph.errors import RalphError
from ralph.prd.document import Document
from ralph.store import events as e
from ralph.store.project import Project
from ralph.store.state import State


def read_prd(project: Project) -> Document:
    data = files.read_bytes(project.prd)
    if project.prd.suffix == ".md":
        refuse_template(project, files.read_text(project.prd))
    return Document(data, project.prd)


def is_template(text: str) -> bool:
    return text.split() == files.template("prd.md").split()


def refuse_template(project: Project, text: str) -> None:
    if is_template(text):
        raise RalphError(
            f"{project.shown(project.prd)} is still the template. Describe what you want built there, "
            f"then run `ralph convert {project.argument}`."
        )


def trusted_prd(project: Project, state: State) -> Document:
    """Until a run has ended in order, the file may hold an agent's edits, so the last good copy counts."""
    if not (state.run and project.last_good.exists()):
        return read_prd(project)
    document = Document(files.read_bytes(project.last_good), project.prd)
    for story in document.stories:
        history = state.histories.get(story.id)
        if history and history.landed and not story.done:
            document.mark(story.id, True, history.landed.notes)
    return document


class Backlog:
    def __init__(self, project: Project, document: Document, state: State, record: Callable[[e.Event], None]) -> None:
        self.document = document
        self._project = project
        self._state = state
        self._record = record
        self._seen: object = "nothing yet"
        self._damaged: object = "nothing yet"
        self._keep()

    def refresh(self, *, repair: bool = True) -> None:
        """Takes up a person's edits and undoes damage. Without `repair`, someone in mid-edit is left in peace."""
        path = self._project.prd
        signature = files.signature(path)
        if signature == self._seen or (signature == self._damaged and not repair):
            return
        if (data := self._read()) != self.document.to_bytes():
            self._damaged = signature
            self._reconcile(data, repair)
        else:
            self._seen = signature

    def mark_done(self, story_id: str, notes: str) -> None:
        self.refresh()
        if story_id in self.document.by_id:
            self.document.mark(story_id, True, notes)
            self._write()

    def reopen(self, story_id: str) -> None:
        """Clears a finished story's flag, as a person could."""
        self.refresh()
        story = self.document.by_id.get(story_id)
        if story and story.done:
            self.document.mark(story_id, False)
            self._write()
            self._keep()

    def catch_up(self, story_id: str, notes: str) -> None:
        """Marks a story that landed just before a crash, which may have come before or after the write."""
        untouched = self._read() == self.document.to_bytes()
        if story_id in self.document.by_id:
            self.document.mark(story_id, True, notes)
            if untouched:
                self._write()

    def close(self) -> None:
        self.refresh()
        self._project.last_good.unlink(missing_ok=True)

    def _reconcile(self, data: bytes, repair: bool) -> None:
        from ralph.prd.reconcile import reconcile

        result = reconcile(self.document, data)
        if result.repairs and not repair:
            return
        if result.document is self.document:
            time.sleep(0.1)  # an editor may be halfway through saving
            data = self._read()
            result = reconcile(self.document, data)
        self.document = result.document
        self._keep()
        name = self._project.prd.name
        if not result.repairs:
            self._say(f"Took up the changes to {name}.")
            return
        kept = ""
        if data:
            copy = files.keep_copy(data, self._project.runtime, name)
            kept = f" What was there is in {self._project.shown(copy)}."
        self._write()
        self._say(f"Restored {name} from the last good copy: {'; '.join(result.repairs)}.{kept}")

    def _read(self) -> bytes:
        try:
            return self._project.prd.read_bytes()
        except OSError:
            return b""

    def _write(self) -> None:
        files.write_atomically(self._project.prd, self.document.to_bytes())
        self._seen = "compare the bytes once more"

    def _say(self, text: str) -> None:
        self._record(e.Notice(text=text))

    def _keep(self) -> None:
        """Takes the document as the truth. This is the one place where a story is reopened."""
        for story in self.document.stories:
            history = self._state.histories.get(story.id)
            if history and history.landed and not story.done:
                self._record(e.Reopened(story=story.id))  # before the copy is made, in which it would count as done
        files.write_atomically(self._project.last_good, self.document.to_bytes())
