"""The dashboard as a user meets it: keys go in, and the screen's text comes out."""

import asyncio
import functools
import html
import json
import re
import time

import pytest

from ralph.store.project import find
from ralph.store.view import View
from ralph.ui.dashboard.app import Dashboard
from tests.support.world import BLOCKED, BRANCH, HELD, RED, act, block, limit, story, until

HOSTILE = "[/bold] [@click=app.quit]x[/] \x1b[2J"


def piloted(test):
    @functools.wraps(test)
    def run(*args, **kwargs):
        asyncio.run(test(*args, **kwargs))

    return run


def open_dashboard(name="p", size=(80, 24)):
    return Dashboard(name and View(find(name))).run_test(size=size, notifications=True)


def screen(pilot):
    pieces = re.findall(r'clip-path="url\(#[\w-]+-line-\d+\)">(.*?)</text>', pilot.app.export_screenshot(), re.DOTALL)
    return html.unescape("".join(pieces)).replace("\xa0", " ")


async def sees(pilot, *texts):
    await waits_for(pilot, lambda: all(text in screen(pilot) for text in texts))


async def waits_for(pilot, condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline, screen(pilot)
        await pilot.pause(0.1)


@pytest.mark.parametrize("size", [(40, 20), (80, 24), (200, 50)])
@piloted
async def test_hostile_text_stays_literal_on_every_screen_at_every_size(inside, size):
    name = "[/a]"
    question = act(f"echo '{HOSTILE}' > file", block("BLOCKED", recommendation=HOSTILE))
    inside.project(story(name, title=HOSTILE, acceptanceCriteria=[HOSTILE]), acts={name: [question]}).start(code=3)
    async with open_dashboard(None, size) as pilot:
        await sees(pilot, "1 needs you", "[/a]")
        await pilot.press("enter")
        await sees(pilot, "NEEDS YOU", "! blocked", "[/a] is blocked: [/bold]", "0/1 done", "? Help")
        await pilot.press("enter")
        await sees(pilot, "• [/bold] [@click=app.quit]x[/]")
        await pilot.press("end")
        await sees(pilot, "+[/bold]")
        inside.write(inside.prd, inside.prd.read_text() + "{")
        await pilot.pause(0.5)
        await pilot.press("l")
        await sees(pilot, "0001-")
        await pilot.press("escape", "x")
        await sees(pilot, "[/a] is skipped")
        await pilot.press("question_mark")
        await sees(pilot, "Quit; the run goes on")


@piloted
async def test_it_follows_a_run_from_before_its_start_to_its_crash(inside):
    inside.project("A", "B", acts={"B": [HELD]})
    async with open_dashboard() as pilot:
        await sees(pilot, "CREATED", "ralph start p")
        run = inside.spawn()
        await sees(pilot, "RUNNING", "1/2 done", "$0.25", "calls 2/100", "0 B agent", "Bash: echo half")
        run.kill()
        await sees(pilot, "CRASHED", "process is gone")


@piloted
async def test_a_wait_counts_down(inside):
    inside.project(acts={"A": [limit(time.time() + 900)]}).spawn()
    async with open_dashboard() as pilot:
        await sees(pilot, "WAITING", "to go", "5-hour limit")
        first = re.search(r"\S+ to go", screen(pilot))[0]
        await waits_for(pilot, lambda: first not in screen(pilot))


@piloted
async def test_keys_steer_a_live_run_and_quitting_leaves_it_alone(inside):
    run = inside.project("A", "B", "C", acts={"A": [BLOCKED, act()], "B": [HELD]}).spawn_until_busy()
    async with open_dashboard() as pilot:
        await sees(pilot, "Provide the deploy key")
        await pilot.press("h", *"qrs", "enter", "p", "p", "end", "x", "r", "S", "n", "q")
    kinds = ("Hint", "Pause", "Resume", "Skip", "Retry", "Stop")
    assert [len(inside.events(kind)) for kind in kinds] == [1, 1, 1, 1, 1, 0]
    assert run.poll() is None
    inside.let_go()
    assert run.wait() == 0
    assert "- qrs" in inside.calls("A")[1].prompt


@piloted
async def test_reset_and_stop_now(inside):
    run = inside.project(acts={"A": [HELD]}).spawn_until_busy()
    async with open_dashboard() as pilot:
        await pilot.press("R", "y")
        until(lambda: len(inside.calls()) == 2)
        await pilot.press("S", "y")
        await sees(pilot, "STOPPED")
    assert run.wait() == 3


@piloted
async def test_accept_lands_on_a_stopped_run_and_a_story_shows_its_check_output(inside):
    inside.project("A", "B", acts={"A": [BLOCKED], "B": [RED]}).start(code=3)
    async with open_dashboard(size=(80, 40)) as pilot:
        await pilot.press("a", "y")
        await sees(pilot, "1/2 done")
        await pilot.press("enter")
        await sees(pilot, "B works", "work/B.txt:BROKEN", "+BROKEN", "refs/ralph/p/B")
    until(lambda: inside.status()["pid"] is None)


@piloted
async def test_filtering_and_moving_through_many_stories(inside):
    inside.write(inside.prd, json.dumps([story(f"S-{number}") for number in range(3000)]))
    async with open_dashboard() as pilot:
        await pilot.press("end")
        await sees(pilot, "Build S-2999")
        await pilot.press("slash", *"s-123", "enter")
        await sees(pilot, "Stories 11 of 3000", "Build S-1230")
        await pilot.press("slash", *"none", "enter", "enter", "x", "escape")
        await sees(pilot, "Build S-0")
    assert not inside.events("Skip")


@piloted
async def test_a_story_names_the_command_that_leaves_it_unchecked(landed_while_a_command_fails):
    async with open_dashboard() as pilot:
        await sees(pilot, "1/1 done, 1 unchecked")
        await pilot.press("enter")
        await sees(pilot, "? unchecked", "make lint (through no fault of the story)")


@piloted
async def test_the_cursor_follows_the_work_until_the_user_moves_it(inside):
    inside.project("A", "B", "C", "D")
    async with open_dashboard(size=(200, 50)) as pilot:
        await sees(pilot, "• A works")
        inside.ralph("skip", "p", "A")
        await sees(pilot, "– skipped   A", "• B works")
        await pilot.press("G")
        inside.ralph("skip", "p", "B")
        await sees(pilot, "– skipped   B", "• D works")


@piloted
async def test_the_cursor_keeps_its_story_in_view_when_the_terminal_is_resized(inside):
    inside.project(*(f"S-{number}" for number in range(100)))
    async with open_dashboard(size=(200, 50)) as pilot:
        await sees(pilot, "TRIES")
        await pilot.press("end", "k")
        await pilot.resize_terminal(40, 20)
        await sees(pilot, "Build S-98")
        assert "TRIES" not in screen(pilot)
        await pilot.press("x")
        await sees(pilot, "S-98 is skipped")


@pytest.fixture
def proven_and_blocked(inside):
    change = "touch feature; mkdir tests; echo 'test -f feature' > tests/feature.sh"
    acts = {"A": [act(change, block(summary="Made the feature", unverified="on a phone"))], "B": [BLOCKED]}
    inside.project("A", "B", checks=["find . -path './tests/*' | xargs -rn1 sh"], acts=acts).start(code=3)


@piloted
async def test_a_story_shows_its_evidence_and_a_question_stands_once(proven_and_blocked):
    async with open_dashboard(size=(100, 50)) as pilot:
        await sees(pilot, "1/2 done, 1 proven", "✓ proven")
        await pilot.press("G", "enter")
        await sees(pilot, "! blocked", "asked a question", "Diff of")
        assert screen(pilot).count("Provide the deploy key") == 1
        await pilot.press("escape", "g", "enter")
        await sees(pilot, "on a phone", "Made the feature", "Proven by", "with tests/feature.sh")


def is_stopped(world):
    return world.status()["pid"] is None


@piloted
async def test_it_starts_a_stopped_run_which_then_waits_for_its_answer(inside):
    inside.project(acts={"A": [BLOCKED, act()]})
    async with open_dashboard() as pilot:
        await pilot.press("b")
        await sees(pilot, "WAITING", "Provide the deploy key")
        await pilot.press("b")
        await sees(pilot, "running already")
        await pilot.press("h", *"key", "enter")
        await sees(pilot, "COMPLETE")
    until(lambda: is_stopped(inside))


@piloted
async def test_a_start_that_is_refused_says_why(inside):
    inside.project(agent="codex")
    async with open_dashboard() as pilot:
        await pilot.press("b")
        await sees(pilot, "`codex` is not on PATH")


@piloted
async def test_the_second_day_has_its_keys(inside):
    inside.project("A", "B").start()
    inside.sh("touch new; git add new; git commit -qm New")
    async with open_dashboard(size=(120, 40)) as pilot:
        await pilot.press("m", "y")
        await waits_for(pilot, lambda: "new" in inside.files() and is_stopped(inside))
        await sees(pilot, "COMPLETE")
        await pilot.press("G", "u", "y")
        await waits_for(pilot, lambda: "work/B.txt" not in inside.files() and is_stopped(inside))
        await sees(pilot, "1/2 done")
        await pilot.press("g", "v", *"Yellow", "enter", "n", *"More", "enter")
        await sees(pilot, "0/3 done", "More")
    assert [each["text"] for each in inside.events("Revise")] == ["Yellow"]
    assert len(inside.calls()) == 2


@piloted
async def test_it_notices_a_story_that_leaves_the_branch(inside):
    inside.project().start()
    async with open_dashboard() as pilot:
        await sees(pilot, "1/1 done")
        inside.git("branch", "-f", BRANCH, "main")
        await sees(pilot, "0/1 done", "✗ missing", "NEEDS YOU")
        await pilot.press("a", "y")
        await sees(pilot, "1/1 done")


@piloted
async def test_from_any_folder_it_lists_what_needs_its_owner(inside, monkeypatch):
    inside.project(acts={"A": [BLOCKED]}).start(code=3)
    monkeypatch.chdir(inside.home)
    async with open_dashboard(None, (160, 30)) as pilot:
        await sees(pilot, "my repo", "1 needs you")
        await pilot.press("enter")
        await sees(pilot, "Provide the deploy key")
