"""A checkout of one commit that nothing has touched, set up afresh as CI would do it."""

import hashlib
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from ralph.checks.artifacts import keep_pictures, pictures_in
from ralph.checks.browser import Browser
from ralph.checks.included import copy_included
from ralph.checks.leftovers import LeftoverWatch
from ralph.checks.links import without_links_out
from ralph.checks.named_tests import Listener
from ralph.checks.results import TIMED_OUT, Conclusion, Excerpt, Result, Results, conclude
from ralph.checks.service import Service
from ralph.checks.services import Services
from ralph.ecosystems import ECOSYSTEMS
from ralph.ecosystems.base import Check, Kind
from ralph.ecosystems.places import Places
from ralph.ecosystems.reporting import CheckRun
from ralph.errors import Cancelled
from ralph.files import delete
from ralph.git.command import NO_HOOKS, Git, GitError, options
from ralph.git.config import Entry
from ralph.git.worktree import Worktree
from ralph.model import Model
from ralph.process.environment import clean_environment
from ralph.process.shell import Ended
from ralph.process.supervisor import MARKER
from ralph.process.wall.advice import setting_for
from ralph.process.wall.rules import Access
from ralph.process.wall.wall import Wall
from ralph.process.worker import Worker
from ralph.secrets.sources import learn_files
from ralph.text import duration

UPDATE_SUBMODULES = "git submodule update --init --recursive --force"


class RoomSpec(Model):
    repository: Path
    """The top of the user's checkout."""
    common_dir: Path
    git_config: list[Entry] = []
    wall: Wall | None
    """As it stands before the worktree is opened in it."""
    commit: str
    included: list[str] = []
    """Ignored files to copy from the user's checkout."""
    packages: list[str] = []
    """Their folders."""
    setup: list[str] = []
    notes_leftovers: bool = False
    """Whether to look for processes that setup leaves running, which takes a moment."""
    services: dict[str, Service] = {}
    app: str = ""
    """The command that serves the pages for the browser, where no service does."""
    browser: Browser | None = None
    variables: dict[str, str] = {}
    seconds: float = 900
    """For each command."""


