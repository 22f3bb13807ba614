"""What the two list screens have in common: a table, a filter, and keeping up with the files."""

from textual.app import ComposeResult
from textual.binding import Binding
from textual.screen import Screen
from textual.widgets import Input

from ralph.ui.dashboard.widgets import Table


class Listing(Screen[None]):
    AUTO_FOCUS = "Table"
    BINDINGS = [  # these come first in the footer, so that they are there at any width
        Binding("question_mark", "app.help", "Help"),
        Binding("q", "app.quit", "Quit"),
        Binding("slash", "filter", "Filter", priority=True),  # so that the next key, however fast, is text
        Binding("escape", "back", "Back", show=False),
    ]
    POLL_SECONDS = 0.3

    table: Table
    query_text = ""

    def poll(self) -> None:
        """Reads what has changed, and redraws if anything has."""

    def redraw(self) -> None: ...

    def filter_box(self) -> ComposeResult:
        yield Input(placeholder="Filter (Enter keeps it, Esc clears it)", id="filter", compact=True)

    def matches(self, *words: str) -> bool:
        return not self.query_text or self.query_text in " ".join(words).casefold()

    def on_mount(self) -> None:
        self._timer = self.set_interval(self.POLL_SECONDS, self.poll)

    def on_screen_suspend(self) -> None:
        self._timer.pause()

    def on_screen_resume(self) -> None:
        self._timer.resume()
        self.poll()
        self.redraw()

    def on_resize(self) -> None:
        self.call_after_refresh(self.redraw)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return not (action == "filter" and isinstance(self.focused, Input))

    def action_filter(self) -> None:
        box = self.query_one(Input)
        box.display = True
        self.set_focus(box)

    def action_back(self) -> None:
        box = self.query_one(Input)
        if box.display:
            box.value = ""
            box.display = False
            self.table.focus()
        elif len(self.app.screen_stack) > 2:
            self.app.pop_screen()

    def on_input_changed(self, event: Input.Changed) -> None:
        self.query_text = event.value.casefold()
        self.redraw()

    def on_input_submitted(self) -> None:
        self.table.focus()
