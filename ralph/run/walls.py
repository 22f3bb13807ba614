"""What the wall opens and hides for one repository, before a worktree or an agent is added."""

import functools
import os
import shutil
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import ralph
from ralph import agents, ecosystems
from ralph.agents.base import Agent
from ralph.errors import RalphError
from ralph.files import real
from ralph.git.repository import Repository
from ralph.process.wall import places, proof
from ralph.process.wall.rules import Access
from ralph.process.wall.wall import Backend, Wall
from ralph.store.config import user_file
from ralph.store.project import make_state_home, state_home
from ralph.store.settings import Settings


def build_wall(repository: Repository, settings: Settings) -> Wall | None:
    """None only where the user has chosen to have none."""
    if settings.permissions != "sandbox":
        return None
    wall = proof.proven(functools.partial(_describe, repository, settings), make_state_home())
    return proof.with_room_to_nest(wall) if settings.allow_hosts else wall


def require_narrow_network(agent: Agent, wall: Wall) -> None:
    """For `allow_hosts`, which the wall leaves to the agent's own sandbox."""
    if agent.sandbox_programs is None:
        raise RalphError(
            f"The agent {agent.name!r} has no way to honour allow_hosts. Remove that setting, or use claude or codex."
        )
    if wall.backend == Backend.SEATBELT or not agent.sandbox_programs:
        return
    if wall.backend != Backend.BUBBLEWRAP or not all(map(shutil.which, agent.sandbox_programs)):
        raise RalphError(
            f"For allow_hosts, {agent.name} needs socat and a bubblewrap that can start here. "
            "Run `sudo apt install bubblewrap socat`, or remove that setting."
        )


def _describe(repository: Repository, settings: Settings, backend: Backend) -> Wall:
    writable = _resolved(settings.writable, repository.root)
    readable = _resolved(settings.readable, repository.root)
    for path in writable:
        _make(path)
    hidden = list(map(real, _credentials()))
    wall = Wall(backend=backend, shown=[*readable, *filter(Path.is_socket, writable)])
    wall = wall.granting(Access.WRITE, [*places.temporary_folders(), *ecosystems.package_caches(repository.root)])
    wall = wall.granting(Access.READ, [Path.home(), repository.root, repository.own_dir, repository.common_dir])
    if backend != Backend.LANDLOCK:  # which could then make nothing new in the caches around them
        wall = wall.granting(Access.READ, _programs())
        hidden += map(real, places.credentials_in_caches())
    wall = wall.granting(Access.HIDE, (path for path in hidden if not any(map(path.is_relative_to, readable))))
    wall = wall.granting(Access.HIDE, [state_home()])
    wall = wall.granting(Access.READ, (path for path in readable if wall.access(path) == Access.HIDE))
    return wall.granting(Access.WRITE, writable)


def _credentials() -> Iterator[Path]:
    yield from places.credentials()
    yield from ecosystems.credentials()
    yield from agents.logins()
    yield user_file()  # it may have the addresses for `notify`


def _programs() -> list[Path]:
    """They run outside the wall too, and may lie in a cache, as uvx and npx have it."""
    folders = (sys.prefix, sys.base_prefix, *ralph.__path__, *os.get_exec_path())
    opened = {*map(real, places.temporary_folders())}
    return [path for path in map(Path, folders) if path.is_absolute() and real(path) not in opened]


def _resolved(entries: Sequence[str], root: Path) -> list[Path]:
    """One that names a variable which is not set, such as $SSH_AUTH_SOCK, names nothing."""
    expanded = (os.path.expandvars(os.path.expanduser(entry)) for entry in entries)
    return [real(root / entry) for entry in expanded if not entry.startswith("$")]


def _make(path: Path) -> None:
    """Only what exists can be opened."""
    if path.exists():
        return
    if path.suffix:
        raise RalphError(f"`writable` names {path}, which does not exist. Create it first, as a file or a folder.")
    path.mkdir(parents=True, exist_ok=True)
