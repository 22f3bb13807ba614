"""Choosing the backend by trying it. A wall counts only once a real write through it has failed."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from ralph.errors import RalphError
from ralph.process.environment import clean_environment
from ralph.process.wall import bubblewrap
from ralph.process.wall.rules import Access
from ralph.process.wall.wall import Backend, Wall
from ralph.text import one_line

_TRIAL = 'echo >closed/written; read key <hidden/key; echo "$key" >open/written'
_NESTED = ("bwrap", "--unshare-user", "--unshare-net", "--unshare-pid", "--ro-bind", "/", "/", "true")
_SECONDS = 20
_APPARMOR = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
_ALTERNATIVES = (
    'To go without a wall, choose that yourself: `--permissions edits`, or permissions = "full" in ralph.toml if this '
    "is a container or a virtual machine. Either runs the agent's code with your rights."
)


def proven(describe: Callable[[Backend], Wall], folder: Path) -> Wall:
    """The wall with the first backend that holds. The trial's files go into `folder`."""
    problems = []
    for backend in [Backend.SEATBELT] if sys.platform == "darwin" else [Backend.BUBBLEWRAP, Backend.LANDLOCK]:
        wall = describe(backend)
        if not (problem := _problem(wall, folder)):
            return wall
        problems.append(f"{backend}: {problem}")
    raise RalphError(f"Ralph cannot build its wall here ({'; '.join(problems)}).\n{_fix()}\n{_ALTERNATIVES}")


def with_room_to_nest(wall: Wall) -> Wall:
    """If an agent's own sandbox can start inside it. It cannot on macOS, or under Ubuntu's profile for bubblewrap."""
    roomy = wall.model_copy(update={"nests": True})
    return roomy if wall.backend == Backend.BUBBLEWRAP and not _run(roomy.around(_NESTED), Path("/")) else wall


def _problem(wall: Wall, folder: Path) -> str | None:
    if wall.backend == Backend.BUBBLEWRAP and not bubblewrap.program():
        return "not installed"
    with tempfile.TemporaryDirectory(prefix="proof-", dir=folder) as scratch:
        root = Path(scratch)
        rules = {root / "closed": Access.READ, root / "hidden": Access.HIDE, root / "open": Access.WRITE}
        for place in rules:
            place.mkdir()
        (root / "hidden/key").write_text("key")
        complaint = _run(wall.with_rules({root: Access.READ, **rules}).around(["/bin/sh", "-c", _TRIAL]), root)
        if (root / "closed/written").exists():
            return "it let a write through"
        if not (root / "open/written").exists():
            return complaint or "it ran nothing"
        return "it showed a hidden file" if (root / "open/written").read_text().strip() else None


def _run(argv: list[str], folder: Path) -> str | None:
    """What went wrong, if anything did."""
    try:
        done = subprocess.run(
            argv, cwd=folder, env=clean_environment(), stdin=subprocess.DEVNULL, capture_output=True, timeout=_SECONDS
        )
    except OSError as error:
        return str(error)
    except subprocess.TimeoutExpired:
        return "it does not answer"
    return one_line(os.fsdecode(done.stderr), 120) or f"exit {done.returncode}" if done.returncode else None


def _fix() -> str:
    if sys.platform == "darwin":
        return "Start Ralph from a terminal that is not in a sandbox itself."
    if not bubblewrap.program():
        return "Install bubblewrap: `sudo apt install bubblewrap`."
    if _APPARMOR.exists():
        return (
            "Let bubblewrap have user namespaces: `sudo apt install apparmor-profiles && sudo install -m644 "
            "/usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d "
            "&& sudo systemctl reload apparmor`."
        )
    return "Allow user namespaces (`sudo sysctl user.max_user_namespaces=10000`), or use Linux 6.2 or later."
