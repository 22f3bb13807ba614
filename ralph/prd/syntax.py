"""What a file format must offer so that stories can be read from it and edited in place."""

from typing import Protocol

from ralph.prd.story import Fields


class Syntax(Protocol):
    header: Fields
    """What the file says outside its stories."""
    entries: list[Fields]
    """Each story's fields, as the file names them."""
    notices: list[str]
    """What the file holds that looks like work but is not run."""

    def spans(self) -> list[tuple[int, int]]:
        """Where in the text each entry stands."""

    def with_flag(self, source: str, done: bool) -> str:
        """One entry's text with its done flag changed."""

    def with_field(self, source: str, key: str, value: str | bool) -> str:
        """One entry's text with a field changed, if this dialect has a place for it."""

    def entry_like(self, source: str, name: str, title: str, criterion: str) -> str:
        """The text of a new entry, in the manner of another. It has the id `name` if that one has an id."""

    def joined(self, first: str, second: str, before: str) -> str:
        """Two entries side by side. `before` is the text that leads up to the first."""
