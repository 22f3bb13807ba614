"""Finding out, without an agent call, whether Claude's sandbox will work here.

The probe builds the same walls with the same system tool: writes only in the worktree and the package
caches, and no way to this machine's own ports.
"""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from ralph.model import Model
from ralph.text import one_line

_CACHES = (
    *(".cache", ".npm", ".yarn/berry/cache", ".bun/install/cache", ".local/share/pnpm/store"),
    *(".cargo/registry", ".cargo/git", "go/pkg/mod", ".composer/cache", ".m2/repository", ".gradle/caches"),
    *("Library/Caches", "Library/pnpm/store"),
)


class Walls(Model):
    problem: str | None = None
    """Why there can be no sandbox, with the fix."""
    masked_proc: bool = False

    def around(self, writable: Sequence[Path]) -> list[str]:
        """The words to put before a command."""
        if sys.platform == "darwin":
            paths = " ".join(f"(subpath {json.dumps(str(path))})" for path in (*writable, "/dev"))
            profile = f"(version 1)(allow default)(deny file-write*)(allow file-write* {paths})"
            return ["sandbox-exec", "-p", profile]
        binds = [word for path in writable for word in ("--bind", str(path), str(path))]
        proc = ["--bind", "/proc", "/proc"] if self.masked_proc else ["--proc", "/proc"]
        isolation = ["--die-with-parent", "--unshare-net", "--unshare-pid"]
        return ["bwrap", *isolation, "--ro-bind", "/", "/", "--dev", "/dev", *proc, *binds, "--"]


def probe() -> Walls:
    if sys.platform != "darwin" and not all(map(shutil.which, ("bwrap", "socat"))):
        return Walls(problem="it needs bubblewrap and socat (`sudo apt install bubblewrap socat`)")
    for walls in (Walls(), Walls(masked_proc=True)):  # containers hide parts of /proc
        done = subprocess.run([*walls.around([]), "true"], stdin=subprocess.DEVNULL, capture_output=True)
        if done.returncode == 0:
            return walls
    return Walls(
        problem=f"it cannot start ({one_line(os.fsdecode(done.stderr), 120)}); allow unprivileged user namespaces"
    )


def package_caches() -> list[Path]:
    """Only a folder that exists can be opened for writing, so the two that most tools want are made."""
    home = Path.home()
    for name in _CACHES[:2]:
        if os.access(home, os.W_OK):
            (home / name).mkdir(exist_ok=True)
    paths = [*(home / name for name in _CACHES), Path(os.environ.get("XDG_CACHE_HOME") or home / ".cache")]
    return [path for path in dict.fromkeys(path.resolve() for path in paths) if path.is_dir()]
