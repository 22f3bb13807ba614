"""What a file format must offer so that stories can be read from it and edited in place."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from ralph.prd.story import Fields, Story

CONVERT = "`ralph convert` has the agent break it into stories."


class Syntax(ABC):
    kind: str
    """What the file was taken for, such as "a checklist"."""
    keeps_its_order = False
    """Whether stories of equal priority run as they stand, and not by how many others they unblock."""
    tag = ""
    """Which of the file's lists is read, where it has several."""
    documents: Sequence[str] = ()
    """Patterns for the files beside it that belong to it."""

    def __init__(self) -> None:
        self.header: Fields = {}
        """What the file says outside its stories."""
        self.entries: list[Fields] = []
        """Each story's fields, by the names that `normalise` knows."""
        self.stages: list[int] = []
        """One for each entry, if the plan is written in order."""
        self.notices: list[str] = []
        """What the file holds that looks like work but is not run."""
        self.doubts: list[str] = []
        """Why this reading may not be what its author meant, so that nothing is to be run from it."""

    @abstractmethod
    def spans(self) -> list[tuple[int, int]]:
        """Where in the text each entry stands."""

    @abstractmethod
    def with_flag(self, source: str, done: bool) -> str:
        """One entry's text with its done flag changed."""

    def with_field(self, source: str, key: str, value: str | bool) -> str:
        """One entry's text with a field changed, if this dialect has a place for it."""
        return source

    def mark_parents(self, pieces: list[str], stories: Sequence[Story], position: int) -> None:
        """Has what sums up several stories follow the flag of one. The even pieces are the text between stories."""

    @abstractmethod
    def entry_like(self, source: str, name: str, title: str, criterion: str) -> str:
        """The text of a new entry, in the manner of another. It has the id `name` if that one has an id."""

    def joined(self, first: str, second: str, before: str) -> str:
        """Two entries side by side. `before` is the text that leads up to the first."""
        return first + ("" if first.endswith("\n") else newline_in(second)) + second


def newline_in(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"
