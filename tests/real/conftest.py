"""The real agent CLIs, as `make` installed them from npm, each aimed at a scripted model on 127.0.0.1."""

import shutil
import tempfile
from pathlib import Path

import pytest

from tests.real.aims import aim
from tests.support.model_server import ModelServer
from tests.support.world import World, need

INSTALLED = Path(__file__).parents[2] / ".cache/agents"


@pytest.fixture
def world():
    """Not in the system's temporary folder, which the wall leaves open for writing."""
    with tempfile.TemporaryDirectory(prefix="ralph-test-", dir="/var/tmp") as folder:
        world = World(Path(folder))
        (scratch := world.folder / "tmp").mkdir()
        world.env.update(TMPDIR=str(scratch), XDG_RUNTIME_DIR=str(scratch))  # for the CLIs' own sockets and notes
        yield world
        world.close()


@pytest.fixture
def real(world):
    """`real(agent, steps)` puts that CLI in the stand-in's place, and returns its model."""
    servers = []

    def use(agent, steps):
        program = INSTALLED / agent / "node_modules/.bin" / agent
        need(program.exists() and shutil.which("node"), f"{agent}, which `make test-agents` installs with npm,")
        (world.folder / "bin" / agent).unlink(missing_ok=True)
        (world.folder / "bin" / agent).symlink_to(program)
        (world.folder / "bin/node").unlink(missing_ok=True)
        (world.folder / "bin/node").symlink_to(shutil.which("node"))
        servers.append(server := ModelServer(steps))
        aim(world, agent, server.url)
        return server

    yield use
    for server in servers:
        server.close()
