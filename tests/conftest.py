import contextlib
import ctypes
import functools
import os
import subprocess
import sys
import tempfile

import pytest
from hypothesis import settings

from ralph.logs import Log
from ralph.process.shell import Shell
from ralph.process.worker import Worker
from tests.support.world import World

settings.register_profile("seeded", derandomize=True, max_examples=80, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture
def world(tmp_path):
    world = World(tmp_path)
    yield world
    world.close()


@pytest.fixture(params=["sandbox-exec"] if sys.platform == "darwin" else ["bubblewrap", "Landlock"])
def backend(request, world):
    """Has the world's wall built with each in turn."""
    if request.param == "Landlock":
        world.without("bwrap")
    if not holds(request.param):
        pytest.skip(f"{request.param} does not work on this machine")
    return request.param


@functools.cache
def holds(backend):
    """Asked of the system itself, so that a fault of Ralph's cannot skip its own tests."""
    if backend == "Landlock":
        return ctypes.CDLL(None).syscall(444, None, 0, 1) >= 3
    trial = "bwrap --ro-bind / / --proc /proc --unshare-pid true"
    return backend != "bubblewrap" or subprocess.run(trial, shell=True, capture_output=True).returncode == 0


@pytest.fixture
def inside(world, monkeypatch):
    """The world, for code that runs in the test's own process."""
    for name in list(os.environ):
        if not name.startswith("PYTEST"):
            monkeypatch.delenv(name)
    for name, value in world.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(world.repo)
    return world


@pytest.fixture
def worker(inside):
    with contextlib.closing(Shell(str(inside.folder))) as shell, Log(inside.folder, "log", 1, print) as log:
        yield Worker(0, inside.folder / "the worktrees/agent", shell, log)


@pytest.fixture
def tmux(world):
    """Runs tmux commands on a private server, which is also the one that `ralph` finds."""
    with tempfile.TemporaryDirectory(prefix="tmux") as sockets:  # a socket's path must be short
        world.env["TMUX_TMPDIR"] = sockets

        def run(*args, env=None):
            command = ["tmux", "-u", *args]
            return subprocess.run(command, env=world.env | (env or {}), capture_output=True, text=True).stdout

        yield run
        run("kill-server")
