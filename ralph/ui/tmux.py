"""The tmux session of `start --monitor`: the dashboard in one pane, the loop's output in the other."""

import os
import shutil
import sys
from collections.abc import Sequence

import libtmux

from ralph.errors import RalphError
from ralph.store.project import digest
from ralph.text import one_line
from ralph.ui.launcher import handover
from ralph.ui.terminal import echo

SIDE_BY_SIDE_COLUMNS = 170
ENDED = "The run has ended. #{prefix} d leaves tmux."


class Session:
    """Sessions and panes are always targeted by id: a name also matches any longer one."""

    def __init__(self, name: str, owner: str) -> None:
        """`owner` tells this session from one of the same name that belongs to another repository."""
        if not shutil.which("tmux"):
            install = "brew install tmux" if sys.platform == "darwin" else "sudo apt install tmux"
            raise RalphError(f"--monitor needs tmux. Install it with `{install}`, or use `ralph monitor` without it.")
        self._server = libtmux.Server()
        self._owner = digest(owner)
        listed = self._server.cmd("list-sessions", "-F", "#{session_id}:#{@ralph-owner}:#{session_name}").stdout
        sessions = [line.split(":", 2) for line in listed]
        taken = {session[2] for session in sessions}
        self.name = f"ralph-{name}" if f"ralph-{name}" not in taken else f"ralph-{name}-{self._owner[:6]}"
        self._id = ""
        for identity, its_owner, its_name in sessions:
            if its_owner == self._owner:
                self._id, self.name = identity, its_name

    def open(self, dashboard: Sequence[str], loop: Sequence[str], role: str) -> None:
        """Starts what is not running. A live pane in the role `loop` is never replaced."""
        columns, lines = shutil.get_terminal_size((200, 50))
        if not self._id:
            size = ("-x", str(columns), "-y", str(lines - 1))
            made = self._tmux(
                "new-session", "-d", "-s", self.name, "-n", "run", *size, "-PF", "#{session_id} #{pane_id}", "cat"
            )
            self._id, pane = made.split()
            self._tmux("set-option", "-t", self._id, "@ralph-owner", self._owner)
            self._tmux("set-option", "-t", self._id, "mouse", "on")
            self._assign(pane, role, loop)
        else:
            pane, its_role, dead = self._pane("loop", "logs") or (self._split(self._id, "-d"), "", True)
            if dead or (its_role, role) == ("logs", "loop"):
                self._assign(pane, role, loop)
        if not self._pane("dashboard"):
            direction = "-h" if columns >= SIDE_BY_SIDE_COLUMNS else "-v"
            self._assign(self._split(pane, direction, "-b", "-l", "65%"), "dashboard", dashboard)

    def loop_has_ended(self) -> bool:
        pane = self._pane("loop")
        return not pane or pane[2]

    def attach(self) -> None:
        if not (sys.stdin.isatty() and sys.stdout.isatty()):
            echo(f"Running in tmux. Watch it with: tmux attach -t {self.name}")
        elif os.environ.get("TMUX"):
            self._tmux("switch-client", "-t", self._id)
        else:
            os.execvp("tmux", ["tmux", "attach-session", "-t", self._id])

    def _pane(self, *roles: str) -> tuple[str, str, bool] | None:
        listed = self._tmux("list-panes", "-s", "-t", self._id, "-F", "#{pane_id}:#{@ralph-role}:#{pane_dead}")
        panes = (line.split(":") for line in listed.splitlines())
        return next(((pane, role, dead == "1") for pane, role, dead in panes if role in roles), None)

    def _split(self, target: str, *options: str) -> str:
        return self._tmux("split-window", "-t", target, *options, "-PF", "#{pane_id}", "cat")

    def _assign(self, pane: str, role: str, arguments: Sequence[str]) -> None:
        """The pane holds `cat` until now, so that its options are set before a quick command can end."""
        self._tmux("set-option", "-p", "-t", pane, "@ralph-role", role)
        self._tmux("set-option", "-p", "-t", pane, "remain-on-exit", "off" if role == "dashboard" else "on")
        self._server.cmd("set-option", "-p", "-t", pane, "remain-on-exit-format", ENDED)  # older tmux has its own
        self._tmux("respawn-pane", "-k", "-t", pane, *handover(arguments))

    def _tmux(self, *args: str) -> str:
        done = self._server.cmd(*args)
        if done.returncode:
            raise RalphError(
                f"`tmux {args[0]}` failed: {one_line(' '.join(done.stderr))}. Ralph needs tmux 3.1 or later."
            )
        return "\n".join(done.stdout)
