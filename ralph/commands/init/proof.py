"""Seeing that a recipe's checks can fail, and on which code."""

import posixpath
from collections.abc import Sequence

from ralph.checks.breakage import Caught, Target, break_each
from ralph.checks.clean_room import RoomSpec
from ralph.checks.scripts import scripts_named_by
from ralph.commands.init.recipe import Recipe
from ralph.commands.init.stretches import Stretch, patterns_for_unchecked, stretches_of
from ralph.ecosystems.base import Check, Kind
from ralph.ecosystems.coverage import is_code
from ralph.ecosystems.detection import Detection
from ralph.ecosystems.package import Role
from ralph.ecosystems.testfiles import is_test_path
from ralph.process.worker import Worker
from ralph.text import one_line

_ENTRY_POINTS = ("index", "main", "app", "lib", "__init__", "program")


def see_them_fail(recipe: Recipe, detection: Detection, room: RoomSpec, worker: Worker) -> bool:
    """Drops an agent's checks that cannot, and notes the code that none judges. False if that leaves nothing judged."""
    everything = _sources(list(filter(is_code, detection.files.entries)), recipe)
    doubted = [check for check in recipe.checks if check.kind == Kind.PROPOSED and everything]
    stretches = stretches_of(detection)
    targets = [_target(stretch, recipe) for stretch in stretches]
    one_by_one = [Target(sources=everything, checks=[check]) for check in doubted]
    answers = break_each(room, _builds(detection, recipe), one_by_one + targets, worker)
    for check, caught in zip(doubted, answers, strict=False):
        worker.log.say(_verdict(caught) if caught else f"`{one_line(check.command)}` cannot fail, and is left out")
        if not caught:
            recipe.checks.remove(check)
    for caught, stretch, target in zip(answers, stretches, targets, strict=True):
        stretch.is_unchecked = bool(target.sources) and not caught
        worker.log.say(f"{stretch.name}: {_verdict(caught) if caught else _why_not_caught(target)}")
    recipe.unchecked = patterns_for_unchecked(stretches)
    tried = [stretch for stretch, target in zip(stretches, targets, strict=True) if target.sources]
    return bool(recipe.checks) and not (tried and all(stretch.is_unchecked for stretch in tried))


def _target(stretch: Stretch, recipe: Recipe) -> Target:
    checks = [check for check in recipe.checks if check.command in stretch.checks or check.kind == Kind.PROPOSED]
    return Target(sources=_sources(stretch.code, recipe), checks=checks)


def _sources(code: Sequence[str], recipe: Recipe) -> list[str]:
    """Not what judges them, whose breaking would show nothing. The likeliest to be in use comes first."""
    scripts = {script for check in recipe.checks for script in scripts_named_by(check.command)}
    return sorted((path for path in code if not (is_test_path(path) or path in scripts)), key=_obscurity)


def _builds(detection: Detection, recipe: Recipe) -> list[Check]:
    steps = (step for package in detection.packages for step in package.checks)
    lines = {step.line for step in steps if step.role == Role.BUILD}
    return [check for check in recipe.checks if check.command in lines]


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
