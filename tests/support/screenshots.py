"""Screenshots of the real dashboard: `screenshots.py FOLDER` makes the README's, and with `all` every scene."""

import asyncio
import os
import re
import sys
import tempfile
from pathlib import Path

from ralph.store.project import find
from ralph.store.view import View
from ralph.ui.dashboard.app import Dashboard
from tests.support.scenes import stage
from tests.support.world import World

SCENES = ("running", "waiting", "blocked", "halted", "complete")
SIZES = ((40, 20), (80, 24), (200, 50))


async def shoot(world, name, size, path, *keys):
    os.environ.update(world.env)
    os.chdir(world.repo)
    app = Dashboard(name and View(find(name)))
    async with app.run_test(size=size) as pilot:
        await pilot.press(*keys)
        await pilot.pause(0.5)
        picture = app.export_screenshot(title=f"ralph monitor {name or ''}")
    path.write_text(re.sub(r"(?s)@font-face.*?\}\s*", "", picture))  # it should load nothing from elsewhere


def main(folder, everything):
    for scene in SCENES if everything else SCENES[:1]:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            world = World(Path(scratch))
            if everything and scene == "running":
                stage(world, "complete", "billing"), stage(world, "halted", "importer")
            stage(world, scene)
            if not everything:
                asyncio.run(shoot(world, "signals", (146, 22), folder / "dashboard.svg"))
            for size in SIZES * everything:
                asyncio.run(shoot(world, "signals", size, folder / f"{scene}-{size[0]}.svg"))
                if scene == "running":
                    asyncio.run(shoot(world, None, size, folder / f"projects-{size[0]}.svg"))
                    asyncio.run(shoot(world, "signals", size, folder / f"story-{size[0]}.svg", "up", "enter"))
            world.close()


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), sys.argv[2:] == ["all"])
