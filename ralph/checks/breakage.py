"""Showing that checks can fail, by breaking source files in a clean room."""

from collections.abc import Iterator, Sequence

from ralph.checks.clean_room import CleanRoom, RoomSpec
from ralph.ecosystems.base import Check
from ralph.model import Model
from ralph.process.worker import Worker

# A syntax error in any language, also in those that are text until a tag opens.
_BROKEN = b'<?php )]} <% ) %> <script> )]} " broken by ralph init\n'


class Target(Model):
    sources: list[str]
    """The first is broken alone. If no check notices, all are."""
    checks: list[Check]


class Caught(Model):
    command: str
    broken: list[str]


def break_each(
    spec: RoomSpec, builds: Sequence[Check], targets: Sequence[Target], worker: Worker
) -> Iterator[Caught | None]:
    """One answer for each target. `builds` run first, since a check may need another package's."""
    with CleanRoom(spec, worker, worker.check_folder) as room:
        room.prepare()
        for build in builds:
            room.run(build)
        for target in targets:
            first = _catch(room, target.sources[:1], target.checks)
            yield first or (_catch(room, target.sources, target.checks) if target.sources[1:] else None)


def _catch(room: CleanRoom, sources: list[str], checks: Sequence[Check]) -> Caught | None:
    files = (room.worktree.path / path for path in sources if room.worktree.contains(path))
    contents = {file: file.read_bytes() for file in files if file.is_file() and not file.is_symlink()}
    if not contents:
        return None
    for file in contents:
        file.write_bytes(_BROKEN)
    failed = next((check for check in checks if not room.run(check).passed), None)
    for file, content in contents.items():
        file.write_bytes(content)
    # It must pass again, or something else made it fail. That also mends what a build has written meanwhile.
    if failed and room.run(failed).passed:
        return Caught(command=failed.command, broken=sources)
    return None
