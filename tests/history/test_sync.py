"""`ralph sync`, and hearing that it is due."""

import json

import pytest

from tests.support.world import BLOCKED, BRANCH, HELD, WORK, act, after, mark, story, verdict

SYNC = "ralph-sync"
RESOLVE = act("echo both > a")
RUN_TESTS = 'for test in tests/test_*.sh; do sh "$test" || exit 1; done'


@pytest.fixture
def conflicting(world):
    world.project(files={"a": "0\n"}, acts={"A": [act("echo story > a")], SYNC: [RESOLVE]}).start()
    world.sh("echo main > a; git commit -qm Moved a")
    return world


def parents(world):
    return world.git("log", "-1", "--format=%P", BRANCH).split()


def test_a_clean_merge_needs_no_agent_and_keeps_both_parents(two_landed):
    world = two_landed
    assert "ralph sync" not in world.ralph("status", "p")
    world.sh("touch new; echo '# mine' >> ralph.toml; git add new; git commit -qm New new ralph.toml")
    assert "main has moved by 1 commit that ralph/p lacks, with no conflict" in world.ralph("status", "p")
    before = world.git("rev-parse", BRANCH, "main").split()

    world.ralph("sync", "p")
    assert parents(world) == before
    assert world.show("ralph.toml").endswith("# mine")
    assert len(world.calls()) == 2
    assert world.states("done") == ["A", "B"]
    assert "nothing left to do" in world.ralph("sync")
    assert parents(world) == before
    assert world.git("for-each-ref", "refs/ralph") == ""


def test_a_conflict_is_named_everywhere_and_no_merge_is_advised(conflicting):
    objects = conflicting.git("count-objects")
    for command in ("status", "report", "start"):
        output = conflicting.ralph(command, "p")
        assert "conflicts with it in a. `ralph sync p`" in output
        assert "git merge" not in output
    assert conflicting.git("count-objects") == objects


def test_looking_for_conflicts_runs_no_merge_driver(conflicting):
    conflicting.git("config", "merge.mine.driver", "touch $HOME/ran")
    conflicting.write(".gitattributes", "a merge=mine\n")
    assert "conflicts with it in a" in conflicting.ralph("status", "p")
    assert not (conflicting.home / "ran").exists()


def test_the_agent_resolves_it_and_main_can_then_be_fast_forwarded(conflicting):
    world = conflicting
    world.script({SYNC: [act(""), RESOLVE]})
    world.ralph("sync", "p")
    first, second = (call.prompt for call in world.calls(SYNC))
    assert f"## Your story: {SYNC} " in first
    assert "conflicts in a" in first
    assert "conflict markers are left in a" in second
    world.git("merge", "-q", "--ff-only", BRANCH)
    assert world.show("a", "main") == "both"
    assert world.status()["status"] == "complete"


def test_a_squash_after_that_is_still_known_for_the_story(conflicting):
    conflicting.ralph("sync", "p")
    conflicting.sh(f"git merge -q --squash {BRANCH}; git commit -qm Squashed; git branch -qD {BRANCH}")
    assert conflicting.states("done") == ["A"]


def test_an_agent_that_merges_and_commits_by_itself_still_leaves_two_parents(conflicting):
    conflicting.script({SYNC: [act("git reset -q --hard; git merge main; echo both > a; git commit -qam Mine")]})
    before = conflicting.git("rev-parse", BRANCH, "main").split()
    conflicting.ralph("sync", "p")
    assert parents(conflicting) == before


@pytest.fixture
def breaking(world):
    """Main renames what the story's test needs."""
    files = {"old": "", "tests/test_base.sh": "true\n"}
    world.project(checks=[RUN_TESTS], files=files, acts={"A": [act("echo 'test -e old' > tests/test_a.sh")]}).start()
    world.sh("git mv old new; git commit -qm Rename")
    return world


def test_what_the_merge_breaks_goes_to_the_agent(breaking):
    breaking.script({SYNC: [act("touch old")]})
    breaking.ralph("sync", "p")
    assert "Git met no conflict, but" in breaking.calls(SYNC)[0].prompt
    assert breaking.passes_in_a_fresh_clone(f"test -e new && {RUN_TESTS}")
    assert not breaking.calls("review")


def test_which_may_not_delete_the_test_instead(breaking):
    breaking.script({SYNC: [act("rm -f tests/test_a.sh")], "review": [verdict("REJECT", "It hides a break")]})
    assert f"{SYNC} is parked: it weakens the checks" in breaking.ralph("sync", "p", code=3)
    assert len(parents(breaking)) == 1
    breaking.ralph("accept", "p", SYNC)
    assert "changed what judges, as a person allowed" in breaking.ralph("report", "p")


@pytest.mark.parametrize(("resolution", "reviews"), [("grep -v '^[<=>]'", 0), ("grep -v '^[<=>]\\|main'", 1)])
def test_dropping_one_side_of_a_conflict_in_a_test_is_a_doubt(world, resolution, reviews):
    test = "tests/test_a.sh"
    acts = {
        "A": [act(f"echo 'true story' >> {test}")],
        SYNC: [act(f'text=$({resolution} {test}); echo "$text" > {test}')],
        "review": [verdict("APPROVE")],
    }
    world.project(checks=[RUN_TESTS], files={test: "true\n"}, acts=acts).start()
    world.sh(f"echo 'true main' >> {test}; git commit -qm Moved {test}")
    world.ralph("sync", "p")
    assert len(world.calls("review")) == reviews


def test_a_sync_that_has_a_question_is_answered_or_called_off_like_a_story(conflicting):
    world = conflicting
    world.script({SYNC: [BLOCKED, BLOCKED, RESOLVE]})
    assert f"ralph hint p --story {SYNC}" in world.ralph("sync", "p", code=3)
    assert "called off" in world.ralph("skip", "p", SYNC)
    assert world.status()["status"] == "complete"
    world.ralph("sync", "p", code=3)
    world.ralph("hint", "p", "--story", SYNC, "Keep both")
    world.start()
    assert "Keep both" in world.calls(SYNC)[-1].prompt
    assert world.show("a") == "both"


def test_on_a_live_run_it_comes_after_the_call_in_flight_and_before_the_next(world):
    run = world.project(
        "A", story("B", "A"), acts={"A": [HELD], "B": [act(f"test -e new && {WORK}")]}
    ).spawn_until_busy()
    world.sh("touch new; git add new; git commit -qm New")
    assert "after the calls in flight" in world.ralph("sync", "p")
    world.let_go()
    assert run.wait() == 0
    subjects = world.git("log", "--first-parent", "--format=%s", f"main..{BRANCH}").splitlines()
    assert subjects == ["feat: [B] Build B", f"Merge branch 'main' into {BRANCH}", "feat: [A] Build A"]


def test_a_crash_during_its_checks_costs_no_second_call(conflicting):
    world = conflicting
    world.env["RALPH_CHECKS"] = json.dumps([f"! grep -q both a || {{ {mark('busy')}{after('go')}}}"])
    run = world.spawn_until_busy("sync", "p")
    run.kill(), run.wait()
    world.let_go()
    world.start()
    assert len(parents(world)) == 2
    assert len(world.calls(SYNC)) == 1


def test_there_is_nothing_to_sync_before_the_first_run(world):
    assert "ralph start p" in world.project().ralph("sync", "p", code=2)
