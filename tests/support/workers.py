"""For tests that call `build` or `check` in their own process."""

from ralph.checks.clean_room import RoomSpec
from ralph.git.command import Git
from ralph.git.repository import Repository
from ralph.run.walls import build_wall
from ralph.store.settings import Settings


def room(world, **fields):
    return RoomSpec(
        repository=world.repo,
        common_dir=world.repo / ".git",
        wall=build_wall(Repository(Git(world.repo)), Settings(writable=[str(world.notes)])),
        commit=world.git("rev-parse", "HEAD"),
        **fields,
    )
