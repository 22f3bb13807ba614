"""The one description that every backend enforces."""

from collections.abc import Mapping
from enum import StrEnum
from pathlib import Path


class Access(StrEnum):
    WRITE = "write"
    READ = "read"
    HIDE = "hide"
    MUTE = "mute"  # a socket, or a folder of them, that cannot be connected to


type Rules = Mapping[Path, Access]
"""By real path. The deepest rule above a path decides, and what has none is read-only."""


def access_to(path: Path, rules: Rules) -> Access:
    return next((rules[place] for place in (path, *path.parents) if place in rules), Access.READ)


def in_order(rules: Rules) -> list[tuple[Path, Access]]:
    """The rules that change anything, each after those above it."""
    return sorted((path, access) for path, access in rules.items() if access != _inherited(path, rules))


def _inherited(path: Path, rules: Rules) -> Access:
    return access_to(path.parent, rules) if path.parents else Access.READ
