"""Which package each source file belongs to, and whether a check has judged it."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

from ralph.ecosystems import BY_NAME, LANGUAGES
from ralph.ecosystems.detection import Detection, lacked_by
from ralph.ecosystems.discovery import is_aside
from ralph.ecosystems.package import Package, shown
from ralph.ecosystems.testfiles import is_test_path

_IN_A_LANGUAGE = tuple(suffix for language in LANGUAGES for suffix in language.suffixes)
_IN_OTHER_LANGUAGES = (".c", ".cc", ".cpp", ".h", ".hpp", ".m", ".zig", ".lua", ".hs", ".clj", ".sol", ".ps1")
_ACCESSORIES = (".sh", ".html", ".css", ".scss", ".sql")
_HIDDEN = re.compile(r"(^|/)\.")
_TOOL_SETTINGS = re.compile(r"(?!.*\bsrc/).*\.config\.\w+")


class Coverage:
    def __init__(self, detection: Detection) -> None:
        self._detection = detection
        self._files = detection.files
        self._by_folder: dict[str, list[Package]] = defaultdict(list)
        for package in detection.packages:
            self._by_folder[package.folder].append(package)

    def gaps(self, paths: Iterable[str], passed: Collection[str]) -> list[str]:
        """Says of each place where this code lies, and which none of these checks covers, why that is."""
        reasons: list[str] = []
        lesser_reasons: list[str] = []
        is_any_covered = False
        for path in filter(is_code, paths):
            owners = self.owners(path)
            if any(step.line in passed for package in owners for step in package.checks):
                is_any_covered = True
            elif owners and (owners[0].folder or not path.endswith(_ACCESSORIES)):
                reasons.append(_why_uncovered(owners[0]))
            elif path in self._files.entries:
                (reasons if is_product(path) else lesser_reasons).append(_why_unowned(path))
        # An example or a shell script may come along with a change, but nothing has judged a change that is only that.
        return list(dict.fromkeys(reasons if is_any_covered else reasons + lesser_reasons))

    def without_checks(self) -> list[str]:
        """The folders of the packages that have code of their own, and nothing to judge it."""
        bare = [package for package in self._detection.packages if not package.checks]
        return list(dict.fromkeys(package.folder for package in bare if any(self._unjudged_code(package))))

    def code_of(self, package: Package) -> Iterator[str]:
        suffixes = tuple(BY_NAME[package.language].suffixes) or ""
        paths = (path for path in self._files.below(package.folder) if path.endswith(suffixes))
        return (path for path in paths if is_product(path) and package in self.owners(path))

    def owners(self, path: str) -> list[Package]:
        """The nearest packages that can judge it. An example with a manifest of its own belongs to none."""
        for folder in self._files.top.at(path).parents:
            if owners := [package for package in self._by_folder.get(folder.path, ()) if _may_own(package, path)]:
                return owners
            if folder.path in self._detection.passed_over and not is_test_path(path):
                break
        return []

    def _unjudged_code(self, package: Package) -> Iterator[str]:
        return (path for path in self.code_of(package) if not any(owner.checks for owner in self.owners(path)))


def is_code(path: str) -> bool:
    has_suffix = path.endswith((*_IN_A_LANGUAGE, *_IN_OTHER_LANGUAGES, *_ACCESSORIES))
    return has_suffix and not (_HIDDEN.search(path) or _TOOL_SETTINGS.fullmatch(path))


def is_product(path: str) -> bool:
    """Code that ought to have a check, wherever it lies."""
    return is_code(path) and not (path.endswith(_ACCESSORIES) or is_aside(posixpath.dirname(path)))


def _may_own(package: Package, path: str) -> bool:
    """A task runner can judge any language."""
    suffixes = BY_NAME[package.language].suffixes
    return not suffixes or path.endswith(tuple(suffixes)) or not path.endswith(_IN_A_LANGUAGE)


def _why_uncovered(package: Package) -> str:
    place = shown(package.folder)
    if not package.checks:
        return f"{place} has no check"
    if tool := lacked_by(package, package.checks[-1]):
        return f"{place} needs `{tool}`, which is not installed"
    return f"{place} has no check that passes yet"


def _why_unowned(path: str) -> str:
    top, has_folder, _ = path.partition("/")
    return f"the .{path.rpartition('.')[2]} files in {shown(top if has_folder else '')} have no check"
