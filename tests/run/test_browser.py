"""Stories that ask for a browser, their screenshots, and what is said where there is none."""

import base64
import select
import socket

import pytest

from ralph.prd.browser import browser_criteria
from ralph.prd.story import normalise
from tests.support.world import BROKEN, WORK, act, block, package, story

CRITERION = "Verify in browser using dev-browser skill"
UI = story("UI", acceptanceCriteria=["The star shows", CRITERION])
PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
# It has an API on $PORT, and only says where its pages are.
OWN_PORT = """const server = require("http").createServer((_, answer) => {
  answer.setHeader("content-type", "text/html").end("<h1>Star</h1>");
});
require("http").createServer((_, answer) => answer.end("API")).listen(process.env.PORT, "127.0.0.1");
console.log(`Proxying to http://localhost:${process.env.BACK_END}`);
const announce = () => console.log(`Local: http://localhost:${server.address().port}/`);
setTimeout(() => server.listen(0, "127.0.0.1", announce), 300);"""


def shoot(name):
    return f'echo {PNG} | base64 -d > "$RALPH_ARTIFACTS/{name}"'


@pytest.mark.parametrize(
    ("fields", "asks"),
    [
        ({"acceptance": CRITERION}, True),
        ({"acceptance": "Check the new menu in the browser"}, True),
        ({"category": "UI"}, True),
        ({"notes": "Use the dev-browser skill"}, True),
        ({"acceptance": "No need to verify in browser"}, False),
        ({"acceptance": "The title shows in the browser tab"}, False),
        ({"acceptance": "Tests pass for the history browser", "category": "functional"}, False),
    ],
)
def test_what_asks_for_a_browser(fields, asks):
    assert bool(browser_criteria(normalise({"title": "A", **fields}))) == asks


@pytest.mark.usefixtures("backend")
def test_a_story_gets_the_browser_and_the_dev_server_and_the_others_do_not(world):
    look = "playwright-cli open http://localhost:$RALPH_PORT_APP; playwright-cli eval document.body.innerText > seen"
    acts = {"UI": [act(f'{look}; playwright-cli screenshot --filename="$RALPH_ARTIFACTS/star.png"')]}
    files = {"web/package.json": package({"dev": "node serve.js"}), "web/serve.js": OWN_PORT, "web/index.html": ""}
    with socket.create_server(("127.0.0.1", 0)) as users_own:
        world.env["BACK_END"] = str(users_own.getsockname()[1])
        world.with_browser().project("A", UI, files=files, acts=acts).start()
        assert select.select([users_own], [], [], 0)[0] == [], "something has connected to it"

    plain, ui = world.calls()
    assert "Star" in world.show("seen") and world.git("diff", "--name-only", "ralph/p^!") == "seen"
    assert "playwright-cli open" in ui.prompt and f"localhost:{ui.env['RALPH_PORT_APP']}" in ui.prompt
    assert "browser" not in plain.prompt and "RALPH_PORT_APP" not in plain.env
    assert "star.png" in world.ralph("report", "p") and world.stories()["UI"].reason is None
    assert not world.survivors()


def test_without_a_browser_all_say_so_and_the_story_lands_as_unverified(world):
    world.env["CHROME_PATH"] = "no-such-chrome"
    world.project(UI, story("Next", "UI"), checks=[shoot("of-a-check.png")])
    for command in (["lint", "p"], ["doctor"], ["start", "p", "--dry-run"], ["start", "p"]):
        assert "There is no browser for UI" in world.ralph(*command).partition("▶")[0]

    assert "do not answer BLOCKED for want of it" in world.calls("UI")[0].prompt
    assert world.landed() == ["UI", "Next"]
    assert world.stories()["UI"].reason == f"unverified: {CRITERION}" and world.stories()["UI"].checked
    assert f"Unverified: {CRITERION}" in world.ralph("report", "p")


def test_a_browser_that_cannot_start_is_found_out_before_any_call(world):
    world.with_browser().env["CHROME_PATH"] = "false"
    assert "does not start" in world.project(UI).start().partition("▶")[0]
    assert "playwright-cli" not in world.calls()[0].prompt


def test_a_dev_server_that_cannot_start_says_why(world):
    files = {"package.json": package({"dev": "echo Error: DATABASE_URL is not set; exit 1"}), "index.html": ""}
    world.with_browser().project(UI, files=files)
    assert "DATABASE_URL is not set" in world.ralph("doctor") and "DATABASE_URL is not set" in world.start()
    assert "DATABASE_URL is not set" in world.calls()[0].prompt


@pytest.mark.parametrize(("name", "is_added"), [("db", True), ("web", False)])
def test_a_database_does_not_take_the_dev_servers_place(world, name, is_added):
    files = {"package.json": package({"dev": "vite"}), "ralph.toml": f'[services.{name}]\nrun = "./serve"'}
    assert ("on `npm run dev" in world.with_browser().project(UI, files=files).start("--dry-run")) == is_added


def test_a_tool_that_cannot_be_fetched_is_found_out_too(world):
    world.with_node().env["CHROME_PATH"] = "true"
    assert "npm cannot fetch Playwright" in world.project(UI).start().partition("▶")[0]


@pytest.mark.parametrize(("said", "reason"), [("The mail arrives", "unverified: The mail arrives"), ("None.", None)])
def test_what_the_agent_could_not_confirm_is_kept(world, said, reason):
    world.project(acts={"A": [act(say=block(unverified=said))]}).start()
    assert world.stories()["A"].reason == reason


def test_the_report_has_the_pictures_of_the_last_attempt_that_took_any(world):
    acts = {"A": [act(f"{BROKEN}; {shoot('old.png')}"), act(f"{WORK}; {shoot('<b> new.png')}")]}
    world.project(acts=acts, checks=["sh check.sh", f"test -d work || exit 0; {shoot('checked.png')}"]).start()

    page = world.ralph("report", "p", "--html")
    assert page.count(f"data:image/png;base64,{PNG}") == 2 and "<b> new" not in page and "old.png" not in page
    assert "-b-new.png, checked.png" in world.ralph("report", "p", "--markdown")


@pytest.mark.parametrize(
    "trick",
    [
        'ln -s ~/private/a.png "$RALPH_ARTIFACTS/a.png"',
        'ln -s ~/private "$RALPH_ARTIFACTS/folder"',
        'rmdir "$RALPH_ARTIFACTS"; ln -s ~/private "$RALPH_ARTIFACTS"',
        'mkfifo "$RALPH_ARTIFACTS/a.png"',
        'head -c 6000000 /dev/zero > "$RALPH_ARTIFACTS/a.png"',
    ],
)
def test_only_plain_files_of_a_fair_size_are_kept(world, trick):
    private = world.write(world.home / "private/a.png", base64.b64decode(PNG))
    world.project(acts={"A": [act(f"{WORK}; {trick}")]}).start()
    assert "data:image" not in world.ralph("report", "p", "--html") and private.exists()
