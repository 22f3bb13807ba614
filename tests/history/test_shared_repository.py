"""A person works in the same repository, in any of its checkouts."""

import pytest

from tests.support.world import BLOCKED, BRANCH, HELD, WORK, act, block, until

BEGUN_AND_ENDED = {
    "rebase": ("git rebase main", "git rebase --abort"),
    "merge": ("git merge main", "git merge --abort"),
    "cherry-pick": ("git cherry-pick main", "git cherry-pick --abort"),
    "bisect": ("git bisect start; git checkout -q --detach", "git bisect reset"),
}


def begin(world, command):
    world.sh("echo mine > a; git commit -qm Mine a")
    world.sh(f"git worktree add -q ../mine {BRANCH}; cd ../mine; {BEGUN_AND_ENDED[command][0]} || true")


@pytest.mark.parametrize("command", BEGUN_AND_ENDED)
def test_a_landing_waits_for_what_a_person_is_in_the_middle_of(world, command):
    run = world.project("A", "B", files={"a": "0"}, acts={"A": [act("echo story > a")], "B": [HELD]}).spawn_until_busy()
    begin(world, command)
    world.let_go()
    until(lambda: f"for your {command}" in world.output())
    assert world.landed() == ["A"]
    world.sh(f"cd ../mine; {BEGUN_AND_ENDED[command][1]}")
    assert run.wait() == 0
    assert world.landed() == ["A", "B"]


def test_a_rebase_that_was_left_unfinished_stops_the_start(world):
    world.project("A", "B", files={"a": "0"}, acts={"A": [act("echo story > a")]}).start("--once", code=3)
    begin(world, "rebase")
    assert "Finish or abort" in world.start(code=3)
    assert len(world.calls()) == 1


def test_nothing_is_written_outside_a_sparse_checkout(world):
    world.project(files={"far/a": "0"}, acts={"A": [act(f"{WORK}; echo 1 > far/a")]})
    world.sh(f"git switch -qc {BRANCH}; git sparse-checkout set projects work")
    world.start()
    assert (world.repo / "work/A.txt").exists()
    assert not (world.repo / "far").exists()


def test_nor_is_a_prd_put_back_that_a_sparse_checkout_has_taken_away(world):
    run = world.project(acts={"A": [HELD]}).spawn_until_busy()
    world.git("sparse-checkout", "set", "elsewhere")
    world.let_go()
    assert run.wait() == 0
    assert not world.prd.exists()


def test_a_second_checkout_cannot_run_on_the_same_branch_and_then_goes_on_from_the_first(world):
    world.project("A", "B", acts={"A": [HELD]}).git("worktree", "add", "-qb", "side", "../side")
    run = world.spawn_until_busy("start", "p", "--once")
    assert f"is using the branch {BRANCH}" in world.start(cwd=world.folder / "side", code=2)
    world.let_go()
    run.wait()
    world.start(cwd=world.folder / "side")
    assert world.landed() == ["A", "B"]


def test_it_neither_overwrites_nor_deletes_the_first_ones_parked_work(world):
    world.project(acts={"A": [BLOCKED, act("touch side", block("IN_PROGRESS")), act()]}).start(code=3)
    world.git("worktree", "add", "-qb", "side", "../side")
    world.start("--branch", "theirs", cwd=world.folder / "side")
    assert {"side", "work/A.txt"} <= set(world.files("theirs"))
    assert world.git("for-each-ref", "--format=%(refname)", "refs/ralph") == "refs/ralph/p/A"
    world.ralph("accept", "p", "A")
    assert world.git("diff", "--name-only", "main", BRANCH) == "begun.txt"
