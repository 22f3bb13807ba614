"""What running the tests has shown about a story, as the journal keeps it."""

from collections.abc import Iterable
from enum import StrEnum

from ralph.model import Model, Prose

MAX_LISTED = 20


class Grade(StrEnum):
    PROVEN = "proven"
    CHECKED = "checked"
    UNCHECKED = "unchecked"


class Evidence(Model):
    proving: list[Prose] = []
    """The tests that fail on the base's code and pass on the story's."""
    doubts: list[Prose] = []
    allowed_by: str = ""
    """Who or what has said that the story calls for those."""
    replaced: list[Prose] = []
    """Tests that are gone by name, and raised no doubt."""
    edited: list[Prose] = []
    """The base's files that judge, and that the story has changed."""


def listed(names: Iterable[str]) -> list[str]:
    """As many as a report has room for."""
    unique = list(dict.fromkeys(names))
    return unique if len(unique) <= MAX_LISTED + 1 else [*unique[:MAX_LISTED], f"and {len(unique) - MAX_LISTED} more"]
