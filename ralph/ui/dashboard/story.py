"""One story in full, and its log."""

from collections.abc import Iterator

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import VerticalScroll
from textual.screen import Screen
from textual.widgets import Footer, Log

from ralph import files, logs
from ralph.git.command import Git
from ralph.prd.story import Story
from ralph.proof.evidence import listed
from ralph.store.events import Outcome
from ralph.store.flags import with_note
from ralph.store.history import AttemptHistory, StoryHistory
from ralph.store.view import View
from ralph.text import clock, duration, money, printable, some
from ralph.ui.dashboard.panels import state_text
from ralph.ui.dashboard.widgets import Panel, literal
from ralph.ui.evidence import Facts, account, concerns, present
from ralph.ui.summary import how_it_ended

MAX_DIFF_LINES = 600
MAX_DIFF_CHARACTERS = 200_000
LOG_BYTES = 200_000
_BACK = Binding("escape,q", "app.pop_screen", "Back", key_display="esc")
_DIFF_STYLES = {"diff --git": "bold", "+++": "bold", "---": "bold", "@@": "cyan", "+": "green", "-": "red"}


class StoryScreen(Screen[str]):
    """A steering key closes it, and names the action for the project's screen to take."""

    BINDINGS = [
        _BACK,
        Binding("l", "log", "Log"),
        Binding("h", "dismiss('hint(True)')", "Hint"),
        Binding("r", "dismiss('retry')", "Retry"),
        Binding("x", "dismiss('skip')", "Skip"),
        Binding("a", "dismiss('accept')", "Accept"),
        Binding("v", "dismiss('revise')", "Revise"),
        Binding("u", "dismiss('undo')", "Undo"),
    ]

    def __init__(self, view: View, story: str) -> None:
        super().__init__()
        self._view = view
        self._story = view.stories[story]
        self._facts = Panel()
        self._diff = Panel()
        self._shown: object = None

    def compose(self) -> ComposeResult:
        with VerticalScroll(id="story"):
            yield self._facts
            yield self._diff
        yield Footer(compact=True)

    def on_mount(self) -> None:
        self._update()
        self.set_interval(0.4, self._poll)

    def _poll(self) -> None:
        if self._view.refresh():
            self._update()

    def action_log(self) -> None:
        self.app.push_screen(LogScreen(self._view, self._story.id))

    def _update(self) -> None:
        history = self._view.state.histories[self._story.id]
        self._facts.show(Text("\n").join(story_facts(self._view, self._story)))
        shown = history.landed and history.landed.last_seen, history.work
        if shown != self._shown:
            self._shown = shown
            self._diff.show(self._coloured_diff(history))

    def _coloured_diff(self, history: StoryHistory) -> Text:
        if history.landed:
            title = history.landed.last_seen[:12]
            revisions = [history.landed.last_seen]
        elif history.work:
            title = f"the work so far, on {history.work.ref}"
            revisions = [history.work.base, history.work.ref]
        else:
            return Text()
        options = ("-r", "--no-commit-id", "--find-renames", "--stat", "--patch")
        diff = Git(self._view.project.root).ask("diff-tree", *options, *revisions) or ""
        lines = printable(diff[:MAX_DIFF_CHARACTERS]).splitlines()
        if not lines:
            title += ": no change"
        shown = [literal(f"\nDiff of {title}", "bold cyan")]
        shown += [Text(line[:500], _diff_style(line)) for line in lines[:MAX_DIFF_LINES]]
        if len(lines) > MAX_DIFF_LINES:
            shown.append(literal(f"… see the rest with: git show {revisions[-1]}", "dim"))
        return Text("\n").join(shown)


class LogScreen(Screen[None]):
    """The end of the story's latest log, following it as it grows."""

    BINDINGS = [_BACK]

    def __init__(self, view: View, story: str) -> None:
        super().__init__()
        self._view = view
        self._story = story
        self._lines = Log(auto_scroll=False)
        self._seen: object = "nothing yet"

    def compose(self) -> ComposeResult:
        yield self._lines
        yield Footer(compact=True)

    def on_mount(self) -> None:
        self._update()
        self.set_interval(0.4, self._update)

    def _update(self) -> None:
        self._view.refresh()
        attempts = self._view.state.histories[self._story].attempts
        path = self._view.project.logs / (attempts[-1].start.log + logs.READABLE) if attempts else None
        seen = files.signature(path) if path else None
        if seen == self._seen:
            return
        self._seen = seen
        following = self._lines.is_vertical_scroll_end
        position = self._lines.scroll_y
        lines = logs.tail(path, LOG_BYTES) if path else []
        self._lines.border_title = literal(path.name if path else self._story)
        self._lines.clear()
        self._lines.write_lines(lines or ["There is no log yet."])
        if following:
            self._lines.scroll_end(animate=False)
        else:
            self._lines.scroll_to(y=position, animate=False)


def story_facts(view: View, story: Story) -> Iterator[Text]:
    history = view.state.histories[story.id]
    landing = history.landed and history.landed.landing
    state = landing.grade if landing else view.state_of(story)
    yield Text.assemble(state_text(state), "  ", literal(f"{story.id} {story.title}", "bold"))
    if history.parked:
        yield literal(history.parked.reason, "bold yellow")
    sections: Facts = {"Description": [story.description], "Criteria": story.criteria}
    if history.landed:
        sections = concerns(history) | sections | account(story, history)
    else:
        last = history.last
        sections["Check output and feedback"] = [last.feedback if last and last.outcome != Outcome.BLOCKED else ""]
        sections["To revise"] = [revision.text for revision in history.revisions]
        sections["Left out"] = listed(history.left_out)
    sections |= {
        "Depends on": [some(story.depends_on, 20)],
        f"Attempts (cost {money(history.spend.cost)})": list(map(_attempt_line, history.attempts[-20:])),
        "Hints": history.hints,
        "Notes": [with_note(story, landing.note) if landing and view.live else story.notes],
    }
    sections["Criteria"] = [f"• {line}" for line in story.criteria]
    for title, lines in present(sections).items():
        yield Text.assemble((f"\n{title}\n", "bold cyan"), literal("\n".join(lines)))


def _diff_style(line: str) -> str:
    for start, style in _DIFF_STYLES.items():
        if line.startswith(start):
            return style
    return ""


def _attempt_line(attempt: AttemptHistory) -> str:
    began = clock(attempt.start.at)
    if not attempt.end:
        return f"{began}  {attempt.phase}…"
    return f"{began}  {duration(attempt.end.at - attempt.start.at):>6}  {how_it_ended(attempt.end)}"
