"""The real Claude Code drives a real Chromium, inside the wall, on a Vite app that lies beside an API."""

import base64
import json
import re

import pytest

from tests.support.world import COMPLETE, package, story

API = """require("http").createServer((_, answer) => answer.end("stars")).listen(process.env.PORT);"""
PAGE = '<h1>Notes</h1><button>Star</button><script type="module" src="/main.js"></script>'
STAR = 'document.querySelector("button").onclick = (event) => (event.target.textContent = "Starred");'
FILES = {
    ".gitignore": "node_modules\ndist\n",
    "api/package.json": package({"dev": "node server.js", "test": "node --check server.js"}),
    "api/server.js": API,
    "web/package.json": package({"dev": "vite", "build": "vite build"}),
    "web/index.html": PAGE,
}


def bash(command):
    return {"tool": "Bash", "input": {"command": command}}


@pytest.mark.parametrize("permissions", ["sandbox", "edits"])
def test_a_ui_story_opens_its_page_clicks_and_leaves_a_screenshot_in_the_report(world, real, permissions):
    def heard(pattern):
        """As a model would: from the prompt and the tools' output."""
        return re.findall(pattern, json.dumps(model.asked["messages"]))[-1]

    steps = [
        {"tool": "Write", "input": {"file_path": "web/main.js", "content": STAR}},
        lambda: bash(f"playwright-cli open http://{heard('at (localhost:[0-9]+)')}/"),
        bash("playwright-cli snapshot"),
        lambda: bash(f"playwright-cli click {heard('button [^ ]*Star[^ ]* .ref=(e[0-9]+)')}"),
        bash("playwright-cli snapshot && playwright-cli screenshot"),
        {"text": COMPLETE},
    ]
    model = real("claude", steps)
    ui = story("UI", acceptanceCriteria=["The button stars the note", "Verify in browser using dev-browser skill"])
    world.with_browser("vite").project(ui, checks=None, files=FILES, permissions=permissions).start()

    assert heard("button [^ ]*(Star[a-z]*)") == "Starred"
    assert world.git("diff", "--name-only", "main", "ralph/p") == "web/main.js"
    assert world.events("Landing")[0]["checks"] == ["cd web && npm run build", "cd api && npm test"]
    assert world.stories()["UI"].checked and world.stories()["UI"].reason is None
    (picture,) = re.findall(r'data:image/png;base64,([^"]+)"', world.ralph("report", "p", "--html"))
    assert base64.b64decode(picture).startswith(b"\x89PNG")
    assert not world.survivors()
