"""The tmux session of `start --monitor`: the dashboard in one pane, the loop's output in the other."""

import contextlib
import os
import shlex
import shutil
import sys
from collections.abc import Iterator, Sequence
from enum import StrEnum

from ralph.errors import RalphError
from ralph.store.project import digest
from ralph.text import one_line
from ralph.ui.launcher import handover
from ralph.ui.terminal import echo

# libtmux reads this on import. Its own separator is not ASCII, so tmux garbles it in a locale that is not UTF-8.
os.environ["LIBTMUX_TMUX_FORMAT_SEPARATOR"] = "<ralph-field>"

import libtmux
from libtmux.constants import PaneDirection
from libtmux.exc import LibTmuxException

SIDE_BY_SIDE_COLUMNS = 170
ENDED = "The run has ended. #{prefix} d leaves tmux."
_OWNER = "@ralph-owner"
_ROLE = "@ralph-role"
# A new pane holds this until its options are set, which a quick command would not wait for.
_PLACEHOLDER = "cat"


class Role(StrEnum):
    DASHBOARD = "dashboard"
    LOOP = "loop"
    LOGS = "logs"  # of a run that was started elsewhere


class Session:
    """libtmux's objects target sessions and panes by id. A name would also match any longer one."""

    def __init__(self, name: str, owner: str) -> None:
        """`owner` tells this session from one of the same name that belongs to another repository."""
        if not shutil.which("tmux"):
            install = "brew install tmux" if sys.platform == "darwin" else "sudo apt install tmux"
            raise RalphError(f"--monitor needs tmux. Install it with `{install}`, or use `ralph monitor` without it.")
        self._server = libtmux.Server()
        self._name = f"ralph-{name}"
        self._owner = digest(owner)
        self._session: libtmux.Session

    def open(self, dashboard: Sequence[str], loop: Sequence[str], role: str) -> None:
        """Starts what is not running. A live pane in the role `loop` is never replaced."""
        columns, lines = shutil.get_terminal_size((200, 50))
        with _explaining_failures():
            found = self._server.search_sessions(filter=_option_is(_OWNER, self._owner))
            if found:
                self._session = found[0]
                output = self._reuse_output_pane(Role(role), loop)
            else:
                self._session = self._new_session(columns, lines - 1)
                output = self._session.panes[0]
                _assign(output, Role(role), loop)
            if not self._pane(Role.DASHBOARD):
                side = PaneDirection.Left if columns >= SIDE_BY_SIDE_COLUMNS else PaneDirection.Above
                pane = output.split(direction=side, size="65%", attach=True, shell=_PLACEHOLDER)
                _assign(pane, Role.DASHBOARD, dashboard)

    def loop_has_ended(self) -> bool:
        with _explaining_failures():
            pane = self._pane(Role.LOOP)
        return pane is None or _is_dead(pane)

    def attach(self) -> None:
        if not (sys.stdin.isatty() and sys.stdout.isatty()):
            echo(f"Running in tmux. Watch it with: tmux attach -t {self._session.name}")
        elif os.environ.get("TMUX"):
            with _explaining_failures():
                self._session.switch_client()
        else:
            # libtmux's attach() captures tmux's output, and would keep this process waiting all night.
            os.execvp("tmux", ["tmux", "attach-session", "-t", str(self._session.id)])

    def _new_session(self, columns: int, lines: int) -> libtmux.Session:
        name = self._name
        if self._server.has_session(name):
            name += f"-{self._owner[:6]}"
        session = self._server.new_session(name, window_name="run", window_command=_PLACEHOLDER, x=columns, y=lines)
        session.set_option(_OWNER, self._owner)
        session.set_option("mouse", True)
        return session

    def _reuse_output_pane(self, role: Role, arguments: Sequence[str]) -> libtmux.Pane:
        loop = self._pane(Role.LOOP)
        pane = loop or self._pane(Role.LOGS)
        if pane is None:
            pane = self._session.active_window.split(shell=_PLACEHOLDER)
            _assign(pane, role, arguments)
        elif _is_dead(pane) or (role == Role.LOOP and loop is None):
            _assign(pane, role, arguments)
        return pane

    def _pane(self, role: Role) -> libtmux.Pane | None:
        found = self._session.search_panes(filter=_option_is(_ROLE, role))
        return found[0] if found else None


def _assign(pane: libtmux.Pane, role: Role, arguments: Sequence[str]) -> None:
    pane.set_option(_ROLE, role)
    pane.set_option("remain-on-exit", role != Role.DASHBOARD)
    pane.set_option("remain-on-exit-format", ENDED, ignore_errors=True)  # before 3.3, tmux has its own words
    pane.respawn(shell=f"exec {shlex.join(handover(arguments))}", kill=True)


def _is_dead(pane: libtmux.Pane) -> bool:
    return pane.pane_dead == "1"


def _option_is(option: str, value: str) -> str:
    """A tmux filter."""
    return "#{==:#{" + option + "}," + value + "}"


@contextlib.contextmanager
def _explaining_failures() -> Iterator[None]:
    try:
        yield
    except LibTmuxException as error:
        raise RalphError(f"tmux failed: {one_line(str(error))}. Ralph needs tmux 3.2a or later.") from error
    except ValueError as error:
        raise RalphError(
            "libtmux cannot read tmux's list of sessions, as happens when a folder's name has a line break. "
            "Update libtmux, close the session in that folder, or use `ralph monitor` without tmux."
        ) from error
