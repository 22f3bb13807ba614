"""What is found in a commit: the setup and checks that can run on this machine, and the code that they cover."""

import posixpath
import re
import shutil
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property

from ralph.ecosystems import ECOSYSTEMS, LANGUAGES
from ralph.ecosystems.base import Check, Kind
from ralph.ecosystems.commit_files import CommitFiles, is_inside
from ralph.ecosystems.discovery import find_packages, is_aside
from ralph.ecosystems.package import Package, Role, Step, shown

_BY_NAME = {ecosystem.name: ecosystem for ecosystem in ECOSYSTEMS}
_IN_A_LANGUAGE = tuple(suffix for language in LANGUAGES for suffix in language.suffixes)
_IN_OTHER_LANGUAGES = (".c", ".cc", ".cpp", ".h", ".hpp", ".m", ".zig", ".lua", ".hs", ".clj", ".sol", ".ps1")
# Outside a package, no check is to be expected for these.
_ACCESSORIES = (".sh", ".html", ".css", ".scss", ".sql")
_USUAL_FRONT_ENDS = ("web", "frontend", "client", "ui", "app")
_CONFIGURATION = re.compile(r"(^|/)(\.[^/]+|[^/]+\.config\.\w+$)")


class Detection:
    def __init__(self, files: CommitFiles) -> None:
        self.files = files

    @cached_property
    def packages(self) -> list[Package]:
        return find_packages(self.files)

    @cached_property
    def checks(self) -> list[Check]:
        """Builds come first, since others may need them, and tests last, since they are slowest."""
        steps = sorted((step for package in self.packages for step in self.runnable(package)), key=_role)
        kinds = {step.line: Kind.TEST if step.role == Role.TEST else Kind.LINT for step in steps if not step.is_setup}
        return [Check(command=line, kind=kind) for line, kind in kinds.items()]

    def setup(self, configured_checks: Sequence[str] | None = None, others: Sequence[str] = ()) -> list[str]:
        """For the top, the packages that are checked, and those that the `others` lines name."""
        named = [*(configured_checks or ()), *others]
        steps = []
        for package in self.packages:
            is_checked = configured_checks is None and package.checks
            if not _is_installed(package.tool) or not (is_checked or _is_named(package, named)):
                continue
            if configured_checks is None:
                steps += package.setup
            else:
                folder = self.files.top.at(package.folder)
                steps += _BY_NAME[package.language].setup_for(package, folder, configured_checks)
        return list(dict.fromkeys(step.line for step in sorted(steps, key=_role)))

    def dev_server(self, story: str) -> str:
        """That of the package which this text names, or else of the likeliest."""

        def rank(package: Package) -> tuple[bool, bool, bool, int]:
            is_named = bool(package.folder) and f"{package.folder}/" in story
            is_usual = package.folder.rpartition("/")[2] in _USUAL_FRONT_ENDS
            return not is_named, not package.checks, not is_usual, len(package.folder)

        serving = (package for package in self.packages if package.serve and _is_installed(package.tool))
        return next((package.serve for package in sorted(serving, key=rank)), "")

    def runnable(self, package: Package) -> list[Step]:
        if not _is_installed(package.tool):
            return []
        return [step for step in package.steps if not step.needs or _is_installed(step.needs)]

    def missing_tools(self) -> dict[str, list[str]]:
        """Each with the checks that cannot run without it."""
        missing: dict[str, dict[str, None]] = {}
        for package in self.packages:
            for step in package.checks:
                if tool := _lacked_by(package, step):
                    missing.setdefault(tool, {})[step.line] = None
        return {tool: list(lines) for tool, lines in missing.items()}

    def uncovered(self, paths: Iterable[str], passed: Collection[str]) -> list[str]:
        """Says of each place where this code lies, and which none of these checks covers, why that is."""
        reasons = []
        for path in filter(is_code, paths):
            owners = self.owners(path)
            if not owners and (is_aside(posixpath.dirname(path)) or path.endswith(_ACCESSORIES)):
                continue
            if not any(step.line in passed for package in owners for step in package.checks):
                reasons.append(_why_uncovered(owners[0]) if owners else _why_unowned(path))
        return list(dict.fromkeys(reasons))

    def among(self, paths: Iterable[str], places: Iterable[str]) -> list[str]:
        """Says which packages hold some of this code, of those whose folder or manifest is one of the places."""
        listed = {self.files.top.join(place) for place in places}
        touched = (package for path in paths if listed and is_code(path) for package in self.owners(path))
        folders = (each.folder for each in touched if each.folder in listed or (each.manifest or None) in listed)
        return [f"{shown(folder)} has no check" for folder in dict.fromkeys(folders)]

    def without_checks(self) -> list[str]:
        """The folders of the packages that have code of their own, and nothing to judge it."""
        bare = [package for package in self.packages if not package.checks]
        return list(dict.fromkeys(package.folder for package in bare if any(self._unjudged_code(package))))

    def code_of(self, package: Package) -> Iterator[str]:
        suffixes = tuple(_BY_NAME[package.language].suffixes) or _IN_A_LANGUAGE + _IN_OTHER_LANGUAGES
        paths = (path for path in self.files.entries if is_inside(path, package.folder) and path.endswith(suffixes))
        own = (path for path in paths if is_code(path) and package in self.owners(path))
        return (path for path in own if not is_aside(posixpath.dirname(path)))

    def owners(self, path: str) -> list[Package]:
        """The nearest packages that can judge it. A task runner can judge any language."""
        around = [each for each in self.packages if is_inside(path, each.folder) and _may_own(each, path)]
        nearest = max((len(package.folder) for package in around), default=0)
        return [package for package in around if len(package.folder) == nearest]

    def _unjudged_code(self, package: Package) -> Iterator[str]:
        return (path for path in self.code_of(package) if not any(owner.checks for owner in self.owners(path)))


def _role(step: Step) -> Role:
    return step.role


def _is_installed(program: str) -> bool:
    return bool(shutil.which(program))


def _lacked_by(package: Package, step: Step) -> str:
    return next((tool for tool in (package.tool, step.needs) if tool and not _is_installed(tool)), "")


def _is_named(package: Package, lines: Sequence[str]) -> bool:
    pattern = rf"(?<![\w-]){re.escape(package.folder)}(?![\w-])"
    return not package.folder or any(re.search(pattern, line) for line in lines)


def is_code(path: str) -> bool:
    return path.endswith((*_IN_A_LANGUAGE, *_IN_OTHER_LANGUAGES, *_ACCESSORIES)) and not _CONFIGURATION.search(path)


def _may_own(package: Package, path: str) -> bool:
    suffixes = _BY_NAME[package.language].suffixes
    return not suffixes or path.endswith(tuple(suffixes)) or not path.endswith(_IN_A_LANGUAGE)


def _why_uncovered(package: Package) -> str:
    place = shown(package.folder)
    if not package.checks:
        return f"{place} has no check"
    if tool := _lacked_by(package, package.checks[-1]):
        return f"{place} needs `{tool}`, which is not installed"
    return f"no check of {place} passes yet"


def _why_unowned(path: str) -> str:
    top, has_folder, _ = path.partition("/")
    return f"the .{path.rpartition('.')[2]} files in {shown(top if has_folder else '')} have no check"
