"""What is found in a commit: its packages, and the setup and checks that can run on this machine."""

import functools
import os
import shutil
import weakref
from collections.abc import Sequence
from functools import cached_property

from ralph.ecosystems import BY_NAME
from ralph.ecosystems.base import Check, Kind
from ralph.ecosystems.commit_files import CommitFiles
from ralph.ecosystems.discovery import find_packages, folders_with_a_manifest, is_aside
from ralph.ecosystems.package import Package, Role, Step, names_folder
from ralph.process.command_line import placed_commands

FRONT_ENDS = ("web", "frontend", "client", "ui", "app")


class Detection:
    def __init__(self, files: CommitFiles) -> None:
        self.files = files
        # The answers refer to the files, and the collector would leave such cycles to pile up, one for each commit.
        weakref.finalize(self, files.answers.clear)

    @cached_property
    def packages(self) -> list[Package]:
        return find_packages(self.files)

    @cached_property
    def folders(self) -> list[str]:
        """Those that may hold a package. No manifest is read for this."""
        return [folder for folder in folders_with_a_manifest(self.files.top) if not is_aside(folder)]

    @cached_property
    def passed_over(self) -> set[str]:
        return set(folders_with_a_manifest(self.files.top)) - set(self.folders)

    @cached_property
    def checks(self) -> list[Check]:
        """Builds come first, since others may need them, and tests last, since they are slowest."""
        steps = [step for package in self.packages for step in package.checks if not lacked_by(package, step)]
        kinds = {step.line: Kind.TEST if step.role == Role.TEST else Kind.LINT for step in sorted(steps, key=_role)}
        return [Check(command=line, kind=kind) for line, kind in kinds.items()]

    def setup(self, configured_checks: Sequence[str] | None = None, others: Sequence[str] = ()) -> list[str]:
        """For the top, the packages that are checked, and those that the `others` lines name."""
        steps = [step for package, step in self._setup(configured_checks, others) if not lacked_by(package, step)]
        return list(dict.fromkeys(step.line for step in sorted(steps, key=_role)))

    def missing_tools(self, configured_checks: Sequence[str] | None = None) -> dict[str, list[str]]:
        """Each with the checks that cannot run without it, or with the setup that configured checks must do without."""
        steps = [(package, step) for package in self.packages for step in package.checks]
        missing: dict[str, dict[str, None]] = {}
        for package, step in steps if configured_checks is None else self._setup(configured_checks, ()):
            if tool := lacked_by(package, step):
                missing.setdefault(tool, {})[step.line] = None
        return {tool: list(lines) for tool, lines in missing.items()}

    def has_lost_its_package(self, check: Check) -> bool:
        """Whether it was detected in a folder that has since been moved or deleted."""
        folder, words = next(placed_commands(check.command), ("", []))
        members = [word.removeprefix("--filter=") for word in words if word.startswith("--filter=./")]
        is_there = self.files.top.at(folder).has_folder(members[0] if members else ".")
        return check.kind in (Kind.TEST, Kind.LINT) and bool(folder or members) and not is_there

    def dev_server(self, story: str) -> str:
        """That of the package which this text names, or else of the likeliest."""

        def rank(package: Package) -> tuple[bool, bool, bool, int]:
            is_named = bool(package.folder) and f"{package.folder}/" in story
            is_usual = package.folder.rpartition("/")[2] in FRONT_ENDS
            return not is_named, not package.checks, not is_usual, len(package.folder)

        serving = (package for package in self.packages if package.serve and _is_installed(package.tool))
        return next((package.serve for package in sorted(serving, key=rank)), "")

    def _setup(self, configured_checks: Sequence[str] | None, others: Sequence[str]) -> list[tuple[Package, Step]]:
        named = [*(configured_checks or ()), *others]
        found = []
        for package in self.packages:
            if configured_checks is None:
                steps = package.setup if package.checks or _is_named(package, named) else []
            elif _is_named(package, named):
                folder = self.files.top.at(package.folder)
                steps = BY_NAME[package.language].setup_for(package, folder, configured_checks)
            else:
                steps = []
            found += [(package, step) for step in steps]
        return found


def lacked_by(package: Package, step: Step) -> str:
    """The tool that this machine does not have for it."""
    return next((tool for tool in (package.tool, step.needs) if tool and not _is_installed(tool)), "")


def _role(step: Step) -> Role:
    return step.role


def _is_installed(program: str) -> bool:
    return _is_on(os.environ.get("PATH"), program)


@functools.cache
def _is_on(path: str | None, program: str) -> bool:
    return bool(shutil.which(program, path=path))


def _is_named(package: Package, lines: Sequence[str]) -> bool:
    return not package.folder or any(names_folder(line, package.folder) for line in lines)
