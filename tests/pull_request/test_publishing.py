"""`ralph pr`, with the real gh."""

import json

import pytest

from tests.support.github import ME, UPSTREAM
from tests.support.world import BLOCKED, BRANCH, story


def test_it_pushes_the_branch_alone_and_opens_or_updates_the_request(world, github):
    world.project("A", "B").start("--once", code=3)
    github.add_remote("origin", UPSTREAM)
    assert "opened https://github.com/acme/shop/pull/1" in world.ralph("pr", "p", "--draft")
    assert world.git("ls-remote", "origin").split()[1::2] == ["refs/heads/main", f"refs/heads/{BRANCH}"]
    (pull,) = github.pulls
    assert (pull["base"], pull["draft"]) == ("main", True)

    world.start()
    pull["body"] = f"Closes #12\r\n\r\n{pull['body']}\r\n\r\nThanks."
    assert "updated" in world.ralph("pr", "p")
    assert github.tip(BRANCH) == world.git("rev-parse", BRANCH)
    theirs, _, *report, _, thanks = pull["body"].split("\n\n")
    assert (theirs, thanks) == ("Closes #12", "Thanks.")
    assert "\n\n".join(report) == world.ralph("report", "p", "--markdown").rstrip()
    assert len(github.pulls) == 1


@pytest.mark.parametrize(
    ("header", "markdown", "title"),
    [
        ({"title": "Star ratings"}, "", "Star ratings"),
        ({"project": "Shop"}, "# PRD: Star ratings\n", "Star ratings"),
        ({"project": "Shop", "description": "Star ratings"}, "", "Shop: Star ratings"),
        ({}, "", "p"),
    ],
)
def test_it_has_the_prds_title(world, github, header, markdown, title):
    prd = json.dumps({**header, "userStories": [story("A")]})
    world.project(files={"projects/p/prd.json": prd, "projects/p/prd.md": markdown}).start()
    github.add_remote("origin", UPSTREAM)
    world.ralph("pr", "p")
    assert github.pulls[0]["title"] == title


def test_from_a_fork_the_head_has_its_owner_and_a_strangers_namesake_is_left_alone(world, github):
    world.project().start()
    github.add_remote("upstream", UPSTREAM)
    github.add_remote("origin", f"{ME}/shop")
    theirs = github.add_pull("stranger/shop", BRANCH, body="Theirs")
    assert "opened https://github.com/acme/shop/pull/2" in world.ralph("pr", "p")
    assert "updated https://github.com/acme/shop/pull/2" in world.ralph("pr", "p")
    assert theirs["body"] == "Theirs"
    assert not github.tip(BRANCH)


def test_a_report_that_is_too_long_keeps_what_needs_a_person_and_every_story(world, github):
    criteria = ["é" * 900] * 20
    world.project(*(story(name, acceptanceCriteria=criteria) for name in "ABCDE"), acts={"E": [BLOCKED]}).start(code=3)
    github.add_remote("origin", UPSTREAM)
    world.ralph("pr", "p")
    for kept in ("Provide the deploy key", "D Build D", "shortened"):
        assert kept in github.pulls[0]["body"]


def test_nothing_is_pushed_when_github_cannot_be_reached_or_a_story_is_missing(world, github):
    world.project("A", "B").start()
    github.add_remote("origin", UPSTREAM)
    github.outages = 1
    assert "run the same command again" in world.ralph("pr", "p", code=2)
    world.git("branch", "-f", BRANCH, f"{BRANCH}~")
    assert "has lost B" in world.ralph("pr", "p", code=2)
    assert not github.tip(BRANCH)


def test_it_runs_no_hook(world, github):
    world.project().start()
    github.add_remote("origin", UPSTREAM)
    world.hook("pre-push", "touch ~/escaped")
    world.ralph("pr", "p")
    assert github.tip(BRANCH)
    assert not (world.home / "escaped").exists()


def test_there_is_nothing_to_publish_before_a_story_lands_or_after_the_merge(world, github):
    world.project()
    github.add_remote("origin", UPSTREAM)
    assert "has landed yet" in world.ralph("pr", "p", code=2)
    world.start()
    world.sh(f"git merge -q --squash {BRANCH}; git commit -qm Squashed; git push -q origin main")
    assert "has all that has landed" in world.ralph("pr", "p", "--if-any")
    assert not github.pulls


def test_a_merge_that_has_not_been_fetched_opens_no_second_one(world, github):
    world.project().start()
    github.add_remote("origin", UPSTREAM)
    world.ralph("pr", "p")
    github.merge()
    assert "has been merged. Fetch that" in world.ralph("pr", "p", code=2)
    assert len(github.pulls) == 1


def test_the_body_says_when_the_tip_is_not_what_ralph_checked(world, github):
    world.project().start()
    world.commit_on_branch({"work/mine": "BROKEN"})
    github.add_remote("origin", UPSTREAM)
    world.ralph("pr", "p")
    assert "has changed since Ralph checked it" in github.pulls[0]["body"]
