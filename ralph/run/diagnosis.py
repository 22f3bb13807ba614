"""Why a command may fail in a clean room although it works for the user, and what to do about it."""

import re

from ralph import ecosystems
from ralph.build.extras import folders_of, is_in_output
from ralph.checks.results import Result, Results
from ralph.ecosystems.detection import Detection
from ralph.git.repository import Repository, within
from ralph.store.project import candidates
from ralph.text import some

_WAY_UP = re.compile(r"(?<![\w./])\.\./[\w@./-]+")


def fix_for_missing(failure: Result) -> str:
    return ecosystems.how_to_install(failure.lacks) or "Install it, or have `setup` do so"


def leftover_warnings(results: Results) -> list[str]:
    return [
        f"Setup leaves `{result.left_running[0]}` running, and Ralph ends that with the command. For a server or a "
        'database that the agent and the checks can use, add [services.NAME] with run = "COMMAND" to ralph.toml.'
        for result in results.setup
        if result.left_running
    ]


def likely_causes(repository: Repository, detection: Detection) -> list[str]:
    causes = []
    if outside := _siblings(repository, detection):
        causes.append(
            f"A fresh checkout lies elsewhere, and does not have {some(outside)} beside it. Depend on a published "
            "version or a submodule, or have `setup` install it by its full path."
        )
    if missing := _left_behind(repository):
        causes.append(
            f"Your checkout has ignored files that a fresh one lacks: {some(missing, 8)}. "
            "Name those that are needed in .worktreeinclude."
        )
    return causes


def _siblings(repository: Repository, detection: Detection) -> list[str]:
    """The paths in manifests that lead out of the repository."""
    found = []
    for folder in {package.folder: detection.files.top.at(package.folder) for package in detection.packages}.values():
        patterns = (pattern for ecosystem in ecosystems.LANGUAGES for pattern in ecosystem.manifests)
        for name in dict.fromkeys(folder.matching(*patterns)):
            ways = (way for way in _WAY_UP.findall(folder.text(name)) if folder.join(way).startswith("../"))
            present = (way for way in ways if (repository.root / folder.path / way).exists())
            found += [f"{way}, which {folder.join(name)} names," for way in present]
    return list(dict.fromkeys(found))


def _left_behind(repository: Repository) -> list[str]:
    root = repository.root
    ours = [path for project in candidates(root) for path in project.protected()]
    expected = [*ours, *repository.untracked.included, *repository.untracked.instructions]
    return [
        path
        for path in repository.ignored()
        if not within(path, expected)
        and not path.startswith((".claude/", ".ralph/"))
        and "/.ralph/" not in path
        and not any(ecosystems.is_installed(root / each) for each in folders_of(path))
        and not is_in_output(root, path)
    ]
