"""Git that stalls, or was killed."""

import signal
import subprocess

import pytest

from tests.support.world import BRANCH, HELD, WORK, act, until

STALL = "sh -c 'touch \"$NOTES/busy\"; exec sleep 600'"


def branches(world):
    return world.git("branch", "--format=%(refname:short)").split()


def stalling(world, direction, **settings):
    files = {".gitattributes": "*.bin filter=slow\n"} | ({"old.bin": "x"} if direction == "smudge" else {})
    world.project(files=files, **settings)
    if direction == "smudge":
        world.git("update-index", "--assume-unchanged", "old.bin")
    world.git("config", f"filter.slow.{direction}", STALL)
    return world


def test_a_signal_ends_a_run_whose_checkout_has_stalled(world):
    run = stalling(world, "smudge").spawn_until_busy()
    run.terminate()

    assert run.wait(30) == 128 + signal.SIGTERM
    assert not world.survivors()


def test_stop_now_ends_a_run_that_has_stalled_while_saving_and_the_work_is_kept(world):
    run = stalling(world, "clean", acts={"A": [act("echo mine > new.bin"), act()]}).spawn_until_busy()
    world.ralph("stop", "--now")
    assert run.wait(30) == 3

    world.git("config", "--unset", "filter.slow.clean")
    world.start()
    assert world.show("new.bin") == "mine"
    assert len(world.calls()) == 1
    assert world.status()["cost_usd"] == 0.25


def test_a_signal_does_not_leave_the_users_checkout_half_merged(world):
    slow = """sh -c 'case $PWD in *repo) touch $NOTES/busy; until [ -e $NOTES/go ]; do sleep 0.05; done; esac; cat'"""
    world.project(files={".gitattributes": "*.bin filter=slow\n"}, acts={"A": [act("touch a.txt; echo x > b.bin")]})
    world.git("checkout", "-qb", BRANCH)
    world.git("config", "filter.slow.smudge", slow)
    run = world.spawn_until_busy()
    run.terminate()
    assert run.wait(30) == 128 + signal.SIGTERM

    world.let_go()
    until(lambda: not world.survivors())
    world.start()
    assert world.landed() == world.passing() == ["A"]
    assert world.git("status", "--porcelain", "--", ":!projects") == ""


def test_a_stall_ends_by_itself_at_the_timeout(world):
    assert "a git filter may have stalled" in stalling(world, "smudge", check_timeout=0.03).start(code=2)
    assert not world.survivors()


def test_locks_in_ralphs_own_worktrees_and_refs_block_no_later_run(world):
    run = world.project("A", "B", acts={"A": [HELD, act()]}).spawn_until_busy()
    run.kill()
    run.wait()
    for folder in (world.repo / ".git/worktrees").iterdir():
        for name in ("index", "HEAD", "CHERRY_PICK_HEAD", "ORIG_HEAD"):
            (folder / f"{name}.lock").touch()
    world.write(".git/refs/ralph/p/A.lock", "")
    world.commit_on_branch({"theirs.txt": ""})
    world.start()

    assert "half.txt" in world.files()


@pytest.mark.parametrize("name", ["index.lock", "HEAD.lock"])
def test_a_lock_in_the_users_git_folder_is_named_and_their_index_left_alone(world, name):
    world.project(acts={"A": [HELD]}).git("checkout", "-qb", BRANCH)
    run = world.spawn_until_busy()
    lock = world.write(f".git/{name}", "")
    index = (world.repo / ".git/index").read_bytes()
    world.let_go()

    assert run.wait() == 3
    assert str(lock) in world.output()
    assert (world.repo / ".git/index").read_bytes() == index
    assert str(lock) in world.start(code=3)

    lock.unlink()
    world.start()
    assert len(world.calls()) == 1


@pytest.mark.parametrize("next_command", ["start", "clean"])
def test_the_branch_of_a_hook_that_was_killed_is_removed(world, next_command):
    world.project().hook("pre-commit", f"test -d work || exit 0; {STALL}")
    run = world.spawn_until_busy()
    run.kill()
    run.wait()
    until(lambda: not world.survivors())
    world.hook("pre-commit", "false")
    world.ralph("skip", "p", "A")
    world.ralph(next_command, "p", code=None)

    assert branches(world) == ["main", BRANCH]


def test_a_crash_is_recovered_from_under_reftable(world):
    migrate = ["git", "refs", "migrate", "--ref-format=reftable"]
    if subprocess.run(migrate, cwd=world.repo, env=world.env, capture_output=True).returncode:
        pytest.skip("needs git 2.46")
    world.project("A", "B", acts={"A": [HELD, act(WORK)]}).hook("pre-commit", "true")
    run = world.spawn_until_busy()
    run.kill()
    run.wait()
    world.start()

    assert world.landed() == ["A", "B"]
    assert "half.txt" in world.files()
