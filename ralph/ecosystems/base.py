"""The protocol: what Ralph asks of a language."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from ralph.ecosystems.commit_files import CommitFiles
from ralph.model import Model
from ralph.process.wall.wall import Wall


class Kind(StrEnum):
    CONFIGURED = "configured"
    PROPOSED = "proposed"
    TEST = "test"
    LINT = "lint"
    STORY = "story"
    SETUP = "setup"
    COMMIT = "commit"


class Check(Model):
    command: str
    kind: Kind


@dataclass(frozen=True)
class Places:
    worktree: Path
    checkout: Path
    """The user's own."""
    cache: Path
    """The worktree's, which outlasts its files."""
    wall: Wall | None = None

    def in_worktree(self, entry: str) -> str | None:
        """The counterpart of a path in the user's checkout."""
        path = Path(entry)
        return str(self.worktree / path.relative_to(self.checkout)) if path.is_relative_to(self.checkout) else None


class Ecosystem:
    manifests: Sequence[str] = ()
    """Patterns for the files that mark a project's folder."""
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

    def checks(self, files: CommitFiles) -> Iterator[Check]:
        yield from ()

    def setup(self, files: CommitFiles, configured_checks: Sequence[str] | None) -> list[str]:
        return []

    def credentials(self) -> list[Path]:
        """Files that its tools read at every start, and that are hidden only if they hold a token."""
        return []

    def prune_cache(self, places: Places) -> None:
        """Before a new checkout is set up, deletes what the cache holds of the project's own making."""

    def adjust(self, env: dict[str, str], places: Places) -> None:
        """Sets the variables that its tools need in a worktree."""


def script_kinds(files: CommitFiles, manifest: str) -> dict[str, Kind]:
    """The checks among the scripts of a package.json or a composer.json."""
    kinds = dict.fromkeys(("typecheck", "type-check", "check-types", "lint", "analyse", "phpstan"), Kind.LINT)
    kinds["test"] = Kind.TEST
    content = files.json(manifest)
    if content is None:
        return {"test": Kind.TEST}  # let its own tool say what is wrong
    scripts = content.get("scripts")
    return {name: kind for name, kind in kinds.items() if isinstance(scripts, dict) and name in scripts}
