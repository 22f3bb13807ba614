"""The files that configure test runners, linters and type checkers, and those that these load."""

import fnmatch
import posixpath
import re
from collections.abc import Iterable

from ralph.ecosystems import ECOSYSTEMS
from ralph.ecosystems.commit_files import CommitFiles

_LOADS = re.compile(
    r"""\b(?:setupFiles\w*|global(?:Setup|Teardown)|extends?|preset|testEnvironment|bootstrap)["']?\s*[:=]\s*"""
    r"""(\[[^\]]*\]|["'][^"'\n]*["'])"""
)
_STRING = re.compile(r"""["'](?:<rootDir>/)?([^"'\n]+)["']""")
_IMPLIED_SUFFIXES = ("", ".js", ".ts", ".json")
_MAY_BE_LOADED = (".js", ".cjs", ".mjs", ".jsx", ".ts", ".cts", ".mts", ".tsx", ".json", ".toml", ".php")


def by_name(patterns: Iterable[str]) -> re.Pattern[str]:
    """Matches a path whose last part fits one of them."""
    return re.compile(rf"(?:.*/)?+(?:{'|'.join(map(fnmatch.translate, patterns))})", re.DOTALL)


SETTINGS = by_name(pattern for ecosystem in ECOSYSTEMS for pattern in ecosystem.judges)


def loaded_by_settings(files: CommitFiles, candidates: Iterable[str]) -> set[str]:
    """Such as Jest's `setupFiles`, or what a tsconfig extends."""
    wanted = {path for path in candidates if path.endswith(_MAY_BE_LOADED)}
    if not wanted:
        return set()
    found = [path for path in files.entries if SETTINGS.match(path) or posixpath.basename(path) == "package.json"]
    for path in found:  # grows by what they load
        folder = files.top.at(posixpath.dirname(path))
        ways = [way for value in _LOADS.findall(files.text(path)) for way in _STRING.findall(value)]
        loaded = {folder.join(way + suffix) for way in ways for suffix in _IMPLIED_SUFFIXES if way + suffix in folder}
        found += loaded - set(found) if loaded else ()
    return wanted & {path for path in found if posixpath.basename(path) != "package.json"}
