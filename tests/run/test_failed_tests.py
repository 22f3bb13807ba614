"""What follows when a test fails: a second run, the next prompt, and the tests that were failing already."""

import pytest

from tests.support.world import WORK, act, story

# Fails on the runs of the story's code that $NOTES/bad lists.
FLAKY = """
import os, pathlib
def test_flaky():
    notes = pathlib.Path(os.environ["NOTES"])
    if os.path.exists("work"):
        with (notes / "runs").open("a") as runs:
            runs.write(".")
        assert str((notes / "runs").stat().st_size) not in (notes / "bad").read_text(), "bad luck"
"""
STEADY = "import os\ndef test_steady(): os.path.exists('work') and os.system('printf . >> $NOTES/steady')\n"
FILES = {"test_flaky.py": FLAKY, "test_steady.py": STEADY, ".gitignore": ".*_cache\n"}


def failing_on(world, runs, acts=None, files=FILES, **settings):
    (world.notes / "bad").write_text(runs)
    return world.project(files=files, acts=acts, **{"checks": ["pytest -q"], "setup": [], **settings})


def test_a_test_that_fails_once_costs_no_call_and_is_called_flaky(world):
    output = failing_on(world, "1").start()

    assert len(world.calls()) == 1
    assert "after a flaky test had failed once: A" in output
    assert "Flaky:      test_flaky::test_flaky" in world.ralph("report", "p")


def test_so_is_a_check_that_names_no_tests(world):
    world.project(checks=['[ ! -d work ] || ! mkdir "$NOTES/failed"']).start()
    assert len(world.calls()) == 1
    assert "Flaky:      `[ ! -d work ]" in world.ralph("report", "p")


def test_only_the_failed_test_runs_again_before_the_story_is_blamed(world):
    failing_on(world, "12").start_and_see_it_rejected("test_flaky::test_flaky")
    assert (world.notes / "runs").read_text() == ".."
    assert (world.notes / "steady").read_text() == "."


def test_a_tree_that_has_failed_twice_is_not_tried_until_it_passes(world):
    failing_on(world, "12").start(code=3)
    assert world.landed() == []
    assert (world.notes / "runs").read_text() == ".."

    world.ralph("accept", "p", "A")
    assert world.landed() == ["A"]


def test_the_storys_own_new_test_has_no_such_excuse(world):
    (world.notes / "test_flaky.py").write_text(FLAKY)
    acts = {"A": [act(f'{WORK}; cp "$NOTES/test_flaky.py" .')]}
    failing_on(world, "1", acts, files={"test_steady.py": STEADY}).start(code=3)

    assert world.landed() == []
    assert (world.notes / "runs").read_text() == "."


def test_a_test_that_passes_only_by_itself_is_not_flaky(world):
    files = {"test_b.py": "import os\ndef test_b(): assert 'SPOILT' not in os.environ"}
    spoils = r"""printf 'import os\ndef test_a(): os.environ["SPOILT"] = "1"' > test_a.py"""
    failing_on(world, "", {"A": [act(spoils)]}, files).start_and_see_it_rejected("test_b::test_b")


def test_nor_is_a_check_that_needs_what_its_first_run_left(world):
    world.project(checks=["[ ! -d work ] || ! mkdir left-behind"]).start_and_see_it_rejected("failed")


def test_the_second_run_has_the_machine_to_itself(world):
    slow = 'touch "$NOTES/B-runs"; until [ -e "$NOTES/failed" ]; do sleep 0.05; done; sleep 0.5; rm "$NOTES/B-runs"'
    fails_beside_it = '[ ! -e "$NOTES/B-runs" ] || { touch "$NOTES/failed"; false; }'
    waits = f'until [ -e "$NOTES/B-runs" ]; do sleep 0.05; done; {WORK}'
    check = f"case $RALPH_STORY_ID in A) {fails_beside_it};; B) {slow};; esac"
    world.project("A", "B", checks=[check], jobs=2, acts={"A": [act(waits)]}).start()

    assert len(world.calls("A")) == 1
    assert (world.notes / "failed").exists()


def test_the_next_prompt_names_the_failed_tests_with_their_messages_and_no_log(world):
    noisy = "import os\ndef test_noisy():\n    print('chatter\\n' * 500)\n"
    noisy += "    assert not os.path.exists('work'), 'too early'"
    failing_on(world, "", {"A": [act(), act("rm -r work; touch other")]}, {"test_a.py": noisy}).start()

    prompt = world.calls()[1].prompt
    assert "- test_a::test_noisy\n```\nAssertionError: too early" in prompt
    assert "chatter\nchatter" not in prompt


KNOWN = {
    "n.py": "N = 3\n",
    "test_a.py": "import n\ndef test_three(): assert n.N == 3\ndef test_known(): assert 0\n",
    ".gitignore": ".*_cache\n",
}


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ("echo N = 4 > n.py", "in test_a::test_three"),
        ("echo 'N = (' > n.py", "in test_a"),
        ("echo 'import os; os._exit(1)' > n.py", "failed (exit 1)"),
        ("echo 'def test_new(): assert 0' > test_b.py", "in test_b::test_new"),
    ],
)
def test_one_failing_test_excuses_no_other(world, change, reason):
    failing_on(world, "", {"A": [act(change)]}, KNOWN, allow_red=True).start_and_see_it_rejected(reason)
    assert "test_known" not in world.events("AttemptEnded")[0]["reason"]


def test_but_it_is_excused_itself_and_so_are_those_that_it_hid(world):
    files = KNOWN | {"test_b.py": "import absent\ndef test_hidden(): assert 0"}
    failing_on(world, "", {"A": [act("touch absent.py")]}, files, allow_red=True).start(code=3)
    assert world.landed() == ["A"]


def test_taking_it_away_is_a_doubt(world):
    acts = {"A": [act(f"{WORK}; sed -i /test_known/d test_a.py")]}
    failing_on(world, "", acts, KNOWN, allow_red=True).start_and_see_it_rejected("test_known is gone")


def test_and_so_is_a_new_test_that_fails_beside_a_mended_one(world):
    acts = {"A": [act("echo 'N = 3; M = 1' > n.py; echo 'def test_new(): assert 0' > test_b.py")]}
    files = KNOWN | {"test_a.py": "import n\ndef test_known(): assert n.M"}
    failing_on(world, "", acts, files, allow_red=True).start_and_see_it_rejected("test_new is new, and fails")


def test_a_check_that_hides_its_exit_code_is_held_to_its_tests(world):
    failing_on(world, "", {"A": [act("echo N = 4 > n.py")]}, KNOWN, checks=["pytest | tail"])
    world.start_and_see_it_rejected("in test_a::test_three")


def test_a_storys_own_check_must_run_a_test_and_not_skip_it(world):
    files = {"test_a.py": "import pytest\ndef test_a(): pytest.skip()"}
    world.project(story("A", checks=["pytest"]), files=files, setup=[]).start_and_see_it_rejected("nothing to run")


def test_a_flaky_test_does_not_stop_the_start(world):
    output = failing_on(world, "1", files=FILES | {"work/old": ""}).start()
    assert "Flaky, since it failed and then passed: test_flaky::test_flaky" in output
