"""Reading projects from outside their runs."""

import contextlib
import time
from pathlib import Path

from ralph import files
from ralph.errors import RalphError
from ralph.git.command import Git
from ralph.git.refs import Refs
from ralph.git.repository import Repository
from ralph.landing.drift import Drift, drift_of
from ralph.landing.ledger import Ledger
from ralph.prd import folder
from ralph.prd.document import Document
from ralph.prd.story import Story
from ralph.store import chores, config, flags, locks
from ralph.store.events import Event, RunStatus
from ralph.store.journal import Journal
from ralph.store.project import Project, candidates, remembered
from ralph.store.state import State
from ralph.store.status import describe, story_state
from ralph.store.status_models import LIVE, VERSION, Glance, Need, Status, StoryState, Unreadable
from ralph.store.trust import trusted_prd
from ralph.store.truth import follow_git, forget_replaced
lazy from ralph.secrets.sources import learn_secrets

_SECONDS_BETWEEN_LOOKS_AT_GIT = 2


class View:
    """A project as a reader sees it: the journal and the PRD, as git bears them out. It writes nothing."""

    def __init__(self, project: Project, branch: str | None = None, document: Document | None = None) -> None:
        """By default with the last run's branch, and the PRD that is there."""
        self.project = project
        self.git = Git(project.root)
        self._chosen_branch = branch
        self._drift: tuple[Ledger | None, Drift | None] = None, None
        self._start_over()
        self._sources = self._signatures()
        self.document = document or trusted_prd(project, self.state, live=self.live)
        self._follow_git()

    @property
    def branch(self) -> str:
        return self.ledger.tips.branch

    @property
    def stories(self) -> dict[str, Story]:
        """With the chores that are still to be done."""
        by_id = self.document.by_id
        waiting = {chore.id: chore for chore in chores.as_stories(self.state.chores, by_id)}
        return waiting | by_id if waiting else by_id

    def refresh(self, *, look_at_git: bool = False) -> bool:
        """Unless told to, it looks at git only now and then."""
        was_live = self.live
        has_news = self._catch_up()
        sources = self._signatures()
        has_moved = look_at_git or self.live != was_live or self._has_git_moved()
        if not (has_news or has_moved or sources != self._sources):
            return False
        # A live run follows git itself, and says so in the journal.
        must_follow = self.is_ahead or has_moved or (sources != self._sources and not self.live)
        if self.is_ahead:
            self._start_over()
        if must_follow or sources != self._sources:
            self._sources = sources
            with contextlib.suppress(RalphError):  # someone is halfway through an edit; the last good reading stands
                self.document = trusted_prd(self.project, self.state, live=self.live)
        if must_follow:
            self._follow_git()
        return True

    def status(self) -> Status:
        return describe(self.project, self.document, self.state, self.ledger, live=self.live)

    def state_of(self, story: Story) -> StoryState:
        return story_state(story, self.state, self.live)

    def beginning(self) -> str | None:
        """What to compare the branch with to see Ralph's work: the base, unless that has all of it."""
        if self.ledger.base and not self.ledger.is_merged and self.ledger.places:
            began = self.state.first_ready
            if not began or self.git.is_ancestor(began.tip, self.ledger.base.commit):
                return self.ledger.base.name
        return self.state.first_ready.tip[:12] if self.state.first_ready else None

    def drift(self) -> Drift | None:
        if self._drift[0] is not self.ledger:
            self._drift = self.ledger, drift_of(self.git, self.ledger)
        return self._drift[1]

    def _start_over(self) -> None:
        self.state = State()
        self.is_ahead = False
        """Git shows something that the journal does not have yet."""
        self._journal = Journal(self.project.journal)
        self._catch_up()

    def _catch_up(self) -> bool:
        # The lock first: a run that ends meanwhile is then never taken for one that crashed.
        self.live: bool = locks.live_pid(self.project) is not None
        changed = False
        for event in self._journal.news():
            self.state.apply(event)
            changed = True
        return changed

    def _follow_git(self) -> None:
        project, run = self.project, self.state.run
        branch = self._chosen_branch or (run.branch if run else _first_branch(project, self.document))
        self._looked_at = time.monotonic()
        if not self.live:
            forget_replaced(self.document, self.state, self._assume)
        self.ledger = follow_git(project, branch, Refs(self.git), self.document, self.state, self._assume)
        flags.align(self.document, self.state)

    def _assume(self, event: Event) -> None:
        self.is_ahead = True
        self.state.apply(event.model_copy(update={"at": self.state.updated_at}))

    def _has_git_moved(self) -> bool:
        if self.live or time.monotonic() < self._looked_at + _SECONDS_BETWEEN_LOOKS_AT_GIT:
            return False
        self._looked_at = time.monotonic()
        target = self.state.first_ready.target if self.state.first_ready else ""
        with contextlib.suppress(RalphError):  # the repository may be gone
            return Refs(self.git).tips(self.branch, target) != self.ledger.tips
        return False

    def _signatures(self) -> object:
        return (self.live and files.signature(self.project.last_good)) or folder.signature(self.project.prd)


def branch_for(project: Project, document: Document) -> str:
    """Where no setting names one. A PRD alone cannot put Ralph on the default branch."""
    own = f"ralph/{project.name}"
    if document.branch in ("", own) or document.branch in Repository(Git(project.root)).default_branches():
        return own
    return document.branch


def _first_branch(project: Project, document: Document) -> str:
    given = config.gather(project.root, project.folder).get("branch")
    return str(given.value) if given else branch_for(project, document)


def masked_view(project: Project) -> View:
    """For what may be passed on. Text that was stored before a value became a secret is masked too."""
    learn_secrets_of(project)
    return View(project)


def learn_secrets_of(project: Project) -> None:
    learn_secrets(Repository(Git(project.root)))


def glance(project: Project) -> Glance:
    """For lists of many projects: status.json if it is up to date, and no failure for one bad PRD."""
    try:
        return _saved_status(project) or View(project).status()
    except RalphError as error:
        problem = Need(what=str(error).replace(f"{project.root}/", ""), command="")
        status = RunStatus.CREATED if project.prd.suffix == ".md" else RunStatus.ERROR
        return Unreadable(project=project.name, repository=str(project.root), status=status, needs_you=[problem])


def everything(root: Path | None) -> list[Project]:
    """This repository's projects, and all that have run on this machine."""
    return list(dict.fromkeys([*(candidates(root) if root else []), *remembered()]))


def is_of_interest(project: Project, status: Glance, root: Path | None) -> bool:
    return project.root == root or status.status in LIVE or bool(status.needs_you) or locks.is_followed(project)


def _saved_status(project: Project) -> Status | None:
    """None if status.json is missing, damaged or out of date."""
    try:
        saved = Status.from_json(project.status.read_bytes())
        live = locks.live_pid(project) is not None
        written = project.status.stat().st_mtime_ns
        is_current = live or all(folder.changed_at(path) <= written for path in (project.prd, project.journal))
    except OSError, ValueError:
        return None
    if saved.version != VERSION or (saved.status in LIVE) != live or not is_current:
        return None
    if not live and saved.tips != Refs(Git(project.root)).tips(saved.branch or "", saved.base or "").commits:
        return None
    return saved.model_copy(update={"repository": str(project.root)})
