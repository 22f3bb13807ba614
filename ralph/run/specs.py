"""Turning a repository and its settings into the plain data that workers are given."""

import functools
import re
from collections.abc import Sequence

from ralph.build.prompt import describe
from ralph.checks.browser import Browser
from ralph.checks.check import CheckSpec
from ralph.checks.clean_room import RoomSpec
from ralph.checks.required import RequiredChecks
from ralph.checks.results import Result
from ralph.ecosystems.base import Check, Kind
from ralph.ecosystems.commit_files import CommitFiles
from ralph.ecosystems.coverage import Coverage, is_code
from ralph.ecosystems.detection import FRONT_ENDS, Detection
from ralph.git.config import as_variables
from ralph.git.patch import Patch
from ralph.git.patterns import matcher
from ralph.git.repository import Repository
from ralph.landing.commit import CommitSpec
from ralph.prd.story import Story
from ralph.process.wall.wall import Wall
from ralph.store.settings import Settings

_MAX_GAPS = 20
_SERVES_PAGES = re.compile(r"\b(run dev|vite|next|runserver|artisan serve|rails s|http\.server)")


class Specs:
    def __init__(self, repository: Repository, settings: Settings, project: str, wall: Wall | None) -> None:
        self._repository = repository
        self._settings = settings
        self._wall = wall
        # The keys are hidden, so a test that commits in a scratch repository could not sign.
        unsigned = [(key, "false") for key, _ in repository.config if wall and key.endswith(".gpgsign")]
        self._variables = {"RALPH_PROJECT": project, **as_variables(repository.no_push_config() + unsigned)}
        # A commit that is checked is soon built on, so what was read of it is kept for a while.
        self.detection = functools.lru_cache(2 * settings.jobs)(self._detect)
        self._manifests: dict[str, str] = {}

    def room(self, commit: str, story: str = "", *, with_setup: bool = True) -> RoomSpec:
        return RoomSpec(
            repository=self._repository.root,
            common_dir=self._repository.common_dir,
            git_config=self._repository.config,
            wall=self._wall,
            commit=commit,
            included=self._repository.untracked.included,
            packages=self.detection(commit).folders if with_setup else [],
            setup=self.setup(commit) if with_setup else [],
            services=self._settings.services if with_setup else {},
            variables={**self._variables, "RALPH_STORY_ID": story},
            seconds=self._settings.check_timeout * 60,
        )

    def agents_room(self, commit: str, story: Story, browser: Browser | None) -> RoomSpec:
        room = _including(self.room(commit, story.id), self._repository.untracked.instructions)
        app = self.app(commit, story) if browser else ""
        return room.model_copy(update={"setup": self.setup(commit, app), "app": app, "browser": browser})

    def reviewers_room(self, commit: str, story: str) -> RoomSpec:
        return _including(self.room(commit, story, with_setup=False), self._repository.untracked.instructions)

    def commit(self, patch: Patch, story: str, message: str, branch: str) -> CommitSpec:
        room = _including(self.room(patch.commit, story), self._repository.hook_files)
        return CommitSpec(room=room, patch=patch, message=message, branch=branch)

    def app(self, commit: str, story: Story) -> str:
        """What serves the pages of a story that needs a browser, unless a service seems to."""
        services = self._settings.services
        if any(name.lower() in FRONT_ENDS or _SERVES_PAGES.search(each.run) for name, each in services.items()):
            return ""
        return self.detection(commit).dev_server(describe(story, ""))

    def setup(self, commit: str, app: str = "") -> list[str]:
        if self._settings.setup is not None:
            return self._settings.setup
        served = [app, *(service.run for service in self._settings.services.values())]
        return self.detection(commit).setup(self._settings.checks, served)

    def checks(self, commit: str, required: RequiredChecks) -> list[Check]:
        """Each commit is looked at anew, so that a first story's new tests count."""
        if self._settings.checks is not None:
            return list(required.checks)
        detection = self.detection(commit)
        return [check for check in required.including(detection.checks) if not detection.has_lost_its_package(check)]

    def check(self, commit: str, required: RequiredChecks, story: str = "", own: Sequence[str] = ()) -> CheckSpec:
        checks = self.checks(commit, required)
        shared = [check.command for check in checks]
        checks += [Check(command=command, kind=Kind.STORY) for command in own if command not in shared]
        return CheckSpec(room=self.room(commit, story), checks=checks, may_fail=required.failing)

    def survey(self, commit: str, required: RequiredChecks) -> CheckSpec:
        """Runs every check, whichever fail."""
        checks = self.checks(commit, required)
        room = self.room(commit).model_copy(update={"notes_leftovers": self._settings.setup is not None})
        return CheckSpec(room=room, checks=checks, may_fail=[check.command for check in checks])

    def uncovered(self, commit: str, paths: Sequence[str], results: Sequence[Result]) -> list[str]:
        """Says where these paths hold code that no check has judged. A check that a person named judges it all."""
        passed = [result for result in results if result.passed]
        if any(result.kind in (Kind.PROPOSED, Kind.STORY) for result in passed):
            return []
        if self._settings.checks is None:
            return Coverage(self.detection(commit)).gaps(paths, [result.command for result in passed])
        unchecked = filter(matcher(self._settings.unchecked), filter(is_code, paths))
        return [f"ralph.toml lists {path} as unchecked" for path in unchecked][:_MAX_GAPS]

    def _detect(self, commit: str) -> Detection:
        return Detection(CommitFiles(self._repository.git, commit, self._manifests))


def _including(room: RoomSpec, paths: list[str]) -> RoomSpec:
    return room.model_copy(update={"included": [*room.included, *paths]})
