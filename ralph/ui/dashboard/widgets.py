"""The widgets that the screens are made of. All take Text, so that no string is read as markup."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from rich.text import Text
from textual.binding import Binding
from textual.coordinate import Coordinate
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget
from textual.widgets import DataTable, Static

from ralph.text import printable

_GAP = 1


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
        before = self._lines
        self._lines = lines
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


class Table(DataTable[Text]):
    """Columns that fit its width, and rows that follow the files without losing the cursor."""

    BINDINGS = [
        Binding("enter", "select_cursor", "Open"),
        Binding("k", "cursor_up", show=False),
        Binding("j", "cursor_down", show=False),
        Binding("home,g", "scroll_top", show=False),
        Binding("end,G", "scroll_bottom", show=False),
    ]

    def __init__(self, cells: Callable[[str], Sequence[Text]]) -> None:
        """`cells` gives the row with this key: a cell for every column, shown or not."""
        super().__init__(cursor_type="row", cell_padding=0)
        self._cells = cells
        self._widths: dict[int, int] = {}
        """Of the columns that are shown, by their place among all."""
        self._columns: Sequence[Column] = ()
        self._sources: Mapping[str, object] = {}
        self._follow: str | None = None
        self._drawn: Mapping[str, object] = {}
        """The sources of the rows that the table holds."""
        self.steered = False
        """Until the user moves the cursor, it follows the work."""

    @property
    def selected(self) -> str | None:
        if not self.row_count:
            return None
        return self.coordinate_to_cell_key(self.cursor_coordinate).row_key.value

    def fill(self, columns: Sequence[Column], sources: Mapping[str, object], follow: str | None = None) -> None:
        """`sources` has what each row is made from, by its key. A row is made anew only if that has changed."""
        self._columns = columns
        self._sources = sources
        self._follow = follow
        self._update()

    def repaint(self, key: str) -> None:
        if key not in self._drawn:
            return
        for column, cell in zip(self.columns, self._row(key), strict=True):
            if cell != self.get_cell(key, column):
                self.update_cell(key, column, cell)

    def watch_cursor_coordinate(self, old_coordinate: Coordinate, new_coordinate: Coordinate) -> None:
        super().watch_cursor_coordinate(old_coordinate, new_coordinate)
        if new_coordinate.row != old_coordinate.row:
            self.steered = True

    def on_resize(self) -> None:
        self._update()
        self.move_cursor(row=self.cursor_row)  # a panel that has grown may have pushed it out of view

    def _update(self) -> None:
        if not self.size.width:
            return  # the columns cannot be fitted before the first layout
        steered = self.steered
        wanted = self._follow if self._follow and not steered else self.selected
        widths = _fit(self._columns, self.size.width - self.styles.scrollbar_size_vertical)
        if widths != self._widths or list(self._sources) != list(self._drawn):
            self._rebuild(widths)
        else:
            for key, source in self._sources.items():
                if source != self._drawn[key]:
                    self.repaint(key)
        self._drawn = self._sources
        if wanted and wanted in self._drawn and wanted != self.selected:
            self.move_cursor(row=self.get_row_index(wanted))
        self.steered = steered  # these moves were not the user's

    def _rebuild(self, widths: dict[int, int]) -> None:
        self._widths = widths
        self.clear(columns=True)
        for place, width in widths.items():
            self.add_column(Text(self._columns[place].title), width=width + _GAP)
        for key in self._sources:
            self.add_row(*self._row(key), key=key)

    def _row(self, key: str) -> list[Text]:
        cells = self._cells(key)
        for place, width in self._widths.items():
            cells[place].truncate(width, overflow="ellipsis")
        return [cells[place] for place in self._widths]


def _fit(columns: Sequence[Column], room: int) -> dict[int, int]:
    """The width of each column that there is room for, by its place."""
    shown = {place: column for place, column in enumerate(columns) if column.needs <= room}
    spare = room - sum(column.width + _GAP for column in shown.values())
    return {place: column.width or max(1, spare) for place, column in shown.items()}
