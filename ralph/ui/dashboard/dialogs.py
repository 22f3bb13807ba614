"""Questions, and the help."""

from rich.table import Table
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import VerticalScroll
from textual.screen import ModalScreen
from textual.widgets import Input, Static

from ralph.ui.dashboard.widgets import literal

KEYS = {
    "↑ ↓ j k": "Move",
    "enter": "Open the story or project",
    "l": "The story's log",
    "/": "Filter",
    "h  H": "Hint for this story, for all",
    "r": "Retry the story",
    "x": "Skip the story",
    "a": "Accept its parked work",
    "v  u": "Revise it, undo it",
    "n": "Add a story",
    "m": "Merge the base in (sync)",
    "b": "Build: start a stopped run",
    "p": "Pause, or resume",
    "s  S": "Stop, stop now",
    "R": "Reset the breaker",
    "esc": "Back",
    "q": "Quit; the run goes on",
}


class Confirm(ModalScreen[bool]):
    BINDINGS = [Binding("y,enter", "dismiss(True)"), Binding("n,escape,q", "dismiss(False)")]

    def __init__(self, question: str) -> None:
        super().__init__()
        self._question = question

    def compose(self) -> ComposeResult:
        yield Static(literal(self._question) + literal("\n\ny yes   n no", "bold"), classes="dialog")


class Prompt(ModalScreen[str]):
    AUTO_FOCUS = "Input"
    BINDINGS = [Binding("escape", "dismiss('')")]

    def __init__(self, question: str) -> None:
        super().__init__()
        self._question = question

    def compose(self) -> ComposeResult:
        with VerticalScroll(classes="dialog"):
            yield Static(literal(self._question))
            yield Input(placeholder="Enter sends, Esc cancels")

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self.dismiss(event.value.strip())


class Help(ModalScreen[None]):
    BINDINGS = [Binding("escape,q,question_mark,enter", "dismiss")]

    def compose(self) -> ComposeResult:
        table = Table.grid(padding=(0, 1))
        table.add_column(style="bold cyan", no_wrap=True)
        for key, meaning in KEYS.items():
            table.add_row(key, meaning)
        with VerticalScroll(classes="dialog"):
            yield Static(table)
