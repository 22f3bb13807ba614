"""The folders in which a language's tools work."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ralph.process.wall.wall import Wall


@dataclass(frozen=True)
class Places:
    worktree: Path
    checkout: Path
    """The user's own."""
    cache: Path
    """The worktree's, which outlasts its files."""
    wall: Wall | None = None
    packages: Sequence[str] = ()
    """Their folders."""

    def find(self, *names: str) -> list[Path]:
        """The files of these names that the top or a package has."""
        paths = (self.worktree / folder / name for folder in {"", *self.packages} for name in names)
        return sorted(filter(Path.exists, paths))

    def holds(self, *names: str) -> bool:
        return bool(self.find(*names))

    def in_worktree(self, entry: str) -> str | None:
        """The counterpart of a path in the user's checkout."""
        path = Path(entry)
        return str(self.worktree / path.relative_to(self.checkout)) if path.is_relative_to(self.checkout) else None
