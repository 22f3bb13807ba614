"""A writable stand-in for an agent's own folder: links to what the user keeps there, and a copy of the login.

The login is no link, because some CLIs follow one, spend the refresh token, and then fail to save the new one beside
the real file. All workers share a stand-in, since a CLI takes a lock there before it refreshes.
"""

import hashlib
import os
import uuid
from pathlib import Path

from ralph import files
from ralph.agents.home import Home


class StandIn:
    def __init__(self, home: Home, stand_ins: Path) -> None:
        self._home = home
        self._top = stand_ins / _digest(os.fsencode(home.folder))[:10]
        self._lock = self._top / "lock"
        self.folder = self._top / home.folder.name
        self.folder.mkdir(0o700, parents=True, exist_ok=True)
        links = {path.name: path for path in home.guarded()} | dict(home.beside)
        with files.exclusively(self._lock):
            for way, target in links.items():
                _link(self.folder / way, target)
        self.sync_logins()  # a crash may have left a new token here

    def sync_logins(self) -> None:
        with files.exclusively(self._lock):
            for name in self._home.logins:
                _sync(self._home.folder / name, self.folder / name, self._top / f"{name}.agreed")


def _sync(login: Path, copy: Path, agreed: Path) -> None:
    """`agreed` has the digest of what both last held. If both have changed since, the user's counts."""
    if copy.is_symlink() or not copy.is_file() or not login.exists():
        files.delete(copy)
    theirs = files.read_if_there(login)
    ours = files.read_if_there(copy)
    known = files.read_if_there(agreed).decode()
    if not theirs:
        return  # logged out, or being written just now
    if _digest(theirs) != known or not copy.exists():
        files.write_atomically(copy, theirs)
        files.write_atomically(agreed, _digest(theirs).encode())
    elif ours and ours != theirs:
        files.write_atomically(login, ours)
        files.write_atomically(agreed, _digest(ours).encode())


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


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
