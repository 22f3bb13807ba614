"""Every project of this repository, and those elsewhere on this machine that are live or need their owner."""

from pathlib import Path

from rich.text import Text
from textual.app import ComposeResult
from textual.widgets import Footer

from ralph import files
from ralph.errors import RalphError
from ralph.prd import folder
from ralph.store import locks
from ralph.store.project import Project, root_above
from ralph.store.status_models import LIVE, Glance
from ralph.store.view import View, everything, glance, is_of_interest
from ralph.text import count, printable
from ralph.ui.dashboard import panels
from ralph.ui.dashboard.listing import Listing
from ralph.ui.dashboard.project import ProjectScreen
from ralph.ui.dashboard.widgets import Column, Panel, Table, literal
from ralph.ui.summary import cost_of, first_need, fraction, label

POLLS_PER_SEARCH = 10


class Overview(Listing):
    POLL_SECONDS = 0.4

    def __init__(self) -> None:
        super().__init__()
        self._root = root_above(Path.cwd())
        self._projects: dict[str, Project] = {}
        self._statuses: dict[str, Glance] = {}
        self._seen: dict[str, tuple[object, ...]] = {}
        self._listed: set[str] = set()
        """A run that ends stays listed, since how it ended is the news."""
        self._polls = 0
        self._header = Panel(id="header")
        self.table = Table(self._cells)

    def compose(self) -> ComposeResult:
        yield self._header
        yield self.table
        yield from self.filter_box()
        yield Footer(compact=True)

    def poll(self) -> None:
        searching = self._polls % POLLS_PER_SEARCH == 0
        self._polls += 1
        changed = self._polls == 1
        if searching:
            self._projects |= {project.key: project for project in everything(self._root)}
        for key, project in self._projects.items():
            saved = files.signature(project.status)
            if searching or self._statuses[key].status in LIVE or saved != self._seen[key][0]:
                seen = (saved, folder.signature(project.prd), locks.live_pid(project))
                if seen != self._seen.get(key):
                    self._seen[key] = seen
                    self._statuses[key] = glance(project).model_copy(update={"stories": []})  # to save memory
                    if is_of_interest(project, self._statuses[key], self._root):
                        self._listed.add(key)
                    changed = True
        if changed:
            self.redraw()

    def redraw(self) -> None:
        statuses = {key: status for key, status in self._statuses.items() if key in self._listed}
        running = sum(status.status in LIVE for status in statuses.values())
        needing = sum(bool(status.needs_you) for status in statuses.values())
        title = Text.assemble(("Ralph", "bold"), f"  {count(len(statuses), 'project')}, {running} live")
        if needing:
            verb = "needs" if needing == 1 else "need"
            title.append(f"  {needing} {verb} you", "bold yellow")
        if not statuses:
            title.append("\nCreate one with `ralph new NAME`.")
        self._header.show(title)
        names = {key: label(project, self._root) for key, project in self._projects.items() if key in statuses}
        columns = [
            Column("PROJECT", min(max([7, *map(len, names.values())]), max(10, self.size.width // 4))),
            Column("STATE", 10),
            Column("", 20, 110),
            Column("DONE", max([4, *(len(fraction(status)) for status in statuses.values())])),
            Column("COST", 8, 60),
            Column("NEEDS YOU", 0),
        ]
        keys = [key for key, status in statuses.items() if self.matches(names[key], status.status)]
        keys.sort(key=lambda key: (not statuses[key].needs_you, statuses[key].status not in LIVE))
        self.table.border_title = "Projects"
        self.table.fill(columns, {key: statuses[key] for key in keys})

    def on_data_table_row_selected(self) -> None:
        if not self.table.selected:
            return
        try:
            self.app.push_screen(ProjectScreen(View(self._projects[self.table.selected])))
        except RalphError as error:
            self.notify(printable(str(error)), severity="error", markup=False)

    def _cells(self, key: str) -> list[Text]:
        status = self._statuses[key]
        return [
            literal(label(self._projects[key], self._root), "bold"),
            panels.state_text(status.status),
            panels.progress_bar(status.stories_complete, status.stories_total, 20),
            Text(fraction(status)),
            Text(cost_of(status)),
            literal(first_need(status), "yellow"),
        ]
