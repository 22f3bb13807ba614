"""The secret values that this process knows, and the one function that masks them.

They are kept here and not passed along, so that no text can miss its mask and no spec can carry them.
"""

import json
import re
import threading
from collections.abc import Collection, Iterator, Mapping
from urllib.parse import quote

MASK = re.compile(r"\[([\w./-]+) masked by Ralph\]")
"""What stands in a secret's place. Its group is the secret's name."""

_adding = threading.Lock()
_spellings: tuple[tuple[str, str, str], ...] = ()
"""Each way to write a value, with the value and its name. The longest come first, as one may hold another."""


def register(secrets: Mapping[str, str]) -> None:
    """`secrets` gives each value's name."""
    global _spellings
    new = {
        (spelling, value, re.sub(r"[^\w./-]", "_", name, flags=re.ASCII))
        for value, name in secrets.items()
        for spelling in _ways_to_write(value)
    }
    with _adding:
        _spellings = tuple(sorted(new.union(_spellings), key=lambda each: (-len(each[0]), each)))


def mask(text: str, apart_from: Collection[str] = ()) -> str:
    for spelling, value, name in _spellings:
        if spelling in text and value not in apart_from:
            text = text.replace(spelling, f"[{name} masked by Ralph]")
    return text


def mask_bytes(data: bytes, apart_from: Collection[str] = ()) -> bytes:
    if not _spellings:
        return data
    return mask(data.decode(errors="surrogateescape"), apart_from).encode(errors="surrogateescape")


def values_in(text: str) -> set[str]:
    return {value for spelling, value, _ in _spellings if spelling in text}


def names(values: Collection[str] | None = None) -> set[str]:
    """Of these secrets, or of all."""
    return {name for _, value, name in _spellings if values is None or value in values}


def _ways_to_write(value: str) -> Iterator[str]:
    yield value
    yield json.dumps(value)[1:-1]
    yield json.dumps(value, ensure_ascii=False)[1:-1]
    yield quote(value, safe="", errors="surrogateescape")
