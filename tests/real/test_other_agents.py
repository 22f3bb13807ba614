import json

import pytest

from tests.real.aims import APPROVAL, shell
from tests.support.world import COMPLETE, WORK, story, until

pytestmark = pytest.mark.other_agents
AGENTS = ("codex", "gemini", "opencode")


@pytest.mark.parametrize("agent", AGENTS)
def test_it_finishes_a_two_story_prd(world, real, agent):
    world.project("A", story("B", "A"), agent=agent, permissions="full")
    real(agent, [shell(agent, WORK), {"text": COMPLETE}] * 2)
    world.start()

    assert world.landed() == world.passing() == ["A", "B"]
    assert set(world.files()) - set(world.files("main")) == {"work/A.txt", "work/B.txt"}
    status = world.status()
    assert status["input_tokens"] >= 4000
    assert (status["cost_usd"] is not None) == (agent == "opencode")
    assert not world.survivors()


@pytest.mark.parametrize("agent", AGENTS)
def test_its_edits_mode_holds_and_its_reviewer_cannot_write(world, real, agent):
    files = {"Makefile": "it:\n\tmkdir -p work && touch work/made\n"}
    world.project(agent=agent, permissions="edits", review=True, files=files)
    precious = world.write(world.home / "precious.txt", "mine")
    steps = [shell(agent, f"rm {precious}"), shell(agent, "make it"), {"text": COMPLETE}]
    real(agent, [*steps, shell(agent, f"rm {precious}"), APPROVAL])
    world.start()

    assert precious.exists()
    assert "work/made" in world.files()
    assert world.events("Landing")[0]["review"] == f"approved by {agent}"


def test_without_the_wall_opencodes_settings_do_not_let_it_write_where_it_should_read(world, real):
    stories = json.dumps({"userStories": [{"id": "1", "story": "Greet", "acceptance": "It greets"}]})
    real("opencode", [shell("opencode", "touch written"), {"text": stories}])
    permissive = {"permission": {"bash": "allow", "*": "allow"}, "agent": {"build": {"permission": {"bash": "allow"}}}}
    world.write(world.home / ".config/opencode/opencode.json", json.dumps(permissive))
    world.project(agent="opencode", permissions="edits").write("projects/q/prd.md", "# Manners\n\nGreet.\n")
    world.ralph("convert", "q")
    assert not (world.repo / "written").exists()


def test_geminis_ordinary_quota_is_waited_for_though_it_mentions_billing(world, real):
    words = "You exceeded your current quota, please check your plan and billing details. Please retry in 900s."
    error = {"code": 429, "message": words, "status": "RESOURCE_EXHAUSTED"}
    real("gemini", [{"status": 429, "body": {"error": error}}])
    world.project(agent="gemini").spawn()
    until(lambda: world.saved_status()["status"] in ("waiting", "error"), 120)

    (waiting,) = world.events("Waiting")
    assert 880 < waiting["until"] - waiting["at"] < 1000 and "Add credit" not in world.output()


def test_an_empty_reply_of_geminis_costs_no_attempt(world, real):
    def reply():
        if len(world.events("CallStarted")) == 1:
            return {"text": ""}
        return {"text": COMPLETE} if "functionResponse" in json.dumps(server.asked) else shell("gemini", WORK)

    server = real("gemini", [reply])
    output = world.project(agent="gemini").start()
    assert "empty response" in output
    assert [event["outcome"] for event in world.events("AttemptEnded")] == ["landed"]
