"""The two widgets that the screens are made of. Both take Text, so that no string is read as markup."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from rich.text import Text
from textual import events
from textual.binding import Binding
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.widget import Widget
from textual.widgets import Static

from ralph.text import printable


def literal(text: str, style: str = "") -> Text:
    return Text(printable(text), style)


class Panel(Static):
    """Repaints only when its text has changed, and is hidden while it has none."""

    _shown: Text | None = None

    def show(self, text: Text) -> None:
        if text != self._shown:
            same_size = self._shown is not None and _shape(self._shown) == _shape(text)
            self._shown = text
            self.display = bool(text)
            self.update(text, layout=not same_size)


def _shape(text: Text) -> list[int]:
    return [len(line) for line in text.plain.split("\n")]


class Lines(Widget):
    """Lines that fit, of which only those that have changed are repainted: a ticking clock then costs little."""

    _lines: Sequence[Text] = ()

    def show(self, lines: Sequence[Text]) -> None:
        before, self._lines = self._lines, lines
        for y, (old, new) in enumerate(itertools.zip_longest(before, lines)):
            if old != new:
                self.refresh(Region(0, y, self.size.width, 1))

    def render_line(self, y: int) -> Strip:
        line = self._lines[y].copy() if y < len(self._lines) else Text()
        line.truncate(self.size.width, overflow="ellipsis", pad=True)
        return Strip(line.render(self.app.console)).apply_style(self.rich_style)


class Column(NamedTuple):
    title: str
    width: int
    """0 takes the room that is left."""
    needs: int = 0
    """The least width of the table at which this column is shown."""


class Table(ScrollView, can_focus=True):
    """Draws only the rows in view. DataTable measures every cell, which takes seconds at 10,000 rows."""

    COMPONENT_CLASSES = {"table--cursor", "table--header"}
    BINDINGS = [
        Binding("enter", "choose", "Open"),
        Binding("up,k", "move(-1)", show=False),
        Binding("down,j", "move(1)", show=False),
        Binding("pageup", "page(-1)", show=False),
        Binding("pagedown", "page(1)", show=False),
        Binding("home,g", "move(-1000000)", show=False),
        Binding("end,G", "move(1000000)", show=False),
    ]

    @dataclass
    class Chosen(Message):
        key: str

    class Moved(Message):
        pass

    def __init__(self, cells: Callable[[str], Sequence[Text]]) -> None:
        super().__init__()
        self._cells = cells
        self._columns: Sequence[Column] = ()
        self.keys: list[str] = []
        self.cursor = 0
        self.steered = False
        """Until the user moves the cursor, it follows the work."""

    @property
    def selected(self) -> str | None:
        return self.keys[self.cursor] if self.keys else None

    def fill(self, columns: Sequence[Column], keys: list[str], follow: str | None = None) -> None:
        wanted = follow if follow and not self.steered else self.selected
        reveal = keys != self.keys or not self.steered
        self._columns, self.keys = columns, keys
        self.virtual_size = Size(0, len(keys) + 1)
        self._go_to(keys.index(wanted) if wanted in keys else 0, reveal)

    def repaint(self, key: str) -> None:
        if key in self.keys:
            self.refresh_line(self.keys.index(key) + 1)

    def render_line(self, y: int) -> Strip:
        width, row = self.scrollable_content_region.width, self.scroll_offset.y + y - 1
        style = self.rich_style
        if y == 0:
            cells: Sequence[Text] = [Text(column.title) for column in self._columns]
            style += self.get_component_rich_style("table--header")
        elif row < len(self.keys):
            cells = self._cells(self.keys[row])
            style += self.get_component_rich_style("table--cursor") if row == self.cursor else None
        else:
            return Strip.blank(width, style)
        shown = [(column, cell) for column, cell in zip(self._columns, cells, strict=True) if column.needs <= width]
        spare = width - 1 - sum(column.width + 1 for column, _ in shown)
        line = Text("›" if y and row == self.cursor else " ", end="")
        for column, cell in shown:
            cell.truncate(column.width or max(1, spare), overflow="ellipsis", pad=True)
            line += cell + " "
        return Strip(line.render(self.app.console)).apply_style(style).adjust_cell_length(width, style)

    def action_move(self, rows: int) -> None:
        self.steered = True
        self._go_to(self.cursor + rows)

    def action_page(self, pages: int) -> None:
        self.action_move(pages * max(1, self.size.height - 2))

    def action_choose(self) -> None:
        if self.selected is not None:
            self.post_message(self.Chosen(self.selected))

    def on_click(self, event: events.Click) -> None:
        if (offset := event.get_content_offset(self)) and offset.y:
            self.action_move(self.scroll_offset.y + offset.y - 1 - self.cursor)
            if event.chain > 1:
                self.action_choose()

    def on_resize(self) -> None:
        self._go_to(self.cursor)

    def _go_to(self, row: int, reveal: bool = True) -> None:
        self.cursor = max(0, min(row, len(self.keys) - 1))
        if reveal:
            self.scroll_to_region(Region(0, self.cursor, 1, 2), animate=False, immediate=True)
        self.post_message(self.Moved())
        self.refresh()
