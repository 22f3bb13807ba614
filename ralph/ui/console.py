"""A run as it happens, one line for each thing."""

import sys
import threading
import time

from ralph.store import events as e
from ralph.store.events import Outcome, ParkKind, Purpose
from ralph.store.status import caveats
from ralph.text import clock, duration, money, one_line
from ralph.ui.terminal import echo

_PRINTING = threading.Lock()


class Console:
    def __init__(self, name: str, *, labelled: bool, parallel: bool) -> None:
        """`labelled` puts the project's name on each line, for when several share a terminal."""
        self._name = name
        self._labelled = labelled
        self._parallel = parallel
        self._landings: dict[str, e.Landing] = {}
        self._wait_over = threading.Event()

    def show(self, story: str, line: str) -> None:
        self._print(f"  {story} | {line}" if self._parallel and story else f"  {line}", dim=True)

    def hear(self, event: e.Event) -> None:
        match event:
            case e.RunStarted():
                self._print(f"Ralph is running {self._name} on {event.branch}.", bold=True)
            case e.Notice(text=text):
                self._print(text)
            case e.AttemptStarted():
                self._print(f"▶ {event.story} {event.title}", "cyan", bold=True)
            case e.CallStarted(purpose=Purpose.REVIEW):
                self.show(event.story, f"Review by {event.agent}")
            case e.CallEnded():
                line = f"Cost: {money(event.cost)}"
                if event.input_tokens:
                    line += f" ({event.input_tokens:,} tokens in, {event.output_tokens:,} out)"
                self.show(event.story, line)
            case e.Landing():
                self._landings[event.story] = event
            case e.Landed() if landing := self._landings.pop(event.story, None):
                how = "; ".join([*_grade(landing), *caveats(landing)])
                self._print(f"✓ {event.story} landed as {landing.commit[:8]}, {how}", "green")
            case e.ChoreEnded(commit=""):
                self._print(f"✓ {event.story} has nothing left to do", "green")
            case e.ChoreEnded():
                self._print(f"✓ {event.story} landed as {event.commit[:8]}", "green")
            case e.Located() if event.reverted_by:
                self._print(f"{event.reverted_by[:8]} reverts a commit of {event.story}.")
            case e.Declined():
                self._print(f"✓ {event.story} needs no change: {one_line(event.reason)}", "green")
            case e.AttemptEnded() if event.outcome not in (Outcome.LANDED, Outcome.DEFERRED, Outcome.BLOCKED):
                self._print(f"{'✗' if event.failed else '·'} {event.story} is not done: {event.reason}", "yellow")
            case e.Parked(kind=ParkKind.BLOCKED):  # the summary has the question
                self._print(f"! {event.story} has a question for you; `ralph status {self._name}` shows it", "yellow")
            case e.Parked():
                self._print(f"! {event.story} is parked: {event.reason}", "red")
            case e.CircuitChanged(reason=""):
                self._print(f"Circuit {event.state}", "yellow")
            case e.CircuitChanged():
                self._print(f"Circuit {event.state}: {event.reason}", "yellow")
            case e.Waiting() | e.RunEnded():
                self._wait_over.set()
                if isinstance(event, e.Waiting) and event.until:
                    self._begin_wait(event.until, event.reason)
                elif isinstance(event, e.Waiting) and event.reason:
                    self._print(f"Waiting for an answer. `ralph status {self._name}` shows the question.", "yellow")
            case e.Request():
                self._print(f"Asked to {one_line(_in_words(event))}")

    def _begin_wait(self, until: float, reason: str) -> None:
        self._print(f"Waiting until {clock(until)} ({duration(until - time.time())}): {reason}", "yellow")
        self._wait_over = threading.Event()
        threading.Thread(target=self._count_down, args=(until, self._wait_over), daemon=True).start()

    def _count_down(self, until: float, over: threading.Event) -> None:
        while not over.wait(1 if sys.stdout.isatty() else 600):
            left = f"{duration(until - time.time())} left"
            if sys.stdout.isatty():
                self._control(f"  {left}\x1b[K\r")
            else:
                self._print(left)

    def _print(self, text: str, colour: str = "", *, bold: bool = False, dim: bool = False) -> None:
        label = f"{self._name} " if self._labelled else ""
        if sys.stdout.isatty():
            self._control("\x1b[K")  # the countdown may be on this line
        with _PRINTING:
            echo(f"{time.strftime('%H:%M:%S')} {label}{text}".rstrip(), colour, bold=bold, dim=dim)

    def _control(self, codes: str) -> None:
        with _PRINTING:
            try:
                print(codes, end="", flush=True)
            except OSError:
                self._wait_over.set()


def _grade(landing: e.Landing) -> list[str]:
    """An unchecked story's is among its caveats."""
    if not landing.checked:
        return []
    proving = landing.evidence.proving
    return [f"proven by {proving[0]}{' and others' if proving[1:] else ''}" if proving else "checked"]


def _in_words(request: e.Request) -> str:
    verb = type(request).__name__.lower()
    match request:
        case e.Stop(now=True):
            return "stop now"
        case e.Hint(text=text, story=None):
            return f"hint {text}"
        case e.Hint(text=text, story=story):
            return f"hint {text} (for {story})"
        case e.Revise(story=story, text=text):
            return f"revise {story}: {text}"
        case e.Merged(story=story):
            return f"count {story} as merged"
        case e.Retry(story=story) | e.Skip(story=story) | e.Accept(story=story) | e.Undo(story=story):
            return f"{verb} {story}"
    return verb
