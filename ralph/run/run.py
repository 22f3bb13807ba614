"""What the attempts of one run have in common, and what each has to itself."""

import contextlib
import shutil
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from ralph.agents.base import Mode, Sandbox
from ralph.build.commit_rules import Fence
from ralph.checks.clean_room import Workbench
from ralph.checks.environment import Environment
from ralph.checks.required import Policy
from ralph.checks.results import Result
from ralph.ecosystems.detect import Check
from ralph.git.branch import Branch
from ralph.git.repository import Repository, work_ref
from ralph.git.worktree import Worktree
from ralph.landing.merge_queue import MergeQueue
from ralph.logs import Log
from ralph.prd.story import Story
from ralph.process.shell import Shell
from ralph.run.limits import CallLimits
from ralph.run.plan import Plan
from ralph.store.backlog import Backlog
from ralph.store.event_store import EventStore
from ralph.store.events import Outcome, Phase, PhaseChanged
from ralph.store.project import Project, state_home
from ralph.store.state import StoryHistory

Show = Callable[[str, str], None]
"""Takes a story's id and a line of what its attempt is doing."""


def worktrees_of(project: Project, repository: Repository) -> list[Worktree]:
    namesakes = (state_home() / "worktrees").glob(f"{project.name}-{'[0-9a-f]' * 10}-*")
    worktrees = (Worktree(repository, path) for path in sorted(namesakes))
    return [worktree for worktree in worktrees if worktree.path.name.startswith(project.key) or worktree.is_orphaned()]


class Worker:
    def __init__(self, plan: Plan, number: int) -> None:
        self.number = number
        self.worktree = Worktree(plan.repository, state_home() / "worktrees" / f"{plan.project.key}-{number}")
        self.shell = Shell(f"{plan.project.key}:{number}:")


class Run:
    def __init__(self, plan: Plan, store: EventStore, backlog: Backlog, show: Show) -> None:
        self.plan, self.project, self.settings = plan, plan.project, plan.settings
        self.store, self.state, self.backlog, self.show = store, store.state, backlog, show
        settings = plan.settings
        self.branch = Branch(plan.repository, plan.branch, state_home() / "worktrees", store.notice)
        self.queue = MergeQueue(lambda: self.branch.tip)
        self.gate = CallLimits(settings, store.state)
        self.policy = Policy(settings.checks, settings.setup, backlog.document.proposed_checks)
        self.fence = Fence(plan.project.protected(), settings.protect, settings.allow_files, settings.max_file_mb)
        self.fence.guard_scripts_of(self.policy.checks)
        self.environment = Environment(plan.repository)
        self.mode, self.sandbox = Mode(settings.permissions), Sandbox()
        self.first_stories = dict(backlog.document.by_id)
        """As they stood at the start: an edit during the run cannot loosen what judges them."""
        self.sound_tips: dict[str, str] = {}
        """The commits that may be built on, each with its tree."""
        self.rounds: dict[tuple[str, ...], dict[Check, Result]] = {}
        """The results for each tree and list of checks that has passed."""
        self.check_lock = threading.Lock() if settings.serial_checks else contextlib.nullcontext()

    def log(self, name: str, story: str) -> Log:
        return Log(self.project.logs, name, self.settings.max_log_mb, lambda line: self.show(story, line))

    def workbench(self, worker: Worker, story: str, log: Log, stop: Callable[[], bool]) -> Workbench:
        variables = {"RALPH_PROJECT": self.project.name, "RALPH_STORY_ID": story, "RALPH_WORKER": str(worker.number)}
        seconds = self.settings.check_timeout * 60
        return Workbench(
            worker.worktree, worker.shell, self.environment, variables, self.policy.setup_for, seconds, log.note, stop
        )

    def work_ref(self, story: str) -> str:
        return work_ref(self.project.name, story)

    def aside(self, story: str) -> Path:
        return self.project.state / "left-out" / self.work_ref(story).rpartition("/")[2]


@dataclass
class Job:
    """One attempt at one story."""

    run: Run
    worker: Worker
    story: Story
    record: StoryHistory
    log: Log
    bench: Workbench
    cancelled: threading.Event
    progress: bool = False
    denied: list[str] = field(default_factory=list)

    @property
    def as_first_seen(self) -> Story:
        return self.run.first_stories.get(self.story.id, self.story)

    @property
    def own_checks(self) -> list[str]:
        return list(dict.fromkeys(self.as_first_seen.checks + self.story.checks))

    @property
    def test_first(self) -> bool:
        return self.as_first_seen.is_test_first(self.run.settings.tdd)

    def phase(self, name: Phase) -> None:
        if self.run.state.active[self.story.id].phase != name:
            self.run.store.record(PhaseChanged(story=self.story.id, phase=name))

    def copy_context(self) -> tuple[Path, list[Path]]:
        """Copies, because the agent may not write to the project folder and some cannot even read it."""
        folder = self.run.project.state / "context" / str(self.worker.number)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        return folder, [Path(shutil.copyfile(path, folder / path.name)) for path in self.run.project.companions()]


class AttemptFailed(Exception):
    """Ends an attempt without a landing. `feedback` goes into the story's next prompt."""

    def __init__(self, outcome: Outcome, reason: str, feedback: str = "") -> None:
        super().__init__(reason)
        self.outcome, self.reason, self.feedback = outcome, reason, feedback
