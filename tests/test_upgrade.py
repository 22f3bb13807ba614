"""What release 0.1.0 stored opens whole. The release itself is run, from this repository's history."""

import json
import subprocess
import sys
import tarfile

import pytest

from tests.prd.plans import PLANS
from tests.support.generated import ROOT
from tests.support.world import BLOCKED, HELD, RED, WORK, act, as_0_1_0_had_it, need, until

RELEASE = "ad544d3"
MAKEFILE = "lint:\n\t@test ! -e $$HOME/outage\ntest:\n\t@sh check.sh\n"
SETUP = "mkdir -p gen node_modules/dep; touch made-by-setup gen/client node_modules/.package-lock.json"


@pytest.fixture
def released(world):
    """The command that runs it."""
    archive = world.folder / "release.tar"
    done = subprocess.run(["git", "archive", "-o", archive, RELEASE], cwd=ROOT, capture_output=True)
    need(done.returncode == 0, f"The commit {RELEASE}")
    with tarfile.open(archive) as files:
        files.extractall(world.folder / "release", filter="data")
    # Not every build of Python has `setsid` in posix_spawn. It has no bearing on what the release stores.
    keeper = world.folder / "release/ralph/workspace/keeper.py"
    keeper.write_text(keeper.read_text().replace("setsid=True", "setpgroup=0"))
    return ["env", f"PYTHONPATH={world.folder / 'release'}", sys.executable, "-P", "-m", "ralph"]


def test_a_half_done_project_is_finished_with_nothing_lost(world, released):
    interrupted = {**HELD, "sh": f"echo mine | tee gen/by-hand > notes.local; {HELD['sh']}"}
    acts = {"Parked": [RED], "Asks": [BLOCKED], "Cut": [interrupted]}
    files = {"Makefile": MAKEFILE, ".gitignore": "*.local\n"}
    world.project("Done", "Parked", "Asks", "Cut", "Later", checks=None, setup=[SETUP], files=files, acts=acts)
    run = world.spawn_until_busy(command=released)
    run.kill()
    run.wait()
    until(lambda: not world.survivors())
    world.ralph("hint", "p", "--story", "Asks", "The key is in the vault", command=released)
    before = json.loads(world.ralph("status", "p", "--json", command=released))
    assert world.events("ChecksChanged") == [], "the release was not what ran"
    assert as_0_1_0_had_it(world.status()) | {"timestamp": None} == before | {"timestamp": None}
    assert world.status()["stories"][0]["evidence"] == "checked"

    world.script()
    world.start(code=3)
    assert world.stories()["Parked"].state == "parked"
    assert world.show("work/Parked.txt", "refs/ralph/p/Parked") == "BROKEN"
    world.ralph("retry", "p", "Parked")
    world.start()

    stories = [f"work/{name}.txt" for name in ("Asks", "Cut", "Done", "Later", "Parked")]
    assert world.git("diff", "--name-only", "main", "ralph/p").split() == [
        "begun.txt",
        "gen/by-hand",
        "half.txt",
        *stories,
    ]
    assert world.left_out("Cut") == {"notes.local": "mine\n"}
    assert "The key is in the vault" in world.calls("Asks")[-1].prompt
    assert "interrupted. Its partial work" in world.calls("Cut")[-1].prompt
    assert len(world.calls("Done")) == 1
    assert world.status()["cost_usd"] == before["cost_usd"] + 4 * 0.25


def test_a_check_that_passed_under_the_release_is_required(world, released):
    world.project("A", "B", checks=None, files={"Makefile": MAKEFILE}, acts={"*": [act(WORK)]})
    world.start("--once", code=3, command=released)
    (world.home / "outage").touch()
    assert "It has passed for this project before" in world.start(code=2)


@pytest.mark.parametrize("is_cloned", [False, True])
@pytest.mark.parametrize("then", ["", "git rebase -q main"])
def test_the_releases_commits_are_found_in_git(world, released, then, is_cloned):
    world.project("A", "B", "C").start("-n", "2", code=3, command=released)
    world.sh("git stash -q; touch new; git add new; git commit -qm New")
    world.on_the_branch(then)
    world = world.clone() if is_cloned else world
    assert world.states("done") == ["A", "B"]
    world.start()
    assert [call.role for call in world.calls()] == ["A", "B", "C"]


def test_and_are_missed_undone_and_revised_like_any_other(world, released):
    world.project("A", "B", "C").start(command=released)
    world.on_the_branch("git reset -q --hard HEAD~")
    assert world.states("missing") == ["C"]
    world.start("--rebuild")
    world.ralph("undo", "p", "A")
    world.script({"B": [act("touch revised")]})
    world.ralph("revise", "p", "B", "More")
    world.start(code=3)
    assert world.git("diff", "--name-only", "main", "ralph/p").split() == ["revised", "work/B.txt", "work/C.txt"]
    assert world.clone().states("done") == ["B", "C"]


@pytest.mark.parametrize("plan", [PLANS["Task Master"], PLANS["OpenSpec"]], ids=["Task Master", "OpenSpec"])
def test_a_plan_that_the_release_read_in_its_own_way_goes_on_where_it_stopped(world, released, plan):
    files = {path: text.replace('"2.1"', "2") for path, text in plan.files().items()}
    world.project(files=files).ralph("start", plan.path, "-n", "1", command=released, code=3)
    world.ralph("start", plan.path)
    assert len(world.calls()) == 2
    assert world.status(plan.path)["stories_complete"] == 3