class CleanRoom:
    def __init__(self, spec: RoomSpec, worker: Worker, folder: Path) -> None:
        self._spec = spec
        self._worker = worker
        env = clean_environment() | {MARKER: worker.shell.marker}
        git = Git(spec.repository, env, seconds=spec.seconds, abort=worker.abort)
        wall = spec.wall
        if wall and spec.browser and spec.browser.tools:
            wall = wall.granting(Access.READ, [spec.browser.tools])
        self.worktree = Worktree(git, spec.common_dir, folder, spec.git_config, wall)
        self.services = Services(spec.services, spec.app, self.worktree, worker)
        self._artifacts = self.worktree.cache / "artifacts"
        self._git = git
        self._session = hashlib.sha256(bytes(folder)).hexdigest()[:8]
        self._places = Places(folder, spec.repository, self.worktree.cache, self.worktree.wall, spec.packages)
        self.unlinked: list[str] = []
        """Committed links that stay away, since they lead out of the worktree."""

    def __enter__(self) -> CleanRoom:
        return self

    def __exit__(self, *_: object) -> None:
        self.quieten()
        self.worktree.clear()

    def quieten(self) -> None:
        """Ends its services, and keeps the screenshots."""
        self.services.end()
        keep_pictures(self._artifacts, self._worker.log)
        delete(self._artifacts)

    def prepare(self) -> Results:
        """Checks out the commit, runs setup and starts the services, up to the first failure."""
        delete(self._artifacts)
        self.worktree.checkout(self._spec.commit)
        self._copy_included()
        self._artifacts.mkdir(parents=True)
        for ecosystem in ECOSYSTEMS:
            ecosystem.prune_cache(self._places)
        update = self._update_submodules()
        self.worktree.make_private(self._spec.commit)
        if update and update.failed:
            return Results(setup=[update])
        results = []
        with without_links_out(self.worktree, self._note_unlinked):
            for command in self._spec.setup:
                results.append(self._set_up(command))
                if results[-1].failed:
                    break
        if not any(result.failed for result in results):
            results += map(self._with_advice, self.services.start(self.env))
        return Results(setup=results, has_hooks=self.worktree.private.has_hooks())

    def has_pictures(self) -> bool:
        return any(pictures_in(self._artifacts))

    def undo_setups_edits(self) -> None:
        """To tracked files, which would otherwise pass for the agent's or a hook's."""
        self.worktree.restore(path for path in self.worktree.changed() if path not in self.unlinked)

    def as_failure(self, error: GitError) -> Result:
        """A file that git refuses or cannot read is the commit's fault, and must not end the run."""
        self.worktree.require_healthy(error)
        failure = Result(
            command="git", kind=Kind.SETUP, conclusion=Conclusion.FAILED, exit_code=1, output=error.problem
        )
        return self._with_advice(failure)

    def run(self, check: Check, argv: Sequence[str] = (), watch: LeftoverWatch | None = None) -> Result:
        """Inside the wall. `argv` takes the place of `sh -c COMMAND`."""
        argv = argv or ["sh", "-c", check.command]
        result = self._run(check, self.worktree.confined(argv), self.env() | {"CI": "true"}, watch)
        return self._with_advice(result)

    def run_by_test(self, check: Check, only: Mapping[str, Sequence[str]], keeps_going: bool) -> Result:
        """As `run`, and the result names the tests. `CheckRun` explains the other two."""
        env = self.env() | {"CI": "true"}
        run = CheckRun(check.command, env, self._places, self.worktree.cache / "reports", only, keeps_going)
        listener = Listener(run)
        result = self._run(check, self.worktree.confined(["sh", "-c", run.command]), run.env, hear=listener.read)
        return self._with_advice(result).model_copy(update={"tests": listener.tests()})

    def env(self) -> dict[str, str]:
        """The user's, turned away from the user's checkout."""
        places = self._places
        env = clean_environment() | self._spec.variables | self.services.variables
        env["RALPH_ARTIFACTS"] = str(self._artifacts)
        env |= {"PWD": str(places.worktree), "RALPH_WORKER": str(self._worker.number), "GIT_TERMINAL_PROMPT": "0"}
        path = env.get("PATH", os.defpath).split(os.pathsep)
        env["PATH"] = os.pathsep.join([*filter(None, map(places.in_worktree, path)), *path])
        for ecosystem in ECOSYSTEMS:
            ecosystem.adjust(env, places)
        if self._spec.browser:
            self._spec.browser.adjust(env, session=self._session)
        return env

    def _set_up(self, command: str) -> Result:
        step = Check(command=command, kind=Kind.SETUP)
        if not self._spec.notes_leftovers:
            return self.run(step)
        watch = LeftoverWatch(command, self._worker.shell)
        return self.run(step, watch.argv, watch).model_copy(update={"left_running": watch.found})

    def _update_submodules(self) -> Result | None:
        """Outside the wall, since it may need the user's keys. It runs no file of the commit's."""
        if not self.worktree.submodules():
            return None
        argv = ["git", *options(NO_HOOKS), *UPDATE_SUBMODULES.split()[1:]]
        env = clean_environment() | {"GIT_TERMINAL_PROMPT": "0"}
        return self._run(Check(command=UPDATE_SUBMODULES, kind=Kind.SETUP), argv, env)

    def _run(
        self,
        check: Check,
        argv: Sequence[str],
        env: dict[str, str],
        watch: LeftoverWatch | None = None,
        hear: Callable[[str], None] = lambda _: None,
    ) -> Result:
        log = self._worker.log
        excerpt = Excerpt()
        log.note(f"$ {check.command}")

        def read(line: bytes) -> None:
            if not (watch and watch.takes(line)):
                text = excerpt.add(line)
                log.note(f"  {text}")
                hear(text)

        def is_over() -> bool:
            return self._worker.stop() or bool(watch and watch.has_looked)

        ended = self._worker.shell.run(argv, self.worktree.path, env, read, seconds=self._spec.seconds, stop=is_over)
        if watch and watch.has_looked:
            ended = Ended(code=0)
        if ended.stopped:
            raise Cancelled
        self.worktree.repair()
        output = excerpt.text()
        exit_code = ended.code
        conclusion = conclude(check.command, exit_code, excerpt, self.worktree.path)
        if conclusion == Conclusion.FAILED:
            output += self.services.deaths()
        if ended.timed_out:
            output += f"\n[timed out after {duration(self._spec.seconds)}; check_timeout sets the limit]"
            exit_code = exit_code or TIMED_OUT
            conclusion = Conclusion.FAILED
        return Result(
            command=check.command, kind=check.kind, conclusion=conclusion, exit_code=exit_code, output=output.strip()
        )

    def _with_advice(self, result: Result) -> Result:
        if not (self.worktree.wall and result.failed):
            return result
        return result.model_copy(update={"opened_by": setting_for(result.output, self.worktree.wall)})

    def _note_unlinked(self, path: str) -> None:
        self.unlinked.append(path)
        self._worker.log.say(f"The link {path} leads out of the checkout, and is not followed.")

    def _copy_included(self) -> None:
        # They may have been edited since the start.
        learn_files(self._git, (self._spec.repository / path for path in self._spec.included))
        copy_included(self._spec.included, self._spec.repository, self.worktree)
