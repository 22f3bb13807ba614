"""Opening the wall for one agent's own folder, so that its login can be refreshed and its settings cannot be changed.

A CLI saves a new token by making a file and renaming it, so the folder must take new files. Mounts can allow that and
still guard the entries that are there. Landlock cannot, and no mount guards a link. The CLI then gets a stand-in: a
folder of links to the real one, which stays read-only, and Ralph carries a new token home.
"""

import contextlib
import os
import uuid
from collections.abc import Mapping
from pathlib import Path

from ralph import files
from ralph.agents.home import Home
from ralph.process.wall.rules import Access, real
from ralph.process.wall.wall import Backend, Wall


class AgentAccess:
    def __init__(self, home: Home | None, wall: Wall | None, stand_ins: Path) -> None:
        """All workers share a stand-in, since a CLI takes a lock there before it spends a refresh token."""
        self.wall = wall
        self.variables: dict[str, str] = {}
        self._logins: dict[Path, Path] = {}
        if home and wall:
            self.wall = self._open(home, wall, stand_ins)

    def carry_logins_home(self) -> None:
        for link, login in self._logins.items():
            if link.is_file() and not link.is_symlink():
                with contextlib.suppress(FileNotFoundError):  # the user has logged out
                    if link.stat().st_mtime_ns >= login.stat().st_mtime_ns:  # or has logged in since
                        files.write_atomically(login, link.read_bytes())
                _link(link, login)

    def _open(self, home: Home, wall: Wall, stand_ins: Path) -> Wall:
        is_opened_by_user = (real(home.folder), Access.WRITE) in wall.rules
        _make_missing({home.folder: None, **home.makes})
        wall = wall.with_rules({real(path): access for path, access in home.needs.items()})
        wall = wall.granting(Access.WRITE, (home.folder / name for name in home.logins))
        if is_opened_by_user:
            return wall.granting(Access.WRITE, [home.folder])
        has_links = any(path.is_symlink() for path in home.users_entries())
        if home.variable and (wall.backend == Backend.LANDLOCK or (wall.backend == Backend.BUBBLEWRAP and has_links)):
            return wall.granting(Access.WRITE, [self._make_stand_in(home, stand_ins)])
        if wall.backend == Backend.BUBBLEWRAP:
            _make_missing({home.folder / name: text for name, text in home.settings.items()})  # to mount over
        guards = dict.fromkeys(_guarded(home), Access.READ)
        opened = {path for path, access in wall.rules if access == Access.WRITE}
        return wall.granting(Access.WRITE, [home.folder]).with_rules(
            {path: access for path, access in guards.items() if path not in opened}
        )

    def _make_stand_in(self, home: Home, stand_ins: Path) -> Path:
        assert home.variable
        top = stand_ins / uuid.uuid5(uuid.NAMESPACE_URL, ascii(str(home.folder))).hex[:10]
        folder = top / home.folder.name
        if not files.is_real_folder(folder):
            files.delete(folder)
            folder.mkdir(parents=True, exist_ok=True)
        logins = (home.folder / name for name in home.logins)
        self._logins = {folder / login.name: login for login in logins if login.is_file()}
        self.carry_logins_home()  # as a crash may have left one
        links = {folder / path.name: path for path in _guarded(home)} | self._logins
        for link, target in (links | {folder / way: path for way, path in home.beside.items()}).items():
            _link(link, target)
        name, way = home.variable
        self.variables = {name: os.path.normpath(folder / way)}
        return top


def _guarded(home: Home) -> list[Path]:
    if not home.settings:
        return []
    names = {*(path.name for path in home.users_entries()), *home.settings}
    return [real(home.folder) / name for name in sorted(names)]


def _make_missing(contents: Mapping[Path, str | None]) -> None:
    for path, text in contents.items():
        if os.path.lexists(path):
            continue
        if text is None:
            path.mkdir(0o700, parents=True, exist_ok=True)
        else:
            files.write_atomically(path, text.encode(), durable=False)


def _link(link: Path, target: Path) -> None:
    """In one step, since another worker's agent may be reading it."""
    if not target.exists():
        files.delete(link)
    elif not (link.is_symlink() and link.readlink() == target):
        draft = link.with_name(f".{uuid.uuid4().hex}.tmp")
        draft.symlink_to(target)
        if files.is_real_folder(link):
            files.delete(link)
        draft.replace(link)
