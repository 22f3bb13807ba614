"""Plain lines and tables. Colour is added only on a terminal, and never carries meaning alone."""

import contextlib
import os
import shutil
import sys
from collections.abc import Sequence
from typing import NamedTuple

import click

from ralph.text import printable

UNCHECKED = "unchecked"
"""Shown in place of "done" for a story that landed without the proof of its checks."""

# For each state of a story or a run: its sign and its colour.
LOOKS = {
    "done": ("✓", "green"),
    "complete": ("✓", "green"),
    UNCHECKED: ("?", "yellow"),
    "running": ("▶", "cyan"),
    "waiting": ("◷", "yellow"),
    "paused": ("‖", "yellow"),
    "blocked": ("!", "yellow"),
    "parked": ("✗", "red"),
    "halted": ("✗", "red"),
    "error": ("✗", "red"),
    "crashed": ("✗", "red"),
    "skipped": ("–", ""),
    "stopped": ("■", ""),
}


class Look(NamedTuple):
    text: str
    """The state with its sign."""
    colour: str


def look(state: str) -> Look:
    sign, colour = LOOKS.get(state, ("·", ""))
    return Look(f"{sign} {state}", colour)


def echo(text: str = "", colour: str = "", *, bold: bool = False, dim: bool = False, err: bool = False) -> None:
    _write(_styled(printable(text), colour, bold=bold, dim=dim), err)


def table(header: Sequence[str], rows: Sequence[Sequence[str]], colours: Sequence[str] = ()) -> None:
    """The last column takes the room that is left. Written by hand because rich needs 0.5 ms a row."""
    lines = [[printable(cell) for cell in row] for row in (header, *rows)]
    widths = [max(len(line[column]) for line in lines) for column in range(len(header) - 1)]
    room = shutil.get_terminal_size().columns if sys.stdout.isatty() else sys.maxsize
    shown = []
    for number, line in enumerate(lines):
        text = "  ".join([*map(str.ljust, line, widths), line[-1]]).rstrip()
        text = text if len(text) <= room else text[: room - 1] + "…"
        shown.append(_styled(text, colours[number - 1] if colours and number else "", bold=not number))
    _write("\n".join(shown))


def _styled(text: str, colour: str, bold: bool = False, dim: bool = False) -> str:
    if os.environ.get("NO_COLOR") or not (colour or bold or dim):
        return text
    return click.style(text, fg=colour or None, bold=bold or None, dim=dim or None)


def _write(text: str, err: bool = False) -> None:
    with contextlib.suppress(OSError):  # a closed terminal or pipe must not end a run
        click.echo(text, err=err)
