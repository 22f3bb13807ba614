"""`ralph init`: finding setup and checks, seeing them pass and fail, and writing down those that do both."""

import json
import posixpath
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from string import Template
from typing import Any

from pydantic import ValidationError

from ralph import files
from ralph.checks.breakage import Caught, Target, break_each
from ralph.checks.check import CheckSpec, check
from ralph.checks.clean_room import RoomSpec
from ralph.checks.required import RequiredChecks
from ralph.checks.results import Result
from ralph.checks.scripts import scripts_named_by
from ralph.commands.author import Author, Say
from ralph.commands.recipe import Recipe, Stretch, patterns_for_unchecked
from ralph.ecosystems.base import Check, Kind
from ralph.ecosystems.coverage import Coverage, is_code, is_product
from ralph.ecosystems.package import Package, Role, shown
from ralph.ecosystems.testfiles import is_test_path
from ralph.errors import RalphError
from ralph.git.command import Git
from ralph.git.repository import Repository
from ralph.model import Model
from ralph.prd.convert import json_in
from ralph.process.worker import Worker
from ralph.run.diagnosis import fix_for_missing, likely_causes
from ralph.run.outline import outline
from ralph.run.scratch import scratch_worker
from ralph.run.specs import Specs
from ralph.run.walls import build_wall
from ralph.secrets.sources import learn_secrets
from ralph.store import settings
from ralph.text import clip, count, one_line

_ENTRY_POINTS = ("index", "main", "app", "lib", "__init__", "program")


class _Proposal(Model):
    setup: list[str] | None = None
    checks: list[str]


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
        self._coverage = Coverage(self._detection)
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
            for result in results.setup + results.checks:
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
            answer = author.ask(Template(files.template("init.md")).substitute(situation=_situation(recipe)))
            proposal = _Proposal.model_validate(json.loads(json_in(answer)))
        except RalphError as error:
            self._say(f"That gave nothing: {error}")
        except (ValueError, ValidationError):
            self._say(f"That gave nothing, since the answer has no list of commands: {one_line(answer)}")
        else:
            setup, checks = _usable(proposal.setup or []), _usable(proposal.checks)
            self._say(f"It proposes: {'; '.join([*setup, *checks]) or 'nothing'}")
            if recipe.extend(setup, checks):
                self._keep_what_passes(recipe)

    def _see_them_fail(self, recipe: Recipe) -> bool:
        """False if there is no check, or if there is code and none of it can be broken so that one notices."""
        if not recipe.checks:
            return False
        self._say("\nBreaking source files there, to see that the checks can fail.")
        everything = self._sources(list(filter(is_code, self._detection.files.entries)), recipe)
        proposed = [each for each in recipe.checks if each.kind == Kind.PROPOSED and everything]
        stretches = [*map(self._stretch_of, self._detection.packages), *self._outside_any_package()]
        targets = [Target(sources=everything, checks=[each]) for each in proposed]
        targets += [self._target(stretch, recipe) for stretch in stretches]
        answers = break_each(self._room(recipe), self._builds(recipe), targets, self._worker)
        for each, caught in zip(proposed, answers, strict=False):
            self._say(
                f"  {_verdict(caught)}" if caught else f"  `{one_line(each.command)}` cannot fail, and is left out"
            )
            if not caught:
                recipe.checks.remove(each)
        for caught, stretch, target in zip(answers, stretches, targets[len(proposed) :], strict=True):
            stretch.is_unchecked = bool(target.sources) and not caught
            self._say(f"  {stretch.name}: {_verdict(caught) if caught else _why_not_caught(target)}")
        recipe.unchecked = patterns_for_unchecked(stretches)
        outcomes = [stretch.is_unchecked for stretch in stretches if self._sources(stretch.code, recipe)]
        return bool(recipe.checks) and not (outcomes and all(outcomes))

    def _stretch_of(self, package: Package) -> Stretch:
        name = package.manifest or shown(package.folder)
        return Stretch(
            name, package.folder, list(self._coverage.code_of(package)), [step.line for step in package.checks]
        )

    def _outside_any_package(self) -> list[Stretch]:
        by_folder = defaultdict(list)
        for path in self._detection.files.entries:
            if is_product(path) and not self._coverage.owners(path):
                by_folder[path.partition("/")[0] if "/" in path else ""].append(path)
        return [Stretch(f"other code in {shown(folder)}", folder, code) for folder, code in by_folder.items()]

    def _target(self, stretch: Stretch, recipe: Recipe) -> Target:
        checks = [each for each in recipe.checks if each.command in stretch.checks or each.kind == Kind.PROPOSED]
        return Target(sources=self._sources(stretch.code, recipe), checks=checks)

    def _sources(self, code: Sequence[str], recipe: Recipe) -> list[str]:
        """Not what judges them, whose breaking would show nothing. The likeliest to be in use comes first."""
        scripts = {script for each in recipe.checks for script in scripts_named_by(each.command)}
        return sorted((path for path in code if not (is_test_path(path) or path in scripts)), key=_obscurity)

    def _builds(self, recipe: Recipe) -> list[Check]:
        steps = (step for package in self._detection.packages for step in package.checks)
        lines = {step.line for step in steps if step.role == Role.BUILD}
        return [each for each in recipe.checks if each.command in lines]


def _usable(commands: list[str]) -> list[str]:
    return [command.strip() for command in commands if command.strip() and "\0" not in command]


def _obscurity(path: str) -> tuple[bool, bool, int]:
    name = posixpath.basename(path).partition(".")[0].lower()
    return "src" not in path.split("/"), name not in _ENTRY_POINTS, path.count("/")


def _verdict(caught: Caught) -> str:
    broken = caught.broken[0] if len(caught.broken) == 1 else f"all {len(caught.broken)} source files"
    return f"`{one_line(caught.command)}` fails with {broken} broken"


def _why_not_caught(target: Target) -> str:
    if not target.sources:
        return "no source file of its own to break"
    why = "no check notices broken code" if target.checks else "it has no check that runs here"
    return f"{why}, so a story that changes it lands as unchecked"


def _situation(recipe: Recipe) -> str:
    if not (recipe.checks or recipe.dropped):
        return "Ralph has found none by itself."
    working = [f"- works: `{command}`" for command in (*recipe.setup, *(each.command for each in recipe.checks))]
    failing = [f"- {clip(result.explanation, 1500)}" for result in recipe.dropped[:6]]
    return "\n".join(
        ["Ralph has tried these. Those that work are not enough, or notice no broken code:", *working, *failing]
    )
