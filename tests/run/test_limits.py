"""The limiter, the breaker, quota and cost, in whole runs."""

import json
import time

import pytest

from tests.support.world import CRASH, HELD, OUTAGE, RED, act, limit, story, until


def waiting(world):
    return until(lambda: world.saved_status()["status"] == "waiting" and world.saved_status())


def test_the_hourly_limit_holds_across_restarts_and_workers(world):
    world.project("A", "B", "C", "D").start("--once", code=3)
    run = world.spawn("start", "p", "--calls", "2", "--jobs", "3")
    status = waiting(world)

    assert (status["calls_this_hour"], status["max_calls_per_hour"], len(world.calls())) == (2, 2, 2)
    assert "Waiting until" in world.output() and "2 calls an hour" in world.ralph("status", "p")
    world.ralph("stop", "p")
    assert run.wait() == 3


def test_the_breaker_opens_survives_a_restart_and_closes_on_reset(world):
    world.project("A", "B", acts={"*": [CRASH]}).start(code=4)
    assert len(world.calls()) == 3 and world.saved_status()["circuit"]["state"] == "OPEN"

    output = world.start(code=4)
    for expected in ("without progress", "TypeError: boom", "projects/p/logs/0003-A.log", "ralph start p --reset"):
        assert expected in output
    assert len(world.calls()) == 3

    world.script()
    world.ralph("new", "other")
    world.ralph("start", "--reset")
    assert world.landed() == ["A", "B"]


def test_three_stories_parked_in_a_row_open_the_breaker(world):
    output = world.project("A", "B", "C", "D", acts={"*": [RED]}).start(code=4)
    assert "3 stories in a row" in output and not world.calls("D")


def test_passing_faults_are_retried_at_no_cost(world):
    world.project(acts={"A": [OUTAGE, OUTAGE, OUTAGE, act()]}).start()
    assert world.stories()["A"].attempts == 1 and not world.events("CircuitChanged")


def test_a_long_outage_cools_down_probes_once_and_goes_on(world):
    world.project(cooldown_seconds=0.2, acts={"A": [*[OUTAGE] * 5, act()]}).start()

    assert [e["state"] for e in world.events("CircuitChanged")] == ["OPEN", "HALF_OPEN", "OPEN", "HALF_OPEN", "CLOSED"]
    assert len(world.calls()) == 6 and world.stories()["A"].attempts == 1


@pytest.mark.parametrize(
    ("text", "error", "fix"),
    [
        ("Not logged in", "authentication_failed", "/login"),
        ("Credit balance is too low", "billing_error", "Add credit"),
    ],
)
def test_an_agent_that_cannot_run_stops_at_the_first_call(world, text, error, fix):
    world.project("A", "B", acts={"*": [act("", text, error=error, exit=1)]})
    assert fix in world.start(code=5)
    assert len(world.calls()) == 1 and world.stories()["A"].attempts == 0


def test_a_missing_agent_is_named_with_its_install_command(world):
    assert "npm install -g @openai/codex" in world.project().start("--agent", "codex", code=5)


def test_a_limit_is_waited_out_until_its_reset(world):
    resets_at = time.time() + 3
    world.project(acts={"A": [limit(resets_at), act()]}).start()
    assert world.calls()[1].at >= resets_at and world.stories()["A"].attempts == 1


def test_a_limit_holds_for_every_project_of_the_user(world):
    other = {"projects/q/prd.json": json.dumps([story("Q")])}
    world.project(files=other, acts={"A": [limit(time.time() + 3600)]}).spawn()
    waiting(world)
    assert "the wait would pass max_time" in world.ralph("start", "q", "--max-time", "5", code=3)
    assert len(world.calls()) == 1


def test_max_usage_leaves_the_person_some_quota(world):
    info = {"status": "allowed_warning", "utilization": 0.85, "resetsAt": time.time() + 3600}
    world.project(
        "A", "B", max_usage=0.8, acts={"A": [act(events=[{"type": "rate_limit_event", "rate_limit_info": info}])]}
    )
    world.spawn()
    assert "85% of the quota" in waiting(world)["reason"]
    assert world.passing() == ["A"] and not world.calls("B")


def budget(call):
    return float(call.argv[call.argv.index("--max-budget-usd") + 1])


def test_max_cost_ends_the_run_and_bounds_each_call(world):
    assert "max_cost of $0.40" in world.project("A", "B", "C").start("--max-cost", "0.4", code=3)
    assert [budget(call) for call in world.calls()] == [0.4, 0.15]


def test_calls_in_flight_share_what_is_left(world):
    world.project("A", "B", acts={"*": [HELD]}).spawn("start", "p", "--jobs", "2", "--max-cost", "3")
    until(lambda: len(world.calls()) == 2)
    assert sum(map(budget, world.calls())) == 3


def test_an_api_key_is_announced_and_caps_each_story_at_ten_dollars(world):
    world.project("A", "B", acts={"A": [{**RED, "result": {"total_cost_usd": 6}}]})
    assert "billed per token" in world.start(code=3, env={"ANTHROPIC_API_KEY": "dummy"})
    assert [budget(call) for call in world.calls("A")] == [10, 4]
    assert "max_story_cost" in world.stories()["A"].reason and world.landed() == ["B"]


def test_max_time_ends_the_call_in_flight_and_keeps_its_work(world):
    world.project(acts={"A": [HELD]}).start("--max-time", "0.08", code=3)
    assert "half.txt" in world.files("refs/ralph/p/A")


def test_unknown_cost_is_not_shown_as_zero(world):
    assert "cost unknown" in world.project(acts={"A": [act(cost=None)]}).start()
    assert world.status()["cost_usd"] is None and world.stories()["A"].cost_usd is None


def test_denials_that_stall_a_story_name_the_rule(world):
    denial = {"tool_name": "Bash", "tool_input": {"command": "cd db && docker compose up"}}
    world.project(max_attempts=1, acts={"A": [act("", "I may not.", permission_denials=[denial])]}).start(code=3)
    assert "`allow`: Bash(docker compose *)" in world.stories()["A"].reason
