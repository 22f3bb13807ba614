"""The manual's workflow, night after night. Its own steps run; the checkout and the cache are acted out."""

import re
import shutil

import pytest
import yaml

from tests.support.generated import ROOT
from tests.support.github import UPSTREAM
from tests.support.world import BLOCKED, BRANCH, act

(WORKFLOW,) = re.findall(r"(?ms)^```yaml\n(.*?)^```", (ROOT / "docs/second-day.md").read_text())
STEPS = yaml.safe_load(WORKFLOW)["jobs"]["night"]["steps"]


def night(world, number, has_cache=True):
    """On a machine of its own."""
    shutil.rmtree(world.home / ".local", ignore_errors=True)
    clone = world.folder / f"night-{number}"
    world.git("clone", "-q", f"git@github.com:{UPSTREAM}.git", "--branch=main", str(clone))
    yesterday = world.repo
    world.move_to(clone).env |= {"PROJECT": "p", "GITHUB_STEP_SUMMARY": str(world.folder / "summary.md")}
    for step in STEPS:
        if "restore" in step.get("uses", "") and has_cache:
            paths = step["with"]["path"].replace("${{ env.PROJECT }}", "p").split()
            for path in (path for path in paths if (yesterday / path).exists()):
                shutil.copy(yesterday / path, clone / path)
        if "run" in step and step["name"] != "Install":
            world.sh(step["run"])


@pytest.mark.parametrize("has_cache", [True, False])
def test_each_night_goes_on_where_the_last_one_stopped(world, github, has_cache):
    world.project("A", "B", "C", max_iterations=1)
    github.add_remote("origin", UPSTREAM)
    night(world, 1)
    night(world, 2, has_cache)
    assert len(github.pulls) == 1

    world.sh(
        f"git stash -qu; git merge -q --squash {BRANCH}; git commit -q --no-edit; git push -q origin main :{BRANCH}"
    )
    world.sh("git stash pop -q")
    github.merge(github.tip("main"))
    night(world, 3, has_cache)
    night(world, 4, has_cache)
    assert [call.role for call in world.calls()] == ["A", "B", "C"]
    assert world.git("diff", "--name-only", "origin/main", f"origin/{BRANCH}") == "work/C.txt"
    assert "3 of 3" in github.pulls[1]["body"]


def test_unfinished_work_outlasts_the_machine(world, github):
    world.project(max_iterations=1, acts={"A": [{**BLOCKED, "say": "Out of time"}, act()]})
    github.add_remote("origin", UPSTREAM)
    night(world, 1)
    assert not github.pulls
    night(world, 2)
    assert {"begun.txt", "work/A.txt"} <= set(world.files())
    assert "refs/ralph/" not in world.git("ls-remote", "origin")


def test_a_night_that_builds_nothing_does_not_fail(world, github):
    world.project(files={"projects/p/prd.json": '[{"id": "A", "title": "By hand", "passes": true}]'})
    github.add_remote("origin", UPSTREAM)
    night(world, 1)
    assert "1 of 1" in (world.folder / "summary.md").read_text()
