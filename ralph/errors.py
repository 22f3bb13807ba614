"""Expected failures and exit codes. A message names the cause and ends with the next step."""

from collections.abc import Iterable
from enum import IntEnum
lazy import difflib


class Exit(IntEnum):
    OK = 0
    BUG = 1
    BAD_INPUT = 2
    STORIES_LEFT = 3
    CIRCUIT_OPEN = 4
    AGENT_UNAVAILABLE = 5


class RalphError(Exception):
    def __init__(self, message: str, exit_code: int = Exit.BAD_INPUT) -> None:
        super().__init__(message)
        self.exit_code = exit_code


class Cancelled(Exception):
    """The work in hand is no longer wanted."""


def did_you_mean(word: str, known: Iterable[str]) -> str:
    nearest = difflib.get_close_matches(word, list(known), n=1, cutoff=0.5)
    return f" Did you mean {nearest[0]!r}?" if nearest else ""
