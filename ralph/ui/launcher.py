"""Starting Ralph somewhere else: in a tmux pane, or in the background.

A pane gets the tmux server's environment and not the caller's, and anything in an argv shows in `ps`.
So the command and the environment go through a file that only the user can read, deleted on arrival.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from ralph import files
from ralph.store import locks
from ralph.store.project import Project, make_state_home

RALPH = (sys.executable, "-P", "-m", "ralph")
_OF_THE_PANE = ("TERM", "TMUX", "TMUX_PANE", "TERM_PROGRAM", "COLUMNS", "LINES")


def handover(arguments: Sequence[str]) -> list[str]:
    """A command that runs `ralph ARGUMENTS` in this process's folder and environment."""
    with tempfile.NamedTemporaryFile("w", dir=make_state_home(), prefix="launch-", delete=False) as file:
        json.dump({"arguments": list(arguments), "folder": str(Path.cwd()), "env": dict(os.environ)}, file)
    return [sys.executable, "-P", "-X", "utf8", __file__, file.name]


def detach(project: Project, arguments: Sequence[str]) -> tuple[subprocess.Popen[bytes], Path]:
    project.make_runtime()
    output = project.logs / "console.txt"
    with files.open_private(output, "wb") as file:
        command = [*RALPH, *arguments]
        return subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=file, stderr=file, start_new_session=True
        ), output


def wait_for_start(project: Project, before: object, gave_up: Callable[[], bool]) -> None:
    """So that the very next command finds the run. `before` is the journal's signature before the launch."""
    deadline = time.monotonic() + 15
    while time.monotonic() < deadline and not gave_up():
        if files.signature(project.journal) != before and locks.live_pid(project):
            return
        time.sleep(0.05)


def _arrive(path: Path) -> None:
    launch = json.loads(path.read_bytes())
    path.unlink()
    env = {key: value for key, value in launch["env"].items() if key not in _OF_THE_PANE}
    env |= {key: os.environ[key] for key in _OF_THE_PANE if key in os.environ}
    os.chdir(launch["folder"])
    os.execve(sys.executable, [*RALPH, *launch["arguments"]], env)


if __name__ == "__main__":
    _arrive(Path(sys.argv[1]))
