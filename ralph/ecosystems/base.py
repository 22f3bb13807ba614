"""The protocol: what Ralph asks of a language."""

from collections.abc import Collection, Mapping, Sequence
from enum import StrEnum
from pathlib import Path

from ralph.ecosystems.commit_files import Folder
from ralph.ecosystems.package import Package, Step
from ralph.ecosystems.places import Places
from ralph.ecosystems.reporting import Reporter
from ralph.model import Model


class Kind(StrEnum):
    CONFIGURED = "configured"
    PROPOSED = "proposed"
    TEST = "test"
    LINT = "lint"
    """Any that runs no tests: a linter, a type check or a build."""
    STORY = "story"
    SETUP = "setup"
    COMMIT = "commit"
    COMMIT_MESSAGE = "commit message"
    """A commit that failed only when the hooks came to its message."""


class Check(Model):
    command: str
    kind: Kind


class Ecosystem:
    name = ""
    manifests: Sequence[str] = ()
    """Patterns for the files that mark a project's folder."""
    suffixes: Sequence[str] = ()
    """Of its code."""
    tools: Mapping[str, str] = {}
    """The programs that a machine must have, each with how to get it."""
    needs_manifest = True
    """Otherwise, the top of a repository may be a package without one."""
    tests_are_packages = False
    """Otherwise, a manifest among the tests is a fixture."""
    programs: Sequence[str] = ()
    """They have nothing to do in a folder with neither a manifest nor sources."""
    sources: Sequence[str] = ()
    installed: Mapping[str, Sequence[str]] = {}
    """Folders that a tool fills, each with files of which one shows that it has. Both are patterns."""
    outputs: Sequence[str] = ()
    """Names that builds usually write to, beside a manifest."""
    caches: Mapping[str, Sequence[str]] = {}
    """By program, where it keeps downloads outside ~/.cache. A path starts with a variable or with `~`."""
    cache_files: Sequence[str] = ()
    """Locks and older places, which are opened only if they exist."""
    reporters: Sequence[type[Reporter]] = ()
    judges: Sequence[str] = ()
    """Patterns for the names of the files that configure its test runners, linters and type checkers."""
    part_judges: Sequence[str] = ()
    """And of those in which such settings, or tests, stand beside what belongs to the code."""
    script_runners: Sequence[str] = ()
    """The programs that start its `scripts`."""

    def package(self, folder: Folder) -> Package | None:
        """For a folder with one of its manifests. None where that makes no package of its own."""
        return None

    def setup_for(self, package: Package, folder: Folder, checks: Sequence[str]) -> list[Step]:
        """Where the checks are configured."""
        return package.setup

    def scripts(self, folder: Folder) -> Mapping[str, str]:
        """Those of a manifest, by name. The one without a name counts whichever is started."""
        return {}

    def with_judges_of(self, other: str, text: str, name: str, scripts: Collection[str]) -> str:
        """One of its `part_judges`, with the parts that judge as another version has them.

        `scripts` are the names of those that the checks reach. An absent version is an empty text.
        """
        return text

    def credentials(self) -> list[Path]:
        """Files that its tools read at every start, and that are hidden only if they hold a token."""
        return []

    def prune_cache(self, places: Places) -> None:
        """Before a new checkout is set up, deletes what the cache holds of the project's own making."""

    def adjust(self, env: dict[str, str], places: Places) -> None:
        """Sets the variables that its tools need in a worktree."""
