import time

import pytest

from tests.support.world import COMPLETE, RED, WORK, act, limit, story, until, verdict


def model(call):
    return call.argv[call.argv.index("--model") + 1]


def test_a_review_rejects_work_that_passes_the_checks_but_misses_a_criterion(world):
    acts = {"A": [act(), act("touch more")], "review": [verdict("REJECT", "A does not work"), verdict("APPROVE")]}
    world.project(acts=acts, review_model="judge").start("--review")

    review = world.calls("review")[0]
    assert "- A works" in review.prompt and "+done" in review.prompt
    assert review.argv[review.argv.index("--tools") + 1] == "Read,Glob,Grep" and model(review) == "judge"
    assert "A does not work" in world.calls("A")[1].prompt and "more" in world.files()
    assert (world.saved_status()["calls_this_hour"], world.saved_status()["cost_usd"]) == (4, 1)
    assert "approved by claude" in world.ralph("report", "p")


def test_red_work_is_not_reviewed_and_an_unreadable_verdict_is_no_approval(world):
    world.project(acts={"A": [RED, act()], "review": [act("", f"I APPROVE.\n{COMPLETE}")]})
    world.start("--review", "-n", "2", code=3)
    assert [call.role for call in world.calls()] == ["A", "A", "review", "review"] and world.landed() == []


def test_a_review_that_must_wait_does_not_cost_another_call_and_cannot_change_the_work(world):
    world.project(acts={"review": [{**verdict("APPROVE"), "sh": "echo BROKEN > work/A.txt"}]})
    world.start("--review", "--max-cost", "0.2", code=3)
    world.start("--review")
    assert [call.role for call in world.calls()] == ["A", "review"] and world.show("work/A.txt") == "done"


def test_a_story_at_its_cost_cap_is_parked_and_not_reviewed_for_ever(world):
    spent = act("", "Reached maximum budget", error="budget", subtype="error_max_budget_usd")
    world.project(max_story_cost=0.3, acts={"review": [spent]}).start("--review", code=3)
    assert len(world.calls()) == 2 and "max_story_cost" in world.stories()["A"].reason


def test_models_escalate_after_a_failed_attempt_and_a_storys_own_comes_first(world):
    world.project(
        "A", "B", story("C", model="own"), escalate=["cheap", "strong"], acts={"A": [RED, RED, act()]}
    ).start()
    assert [model(call) for call in world.calls()] == ["cheap", "strong", "strong", "cheap", "own"]


def test_the_fallback_works_while_the_first_agent_waits(world):
    command = f"grep -q 'Your story' && {WORK} && echo '<promise>COMPLETE</promise>'"
    acts = {"A": [limit(time.time() + 3600)]}
    world.project("A", "B", fallback="command", agent_command=command, permissions="full", acts=acts).start()

    assert [call["agent"] for call in world.events("CallStarted")] == ["claude", "command", "command"]
    assert world.landed() == ["A", "B"]


def test_a_logged_out_fallback_is_dropped_also_when_two_workers_find_that_out(world):
    both_started = 'touch "$NOTES/$RALPH_STORY_ID"; until [ -e "$NOTES/A" -a -e "$NOTES/B" ]; do sleep 0.03; done'
    command = f"{both_started}; echo 'Not logged in' >&2; exit 1"
    acts = {"*": [limit(time.time() + 3600)]}
    world.project("A", "B", fallback="command", agent_command=command, permissions="full", jobs=2, acts=acts).spawn()
    until(lambda: world.saved_status()["status"] in ("waiting", "error"))

    assert world.saved_status()["status"] == "waiting"
    assert world.output().count("Going on without the fallback") == 1


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        ({"agent": "command", "agent_command": "x", "permissions": "edits"}, 'Set permissions = "sandbox" or'),
        ({"review": True, "review_agent": "command", "agent_command": "x", "permissions": "edits"}, "read-only"),
        ({"agent": "codex", "max_cost": 5}, "reports no cost"),
        ({"agent": "cluade"}, "Did you mean 'claude'?"),
    ],
)
def test_what_an_agent_cannot_honour_is_refused(world, settings, advice):
    assert advice in world.project(**settings).start(code=2)
