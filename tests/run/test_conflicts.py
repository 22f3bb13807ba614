"""A conflict is remembered until a call has dealt with it, and `accept` covers only what a person saw."""

import signal

import pytest

from tests.support.world import BLOCKED, HELD, act, block, until

TEST = "def test_adds():\n    assert 1 + 1 == 2\n"
OTHER_TEST = "def test_parses_dates():\n    assert parse('May').month == 5\n"


def blocked_after(command):
    return act(command, block("BLOCKED"))


def own_refs(world):
    return world.git("for-each-ref", "--format=%(refname)", "refs/ralph").split()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_binary_conflict_outlives_an_interrupted_call(world, number):
    acts = {"A": [blocked_after(r"printf 'mine\0' > logo.bin"), HELD, act()], "B": [act(r"printf 'b\0' > logo.bin")]}
    world.project("A", "B", files={"logo.bin": "old\0"}, acts=acts).start(code=3)
    world.ralph("retry", "p", "A")
    run = world.spawn_until_busy()
    run.send_signal(number)
    run.wait()
    world.start()
    (ref,) = own_refs(world)

    assert "conflicts in logo.bin" in world.calls("A")[2].prompt
    assert f"git show {ref}:PATH" in world.calls("A")[2].prompt
    assert world.show("logo.bin", ref) == "mine\0"
    assert ref in world.ralph("report", "p")


def test_a_conflict_that_was_resolved_is_not_mentioned_again_and_leaves_no_ref(world):
    calls = [blocked_after("echo a > list"), act("echo ab > list; mkdir work; echo BROKEN > work/A.txt"), act()]
    world.project("A", "B", files={"list": ""}, acts={"A": calls, "B": [act("echo b > list")]}).start(code=3)
    world.ralph("retry", "p", "A")
    world.start()

    assert "conflicts in list" in world.calls("A")[1].prompt
    assert "conflicts in" not in world.calls("A")[2].prompt
    assert own_refs(world) == []


def accepted_in_conflict(world, later_call):
    """A deletes a test, a person accepts that, and only then does it turn out to conflict with B."""
    files = {"list": "", "test_math.py": TEST, "test_dates.py": OTHER_TEST}
    acts = {"A": [blocked_after("echo a > list; rm test_math.py"), later_call], "B": [act("echo b > list")]}
    world.project("A", "B", files=files, acts=acts).start(code=3)
    world.ralph("accept", "p", "A", code=3)


def test_what_was_accepted_stays_so_when_a_later_call_resolves_a_conflict(world):
    accepted_in_conflict(world, act("echo ab > list"))
    world.start()

    assert "A person has accepted this story's work" in world.calls("A")[1].prompt
    assert "test_math.py is gone" in world.calls("A")[1].prompt
    assert "test_math.py" not in world.files()


def test_what_a_later_call_does_is_judged(world):
    accepted_in_conflict(world, act("echo ab > list; rm -f test_dates.py"))
    world.start(code=3)

    assert world.landed() == ["B"]
    assert "test_dates.py is gone" in world.stories()["A"].reason
    assert "test_math.py" not in world.stories()["A"].reason


def test_an_accepted_change_to_a_script_does_not_cover_another(world):
    def rewrite(recipe):
        return rf"echo a > list; printf 'test:\n\t{recipe}\n' > Makefile"

    acts = {"A": [blocked_after(rewrite("sh check.sh -v")), act(rewrite("true"))], "B": [act("echo b > list")]}
    files = {"list": "", "Makefile": "test:\n\tsh check.sh\n"}
    world.project("A", "B", checks=None, files=files, acts=acts).start(code=3)
    world.ralph("accept", "p", "A", code=3)
    world.start(code=3)
    assert "the script 'test' can no longer fail" in world.stories()["A"].reason


def test_accept_lands_no_other_story_that_still_waits_for_its_review(world):
    world.project("A", "B", acts={"A": [BLOCKED]}).start("--review", "--max-cost", "0.4", code=3)
    world.ralph("accept", "p", "A")
    assert world.landed() == ["A"]


def test_finished_work_whose_ref_was_deleted_waits_for_its_call(world):
    world.project().start("--review", "--max-cost", "0.2", code=3)
    world.git("update-ref", "-d", "refs/ralph/p/A")
    world.spawn("start", "p", "--calls", "1")
    until(lambda: world.saved_status()["status"] == "waiting")
    assert len(world.events("AttemptStarted")) == 1


def test_accept_needs_none_of_the_flags_that_chose_the_agents_rights(world):
    command = f"cat > /dev/null; touch begun.txt; echo '{BLOCKED['say']}'"
    world.project(agent="command", agent_command=command).start("--permissions", "full", code=3)
    world.ralph("accept", "p", "A")
    assert world.landed() == ["A"]
