"""Opening the wall for one agent's own folder, so that its login can be refreshed and its settings cannot be changed.

A CLI saves a new token by making a file and renaming it, so the folder must take new files. Mounts can allow that and
still guard the entries that are there. Landlock cannot, and no mount guards a link. The CLI then works in a stand-in.
"""

import os
from collections.abc import Mapping
from pathlib import Path

from ralph import files
from ralph.agents.home import Home
from ralph.build.stand_in import StandIn
from ralph.process.wall.rules import Access
from ralph.process.wall.wall import Backend, Wall


class AgentAccess:
    def __init__(self, home: Home | None, wall: Wall | None, stand_ins: Path) -> None:
        self.variables: dict[str, str] = {}
        self._stand_in: StandIn | None = None
        self.wall = self._open(home, wall, stand_ins) if home and wall else wall

    def sync_logins(self) -> None:
        if self._stand_in:
            self._stand_in.sync_logins()

    def _open(self, home: Home, wall: Wall, stand_ins: Path) -> Wall:
        opened_by_user = {path for path, access in wall.rules if access == Access.WRITE}
        _make_missing({home.folder: None, **home.makes})
        wall = wall.with_rules({files.real(path): access for path, access in home.needs.items()})
        wall = wall.granting(Access.WRITE, (home.folder / name for name in home.logins))
        if not home.variable or files.real(home.folder) in opened_by_user:
            return wall.granting(Access.WRITE, [home.folder])
        if _needs_stand_in(home, wall.backend):
            self._stand_in = StandIn(home, stand_ins)
            name, way = home.variable
            self.variables = {name: os.path.normpath(self._stand_in.folder / way)}
            wall = wall.granting(Access.READ, [self._stand_in.folder.parent])
            return wall.granting(Access.WRITE, [self._stand_in.folder])
        if wall.backend == Backend.BUBBLEWRAP:  # it can guard only what exists
            _make_missing({home.folder / name: text for name, text in home.settings.items()})
        guards = {path: Access.READ for path in home.guarded() if path not in opened_by_user}
        return wall.granting(Access.WRITE, [home.folder]).with_rules(guards)


def _needs_stand_in(home: Home, backend: Backend) -> bool:
    if backend == Backend.BUBBLEWRAP:
        return any(path.is_symlink() for path in home.guarded())
    return backend == Backend.LANDLOCK


def _make_missing(contents: Mapping[Path, str | None]) -> None:
    for path, text in contents.items():
        if os.path.lexists(path):
            continue
        if text is None:
            path.mkdir(0o700, parents=True, exist_ok=True)
        else:
            files.write_atomically(path, text.encode(), durable=False)
