"""Reading projects from outside their runs."""

import contextlib
from pathlib import Path

from ralph import files
from ralph.errors import RalphError
from ralph.prd.story import Story
from ralph.store import locks
from ralph.store.backlog import trusted_prd
from ralph.store.events import RunStatus
from ralph.store.journal import Journal
from ralph.store.project import Project, candidates
from ralph.store.state import State
from ralph.store.status import describe, story_state
from ralph.store.status_models import LIVE, VERSION, Glance, Need, Status, StoryState, Unreadable


class View:
    """A project as a reader sees it. Reads only, and only what has changed."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self.state = State()
        self._journal = Journal(project.journal)
        self._catch_up()
        self._sources = self._signatures()
        self.document = trusted_prd(project, self.state)

    def refresh(self) -> bool:
        was_live = self.live
        changed = self._catch_up() or self.live != was_live
        if (sources := self._signatures()) != self._sources:
            self._sources = sources
            with contextlib.suppress(RalphError):  # someone is halfway through an edit; the last good reading stands
                self.document = trusted_prd(self.project, self.state)
            return True
        return changed

    def status(self) -> Status:
        return describe(self.project, self.document, self.state, live=self.live)

    def state_of(self, story: Story) -> StoryState:
        return story_state(story, self.state, self.live)

    def _catch_up(self) -> bool:
        # The lock first: a run that ends meanwhile is then never taken for one that crashed.
        self.live: bool = locks.live_pid(self.project) is not None
        changed = False
        for event in self._journal.news():
            self.state.apply(event)
            changed = True
        return changed

    def _signatures(self) -> object:
        return files.signature(self.project.last_good) or files.signature(self.project.prd)


def masked_view(project: Project) -> View:
    """For what may be passed on. Text that was stored before a value became a secret is masked too."""
    learn_secrets_of(project)
    return View(project)


def learn_secrets_of(project: Project) -> None:
    # Imported here, because `ralph status` has no need of them.
    from ralph.git.command import Git
    from ralph.git.repository import Repository
    from ralph.secrets.sources import learn_secrets

    learn_secrets(Repository(Git(project.root)))


def glance(project: Project) -> Glance:
    """For lists of many projects: status.json if it is up to date, and no failure for one bad PRD."""
    if saved := _saved_status(project):
        return saved
    try:
        return View(project).status()
    except RalphError as error:
        problem = Need(what=str(error).replace(f"{project.root}/", ""), command="")
        status = RunStatus.CREATED if project.prd.suffix == ".md" else RunStatus.ERROR
        return Unreadable(project=project.name, status=status, needs_you=[problem])


def everything(root: Path | None) -> list[Project]:
    """This repository's projects, and every run that is live on this machine."""
    here = candidates(root) if root else []
    return list(dict.fromkeys([*here, *locks.projects_seen(root)]))


def _saved_status(project: Project) -> Status | None:
    """None if status.json is missing, damaged or out of date."""
    try:
        saved = Status.from_json(project.status.read_bytes())
        written = project.status.stat().st_mtime_ns
        current = all(path.stat().st_ctime_ns <= written for path in (project.prd, project.journal))
        live = locks.live_pid(project) is not None
    except (OSError, ValueError):
        return None
    if saved.version != VERSION or (saved.status in LIVE) != live:
        return None
    return saved if live or current else None
