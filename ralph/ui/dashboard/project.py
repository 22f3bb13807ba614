"""One project: progress, what needs a person, the stories and the workers."""

import subprocess
import time
from collections.abc import Callable, Iterable
from pathlib import Path

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container
from textual.widgets import Footer

from ralph import files
from ralph.errors import Exit, RalphError
from ralph.logs import READABLE
from ralph.store import chores, steering
from ralph.store import events as e
from ralph.store.additions import add_story
from ralph.store.status_models import StoryState, StoryStatus
from ralph.store.view import View
from ralph.text import printable
from ralph.ui import launcher
from ralph.ui.dashboard import panels
from ralph.ui.dashboard.dialogs import Confirm, Prompt
from ralph.ui.dashboard.listing import Listing
from ralph.ui.dashboard.story import LogScreen, StoryScreen, story_facts
from ralph.ui.dashboard.widgets import Column, Lines, Panel, Table
from ralph.ui.summary import story_word

PREVIEW_HEIGHT = 36


class ProjectScreen(Listing):
    BINDINGS = [
        Binding("p", "pause", "Pause"),
        Binding("h", "hint(True)", "Hint"),
        Binding("H", "hint(False)", "Hint all", show=False),
        Binding("r", "retry", "Retry"),
        Binding("x", "skip", "Skip"),
        Binding("a", "accept", "Accept"),
        Binding("b", "start", "Build"),
        Binding("v", "revise", "Revise", show=False),
        Binding("u", "undo", "Undo", show=False),
        Binding("n", "add", "Add", show=False),
        Binding("m", "sync", "Sync", show=False),
        Binding("l", "log", "Log", show=False),
        Binding("s", "stop(False)", "Stop"),
        Binding("S", "stop(True)", "Stop now", show=False),
        Binding("R", "reset", "Reset", show=False),
    ]

    def __init__(self, view: View) -> None:
        super().__init__()
        self._view = view
        self._pulse: object = None
        self._launched: tuple[subprocess.Popen[bytes], Path] | None = None
        self._read_status()
        self.table = Table(lambda name: panels.story_cells(view, self._stories[name]))
        self._header = Panel(id="header")
        self._needs = Panel(id="needs")
        self._activity = Lines(id="activity")
        self._selected = Panel(id="selected")

    def compose(self) -> ComposeResult:
        yield self._header
        yield self._needs
        with Container(id="body"):
            with Container(id="stories"):
                yield self.table
                yield self._selected
            yield self._activity
        yield from self.filter_box()
        yield Footer(compact=True)

    def poll(self) -> None:
        view = self._view
        self._tell_of_a_failed_launch()
        changed = view.refresh()
        pulse = self._take_pulse()
        if changed:
            self._read_status()
            self.redraw()
        elif pulse != self._pulse:
            self._draw_what_moves()
        self._pulse = pulse

    def _take_pulse(self) -> object:
        """Differs whenever a log has grown or a clock on the screen is due."""
        view = self._view
        logs = [files.signature(view.project.logs / (a.start.log + READABLE)) for a in view.state.active.values()]
        # A countdown shows every second. Elapsed times need not, and each repaint costs battery.
        if not view.live:
            tick = 60
        elif view.state.waiting or not view.state.ready:
            tick = 1
        else:
            tick = 5
        return logs, time.time() // tick

    def on_screen_resume(self) -> None:
        self._read_status()  # the screen above may have read the news

    def redraw(self) -> None:
        status = self._status
        columns = [
            Column("STATE", 11),
            Column("ID", min(14, max(2, *map(len, self._stories)))),
            Column("STORY", 0),
            Column("TRIES", 5, 66),
            Column("  TIME", 6, 56),
            Column("   COST", 7, 62),
        ]
        shown = {story.id: story for story in status.stories if self.matches(*_search_terms(story))}
        self.table.fill(columns, shown, self._story_to_follow(shown))
        self._show_selected()
        self.table.border_title = f"Stories {len(shown)} of {len(self._stories)}" if self.query_text else "Stories"
        self._needs.border_title = f"NEEDS YOU ({len(status.needs_you)})"
        self._needs.show(panels.needs(status, self.size.width - 4, max(1, self.size.height // 12)))
        self._activity.border_title = "Workers" if status.workers else "Activity"
        self._draw_what_moves()
        self.call_after_refresh(self._draw_what_moves)  # the panels above may have taken some of its room

    def _story_to_follow(self, shown: Iterable[str]) -> str | None:
        """The first that needs a person, else the one in work, else the next."""
        for need in self._status.needs_you:
            if need.story:
                return need.story
        if self._status.current_story:
            return self._status.current_story
        return next((name for name in shown if self._stories[name].state == StoryState.PENDING), None)

    def on_data_table_row_highlighted(self) -> None:
        self._show_selected()

    def _show_selected(self) -> None:
        story = self._view.stories.get(self.table.selected or "")
        roomy = self.has_class("-wide") and self.size.height >= PREVIEW_HEIGHT
        self._selected.show(Text("\n").join(story_facts(self._view, story) if story and roomy else ()))

    def on_data_table_row_selected(self) -> None:
        if story := self.table.selected:
            self.table.steered = True  # a key pressed there must find the cursor on the same story
            self.app.push_screen(StoryScreen(self._view, story), self._act)

    async def _act(self, action: str | None) -> None:
        if action:
            await self.run_action(action)

    def action_log(self) -> None:
        if self.table.selected:
            self.app.push_screen(LogScreen(self._view, self.table.selected))

    def action_pause(self) -> None:
        self._send(e.Resume() if self._view.state.paused else e.Pause())

    def action_hint(self, for_story: bool) -> None:
        story = self.table.selected if for_story else None
        question = f"Hint for {story or 'every story'}"
        if story and self._stories[story].reason:
            question += f"\n{self._stories[story].reason}"
        self._ask(question, lambda text: self._send(e.Hint(text=text, story=story)))

    def action_revise(self) -> None:
        if story := self.table.selected:
            self._ask(f"What should change in {story}?", lambda text: self._send(e.Revise(story=story, text=text)))

    def action_add(self) -> None:
        self._ask("A new story", lambda text: self._do(lambda: f"Added {add_story(self._view, text)}."))

    def action_undo(self) -> None:
        if story := self.table.selected:
            self._confirm(f"Take {story} out, with a commit that reverts it?", e.Undo(story=story))

    def action_sync(self) -> None:
        self._confirm("Merge the base into the branch? An agent is called if that conflicts or breaks.", e.Sync())

    def action_start(self) -> None:
        if self._view.live:
            self.notify("It is running already.")
        else:
            self._launch("start", "--as-before", "--wait")

    def action_retry(self) -> None:
        story = self.table.selected
        if not story:
            return
        if self._stories[story].state == StoryState.DONE:
            self._confirm(f"{story} is done. Run it again?", e.Retry(story=story))
        else:
            self._send(e.Retry(story=story))

    def action_skip(self) -> None:
        if self.table.selected:
            self._send(e.Skip(story=self.table.selected))

    def action_accept(self) -> None:
        if not (story := self.table.selected):
            return
        if self._stories[story].state == StoryState.MISSING:
            self._confirm(f"Count {story} as done, because it was merged?", e.Merged(story=story))
        else:
            self._confirm(f"Land the work on {story} as it is, if the checks pass?", e.Accept(story=story))

    def action_stop(self, now: bool) -> None:
        question = "Stop now? The work so far is kept." if now else "Stop after the calls in flight?"
        self._confirm(question, e.Stop(now=now))

    def action_reset(self) -> None:
        self._confirm("Drop the calls in flight, close the breaker and queue parked stories again?", e.Reset())

    def _ask(self, question: str, then: Callable[[str], None]) -> None:
        def answered(text: str | None) -> None:
            if text:
                then(text)

        self.app.push_screen(Prompt(question), answered)

    def _confirm(self, question: str, request: e.Request) -> None:
        def answered(yes: bool | None) -> None:
            if yes:
                self._send(request)

        self.app.push_screen(Confirm(question), answered)

    def _send(self, request: e.Request) -> None:
        def send() -> str:
            answer = steering.send(self._view, request.model_copy(update={"at": time.time()}))
            if isinstance(request, e.Accept) and not self._view.live:
                self._launch("accept", "--", request.story)
            elif isinstance(request, e.Sync | e.Undo) and not self._view.live:
                self._launch("start", "--as-before", f"--only={chores.id_of(request)}")
            return answer

        self._do(send)

    def _do(self, action: Callable[[], str]) -> None:
        try:
            self.notify(printable(action()), markup=False)
        except (RalphError, OSError) as error:
            self.notify(printable(str(error)), severity="error", markup=False)
        self._view.refresh()
        self._read_status()
        self.redraw()

    def _launch(self, command: str, *arguments: str) -> None:
        """In the background, so that it outlives the dashboard."""
        project = self._view.project
        self._launched = launcher.detach(project, [command, str(project.prd), *arguments])

    def _tell_of_a_failed_launch(self) -> None:
        if not self._launched or (code := self._launched[0].poll()) is None:
            return
        if code not in (Exit.OK, Exit.STORIES_LEFT):
            said = self._launched[1].read_text(errors="replace").strip()[-600:]
            self.notify(printable(said), severity="error", markup=False, timeout=30)
        self._launched = None

    def _read_status(self) -> None:
        self._status = self._view.status()
        self._stories = {story.id: story for story in self._status.stories}

    def _draw_what_moves(self) -> None:
        self._header.show(panels.header(self._view, self._status, self.size.width - 2))
        width, height = self._activity.content_size
        self._activity.show(panels.activity(self._view, self._status, width or 20, height or 1))
        for worker in self._status.workers:
            self.table.repaint(worker.story)


def _search_terms(story: StoryStatus) -> list[str]:
    return [story.id, story.title, story.state, story_word(story)]
