"""The statuses of a folder of tasks, which may be its owner's own."""

import contextlib
from collections.abc import Iterable
from pathlib import Path

from ralph import files
from ralph.errors import RalphError
from ralph.prd import statuses
from ralph.prd.yaml_syntax import load

# The first and the last status of Backlog.md, and of ticket and ccpm. Either word gives the other.
_PAIRS = (["To Do", "Done"], ["open", "closed"])
_IN_FOLDERS = {".beans": ("todo", "completed")}


class Board:
    def __init__(self, folder: Path, in_use: Iterable[str]) -> None:
        self._columns = _configured(folder) or list(_IN_FOLDERS.get(folder.name, ()))
        words = self._columns or list(in_use)
        usual = self._columns or next((pair for pair in _PAIRS if set(pair) & set(words)), ["pending", "done"])
        self.words = statuses.own_words(words, usual[0], usual[-1])
        """What to write for a done task and for an open one."""

    def in_known_words(self, status: str) -> str:
        """A column of its own is done only if it is the last."""
        if statuses.meaning(status) or status.casefold() not in map(str.casefold, self._columns):
            return statuses.on_a_board(status)
        return "done" if status.casefold() == self.words[True].casefold() else "pending"


def _configured(folder: Path) -> list[str]:
    """In Backlog.md's settings."""
    with contextlib.suppress(RalphError, LookupError, TypeError):
        return [str(word) for word in load(files.read_text(folder.parent / "config.yml"))["statuses"]]
    return []
