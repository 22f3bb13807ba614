"""The application: which screen opens first."""

from textual.app import App
from textual.binding import Binding

from ralph.store.view import View
from ralph.ui.dashboard.dialogs import Help
from ralph.ui.dashboard.overview import Overview
from ralph.ui.dashboard.project import ProjectScreen


class Dashboard(App[None]):
    CSS_PATH = "dashboard.tcss"
    TITLE = "Ralph"
    ENABLE_COMMAND_PALETTE = False
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (110, "-wide")]
    BINDINGS = [Binding("ctrl+c", "quit", show=False)]

    def __init__(self, view: View | None) -> None:
        super().__init__()
        self._view = view

    def on_mount(self) -> None:
        self.push_screen(ProjectScreen(self._view) if self._view else Overview())

    def action_help(self) -> None:
        self.push_screen(Help())
