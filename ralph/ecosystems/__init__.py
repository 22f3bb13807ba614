"""One module for each language, behind the protocol in base.py, and the questions that span them all."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from ralph.ecosystems.base import Check, Kind
from ralph.ecosystems.commit_files import CommitFiles
from ralph.ecosystems.go import Go
from ralph.ecosystems.make import Make
from ralph.ecosystems.node import Node
from ralph.ecosystems.others import Elixir, Jvm, Ruby, Swift
from ralph.ecosystems.php import Php
from ralph.ecosystems.python import Python
from ralph.ecosystems.rust import Rust

LANGUAGES = (Node(), Python(), Php(), Rust(), Go(), Jvm(), Ruby(), Swift(), Elixir())
MAKE = Make()
ECOSYSTEMS = (*LANGUAGES, MAKE)


def detect_checks(files: CommitFiles) -> list[Check]:
    """The linters first, since they are quicker."""
    found = [check for language in LANGUAGES for check in language.checks(files)]
    covered = {check.kind for check in found}
    # A Makefile mostly wraps the same tools, so it only fills the gaps.
    found += [check for check in MAKE.checks(files) if check.kind not in covered]
    return sorted(found, key=lambda check: check.kind == Kind.TEST)


def detect_setup(files: CommitFiles, configured_checks: Sequence[str] | None = None) -> list[str]:
    """With configured checks, only the tools that they name are installed."""
    return [command for ecosystem in ECOSYSTEMS for command in ecosystem.setup(files, configured_checks)]


def lacks_manifest(program: str, folder: Path) -> bool:
    owners = (ecosystem for ecosystem in ECOSYSTEMS if program in ecosystem.programs)
    return any(not _holds(folder, [*owner.manifests, *owner.sources]) for owner in owners)


def is_installed(folder: Path) -> bool:
    """Whether a tool has filled it with dependencies or a cache. Its name alone does not show that."""
    if folder.is_symlink() or not folder.is_dir():
        return False
    markers = ["CACHEDIR.TAG"]
    for ecosystem in ECOSYSTEMS:
        for name, own_markers in ecosystem.installed.items():
            if fnmatchcase(folder.name, name):
                markers += own_markers
    return _holds(folder, markers)


def is_output(path: Path) -> bool:
    """Whether it is where a build would write."""
    return any(path.name in ecosystem.outputs and _holds(path.parent, ecosystem.manifests) for ecosystem in ECOSYSTEMS)


def _holds(folder: Path, patterns: Sequence[str]) -> bool:
    return any(any(folder.glob(pattern)) for pattern in patterns)
