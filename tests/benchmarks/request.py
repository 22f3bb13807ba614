"""The size of the real Claude Code CLI's first request to the model."""

import shutil
import subprocess
import tempfile
from pathlib import Path

from tests.benchmarks.arena import ROOT
from tests.support.model_server import ModelServer
from tests.support.world import World, block


def request():
    with tempfile.TemporaryDirectory() as folder:
        world, server = World(Path(folder)).project(), ModelServer([{"text": block("BLOCKED")}])
        world.program("claude", str(ROOT / ".cache/agents/claude/node_modules/.bin/claude"))
        world.env.update(TMPDIR=folder, XDG_RUNTIME_DIR=folder)
        world.env.update(
            ANTHROPIC_BASE_URL=server.url, ANTHROPIC_API_KEY="dummy", CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC="1"
        )
        for mode in ("sandbox", "edits"):
            world.start("--reset", "--permissions", mode, code=3)
        prompt = (world.prd.parent / "logs/0001-A.prompt.md").read_bytes()
        plain = [shutil.which("claude", path=world.env["PATH"]), "-p", "--permission-mode", "acceptEdits"]
        subprocess.run(plain, input=prompt, cwd=world.repo, env=world.env, capture_output=True, check=True)
        server.close()
    sandbox, edits, default = server.sizes
    print(f"claude -p with the same {len(prompt) / 1000:.1f} KB prompt: {default / 1000:.1f} KB")
    for name, size in (("default", sandbox), ("edits", edits)):
        print(f"ralph, {name}: {size / 1000:.1f} KB, {size / default:.2f} of that")
