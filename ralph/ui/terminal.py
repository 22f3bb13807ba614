"""Plain lines and tables. Colour is added only on a terminal, and never carries meaning alone."""

import contextlib
import io
import itertools
import os
import shutil
import sys
from collections.abc import Sequence
from typing import NamedTuple

import click
lazy from rich.cells import cell_len, set_cell_size
lazy from rich.console import Console
lazy from rich.table import Table
lazy from rich.text import Text

from ralph.text import printable

_GAP = 2

# For each state of a story or a run, and each grade: its sign and its colour.
LOOKS = {
    "done": ("✓", "green"),
    "complete": ("✓", "green"),
    "proven": ("✓", "green"),
    "checked": ("✓", "green"),
    "unchecked": ("?", "yellow"),
    "running": ("▶", "cyan"),
    "waiting": ("◷", "yellow"),
    "paused": ("‖", "yellow"),
    "blocked": ("!", "yellow"),
    "parked": ("✗", "red"),
    "missing": ("✗", "red"),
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
    """One line a row. On a terminal the last column is cut to fit; in a pipe nothing is."""
    room = shutil.get_terminal_size().columns if sys.stdout.isatty() else None
    heading, *lines = _lay_out([header, *rows], room)
    shown = [_styled(heading, "", bold=True)]
    shown += [_styled(line, colour) for line, colour in itertools.zip_longest(lines, colours, fillvalue="")]
    _write("\n".join(shown))


def _lay_out(rows: Sequence[Sequence[str]], room: int | None) -> list[str]:
    columns = [[_one_line_cell(cell) for cell in column] for column in zip(*rows, strict=True)]
    widths = [max(map(cell_len, column)) + _GAP for column in columns]
    before_last = sum(widths[:-1])
    if room:
        widths[-1] = min(widths[-1], max(1, room - before_last))
    grid = Table.grid()
    for width in widths:
        grid.add_column(width=width, no_wrap=True, overflow="ellipsis")
    # rich spends its time by the cell, so each column is one cell of many lines: twice as fast as a cell for each row.
    grid.add_row(*(Text("\n".join(column)) for column in columns))
    console = Console(file=io.StringIO(), width=sum(widths), height=len(rows))
    lines = ["".join(segment.text for segment in line).rstrip() for line in console.render_lines(grid, pad=False)]
    if room and room <= before_last:  # rich would squeeze every column, the ids too
        return [set_cell_size(line, room).rstrip() for line in lines]
    return lines


def _one_line_cell(text: str) -> str:
    return " ".join(printable(text).split())


def _styled(text: str, colour: str, bold: bool = False, dim: bool = False) -> str:
    if os.environ.get("NO_COLOR") or not (colour or bold or dim):
        return text
    return click.style(text, fg=colour or None, bold=bold or None, dim=dim or None)


def _write(text: str, err: bool = False) -> None:
    with contextlib.suppress(OSError):  # a closed terminal or pipe must not end a run
        click.echo(text, err=err)
