"""Finding setup and checks, seeing them pass and fail, and writing down those that do both."""

from pathlib import Path
from typing import Any

from ralph.checks.check import CheckSpec, check
from ralph.checks.clean_room import RoomSpec
from ralph.checks.required import RequiredChecks
from ralph.checks.results import Result
from ralph.commands.author import Author, Say
from ralph.commands.init.proof import see_them_fail
from ralph.commands.init.proposal import ask_for_commands
from ralph.commands.init.recipe import Recipe
from ralph.ecosystems.base import Kind
from ralph.ecosystems.package import shown
from ralph.errors import RalphError
from ralph.git.command import Git
from ralph.git.repository import Repository
from ralph.process.worker import Worker
from ralph.run.diagnosis import fix_for_missing, likely_causes
from ralph.run.outline import outline
from ralph.run.scratch import scratch_worker
from ralph.run.specs import Specs
from ralph.run.walls import build_wall
from ralph.secrets.sources import learn_secrets
from ralph.store import settings
from ralph.text import count


def init(root: Path, flags: dict[str, Any], say: Say) -> None:
    repository = Repository(Git(root))
    head = repository.git.resolve("HEAD")
    if not head:
        raise RalphError("This repository has no commit to look at. Make one, or go on with `ralph new NAME`.")
    learn_secrets(repository)
    with scratch_worker(repository, "init", lambda line: say(f"  {line}")) as worker:
        recipe = _Search(repository, head, flags, worker, say).run()
    try:
        with (root / "ralph.toml").open("x", encoding="utf-8", errors="replace") as file:
            file.write(recipe.as_toml())
    except FileExistsError:
        say(f"\nralph.toml exists, and stays as it is. These are the settings that worked:\n\n{recipe.as_toml()}")
    else:
        say(f"\nWrote ralph.toml, with {count(len(recipe.checks), 'check')}. Next: `ralph new NAME` or `ralph start`.")


class _Search:
    def __init__(self, repository: Repository, head: str, flags: dict[str, Any], worker: Worker, say: Say) -> None:
        chosen = settings.load(repository.root, repository.root, flags)
        self._settings = chosen.model_copy(update={"checks": None, "setup": None})
        self._repository = repository
        self._head = head
        self._specs = Specs(repository, self._settings, "", build_wall(repository, chosen))
        self._detection = self._specs.detection(head)
        self._worker = worker
        self._say = say

    def run(self) -> Recipe:
        self._show_packages()
        planned = outline(self._specs, self._settings, self._head, RequiredChecks())
        if planned.refusal:
            raise RalphError(f"{planned.refusal}\nThen run `ralph init` again.")
        for line in planned.missing_tools:
            self._say(line)
        recipe = Recipe(planned.setup, list(self._detection.checks), planned.missing_tools)
        self._keep_what_passes(recipe)
        has_failed = any(result.failed and result.kind != Kind.LINT for result in recipe.dropped)
        is_enough = not has_failed and self._see_them_fail(recipe)
        if not is_enough:
            self._add_proposal(recipe)
        if not (is_enough or self._see_them_fail(recipe)):
            raise RalphError(
                "No check was found that works, so nothing is written. Mend what fails, or set `setup` and `checks` "
                "in ralph.toml yourself. `ralph doctor` tries them."
            )
        return recipe

    def _show_packages(self) -> None:
        packages = self._detection.packages
        self._say(f"Found {count(len(packages), 'package')} in the last commit.")
        for package in packages:
            self._say(f"  {package.manifest or shown(package.folder)} ({package.language})")
            for step in sorted(dict.fromkeys(package.steps), key=lambda step: step.role):
                self._say(f"    {step.role.name.lower():8} {step.line}")

    def _room(self, recipe: Recipe) -> RoomSpec:
        return self._specs.room(self._head).model_copy(update={"setup": recipe.setup})

    def _keep_what_passes(self, recipe: Recipe) -> None:
        """One package whose setup fails must not hide what the others can do."""
        if recipe.checks:
            self._say("\nRunning them in a clean room.")
        while recipe.checks:
            commands = [each.command for each in recipe.checks]
            results = check(CheckSpec(room=self._room(recipe), checks=recipe.checks, may_fail=commands), self._worker)
            failure = results.setup_failure
            if failure and (failure.service or failure.command not in recipe.setup):
                raise RalphError(f"No check can be tried, since {failure.summary}.\n{failure.output}\nMend that first.")
            for result in results.in_order:
                if not (result.passed or result.service):
                    self._drop(recipe, result)
            if not failure:
                return

    def _drop(self, recipe: Recipe, result: Result) -> None:
        recipe.drop(result)
        self._say(f"Left out: {result.summary}.")
        if result.lacks:
            self._say(f"    {fix_for_missing(result)}.")
        elif result.failed:
            causes = likely_causes(self._repository, self._detection)
            self._say("\n".join(f"    {line}" for line in [*result.output.splitlines()[-10:], *causes]))

    def _add_proposal(self, recipe: Recipe) -> None:
        self._say(f"\nAsking {self._settings.agent} to read the README, AGENTS.md and CI.")
        author = Author(self._repository.root, "", self._settings, self._worker.log.path.parent, self._say)
        try:
            setup, checks = ask_for_commands(author, recipe)
        except RalphError as error:
            self._say(f"That gave nothing. {error}")
            return
        self._say(f"It proposes: {'; '.join([*setup, *checks]) or 'nothing'}")
        if recipe.extend(setup, checks):
            self._keep_what_passes(recipe)

    def _see_them_fail(self, recipe: Recipe) -> bool:
        if not recipe.checks:
            return False
        self._say("\nBreaking source files there, to see that the checks can fail.")
        return see_them_fail(recipe, self._detection, self._room(recipe), self._worker)
