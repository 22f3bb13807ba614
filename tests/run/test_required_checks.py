"""A check that has passed stays required, and nothing counts as checked or complete while one fails."""

import json

import pytest

from tests.support.world import BLOCKED, act, after, after_landing, mark, story

MAKEFILE = "lint:\n\t@test ! -e $$HOME/outage\ntest:\n\t@test -d .\n"


@pytest.fixture
def half_done(world):
    world.project("A", "B", checks=None, files={"Makefile": MAKEFILE}).start("--once", code=3)
    return world


def proposing(world, *commands, acts=None):
    prd = json.dumps({"proposedChecks": commands, "userStories": [story("A"), story("B")]})
    return world.project(checks=None, files={"projects/p/prd.json": prd}, acts=acts)


def test_a_linter_that_has_passed_stops_a_later_start_even_after_clean(half_done):
    half_done.ralph("clean")
    (half_done.home / "outage").touch()

    assert "`make lint` failed (exit 2). It has passed for this project before" in half_done.start(code=2)
    assert "It has passed" in half_done.start(code=2)
    assert half_done.calls("B") == []


def test_it_stays_required_when_a_commit_takes_it_away(half_done):
    half_done.commit_on_branch({"Makefile": "test:\n\t@test -d .\n"})
    assert "`make lint` found nothing to run" in half_done.start(code=2)
    assert "make lint" in half_done.start("--dry-run")


def test_a_change_of_the_setting_lets_it_go(half_done):
    (half_done.home / "outage").touch()
    half_done.write("ralph.toml", 'checks = ["make test"]')
    half_done.start()
    assert half_done.stories()["B"].checked


def test_a_start_that_was_refused_with_other_checks_forgets_nothing(half_done):
    (half_done.home / "outage").touch()
    half_done.start(code=2, env={"RALPH_CHECKS": "false"})
    assert "It has passed" in half_done.start(code=2)


def test_accept_uses_the_checks_that_a_variable_gave_the_run(world):
    world.project().start(code=3, env={"RALPH_CHECKS": "test ! -e work"})
    world.ralph("accept", "p", "A", code=3)
    assert world.landed() == []

    world.ralph("accept", "p", "A", env={"RALPH_CHECKS": "true"})
    assert world.landed() == ["A"]


def test_allow_red_goes_on_but_nothing_counts_as_checked_meanwhile(half_done):
    (half_done.home / "outage").touch()
    assert "`make lint` still fails" in half_done.start("--allow-red", code=3)
    assert half_done.stories()["B"].checked is False


def test_accept_does_not_get_past_it(world):
    proposing(world, "test ! -e $HOME/outage", "false", acts={"A": [BLOCKED]}).start(code=3)
    (world.home / "outage").touch()
    world.ralph("accept", "p", "A", code=2)
    assert world.landed() == ["B"]


@pytest.mark.parametrize("command", ["test -e ready", "make ready"])
def test_a_proposed_check_that_never_passes_keeps_the_run_from_being_complete(world, command):
    proposing(world, "true", command).start(code=3)

    assert [story.checked for story in world.stories().values()] == [False, False]
    assert command in world.ralph("report", "p")
    world.start(code=3)


def test_a_story_is_not_checked_while_the_test_command_exits_with_an_error_for_want_of_tests(world):
    world.project(checks=None, files={"Makefile": "lint:\n\t@true\ntest:\n\t@echo No tests found; false\n"}).start()
    assert world.stories()["A"].checked is False


def test_a_story_may_not_take_away_tests_that_fail(world):
    acts = {"A": [act("echo other: > Makefile")]}
    world.project(checks=None, allow_red=True, files={"Makefile": "test:\n\t@false\n"}, acts=acts)
    world.start_and_see_it_rejected("`make test` found nothing to run")


def test_a_story_is_not_blamed_for_lacking_what_landed_beside_it(world):
    approval = act("", "---RALPH_REVIEW---\nVERDICT: APPROVE\n---END_RALPH_REVIEW---")
    acts = {"A": [act(after("B") + "touch ready")], "B": [act(mark("B") + after_landing("A") + "sleep 0.5; touch b")]}
    proposing(world, "test -e ready", acts={**acts, "review": [approval]}).start("--jobs", "2", "--review")
    assert len(world.calls("B")) == 1


def test_stories_count_as_checked_from_the_one_that_makes_it_pass(world):
    proposing(world, "true", "test -e ready", acts={"B": [act("touch ready")]}).start()
    assert [story.checked for story in world.stories().values()] == [False, True]


def test_a_linter_that_has_never_passed_holds_nothing_up_and_is_named(world):
    (world.home / "outage").touch()
    summary = world.project(checks=None, files={"Makefile": MAKEFILE}).start().partition("1 of 1")[2]

    assert world.stories()["A"].checked
    assert "make lint" in summary
    for form in ([], ["--markdown"], ["--html"]):
        assert "make lint" in world.ralph("report", "p", *form)


def test_a_finished_project_is_checked_again_only_when_something_has_changed(world):
    world.project().start()
    assert "Checks:" not in world.start()

    world.commit_on_branch({"work/theirs.txt": "BROKEN"})
    world.start(code=2)
    assert world.status()["status"] != "complete"
