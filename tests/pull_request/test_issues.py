"""`ralph new --issues`, with the real gh."""

import json

import pytest

from tests.support.github import UPSTREAM


@pytest.fixture
def tracker(world, github):
    world.project()
    github.add_remote("origin", UPSTREAM)
    return github


def new(world, selection="ralph", **options):
    return world.ralph("new", "q", "--issues", selection, **options)


def entries(world):
    return {entry["id"]: entry for entry in json.loads((world.repo / "projects/q/prd.json").read_text())["userStories"]}


def states(world):
    return {story["id"]: story["state"] for story in world.status("q")["stories"]}


def test_every_page_of_open_issues_with_the_label_becomes_stories(world, tracker):
    for number in range(1, 6):
        tracker.add_issue(number, labels=["good first é"])
    tracker.add_issue(6, labels=["good first é"], pull_request={})
    tracker.add_issue(7, labels=["good first é"], state="closed")
    tracker.add_issue(8, labels=["other"])
    assert "5 new" in new(world, "good first é")
    assert list(entries(world)) == ["1", "2", "3", "4", "5"]
    assert tracker.methods == {"GET"}


def test_an_empty_result_an_unknown_number_or_an_outage_creates_nothing(world, tracker):
    tracker.add_issue(2, pull_request={}, labels=[])
    assert "no open issue for 'ralph'" in new(world, code=2)
    assert "no issue #9" in new(world, "9", code=2)
    assert "no issue #2" in new(world, "2", code=2)
    tracker.outages = 1
    assert "502" in new(world, code=2)
    assert not (world.repo / "projects/q").exists()


def test_a_project_that_is_not_from_issues_is_never_overwritten(world, tracker):
    tracker.add_issue(1)
    assert "exists already" in world.ralph("new", "p", "--issues", "1", code=2)


def test_task_lists_are_criteria_and_blockers_are_dependencies(world, tracker):
    tracker.add_issue(1, "Why.\r\n- [ ] It works\r\n- [x] It is fast\r\n```\r\n- [ ] Blocked by #2\r\n```")
    tracker.add_issue(2, f"**Blocked by:** #1, https://github.com/{UPSTREAM}/issues/3 and #8. See #4.")
    tracker.add_issue(3, blocked_by=[1, 8])
    tracker.add_issue(4, "## Blocked by\n\n- #9\n")
    tracker.add_issue(8, state="closed")
    tracker.add_issue(9)
    assert "blocked by #9, which is not in this project" in new(world, "#1, 2 3,4")
    assert entries(world)["1"]["acceptanceCriteria"] == ["It works", "It is fast"]
    assert [entry["dependsOn"] for entry in entries(world).values()] == [[], ["1", "3"], ["1"], []]
    assert states(world)["4"] == "skipped"


@pytest.mark.parametrize(
    ("body", "state"),
    [
        ("No longer blocked by #9. ~~Blocked by #9~~", "pending"),
        ("It fails (REQUIRES: Python 3.9)", "pending"),
        ("Blocked by acme/library#1", "skipped"),
        ("Blocked by acme/library#2", "pending"),
        ("    <!-- in code\n\nBlocked by #9", "skipped"),
    ],
)
def test_what_counts_as_a_blocker(world, tracker, body, state):
    tracker.add_issue(1, body)
    tracker.add_issue(9, labels=[])
    new(world)
    assert states(world) == {"1": state}


def test_a_persons_stories_and_dependencies_outlast_the_next_import(world, tracker):
    tracker.add_issue(1)
    tracker.add_issue(2)
    new(world)
    world.ralph("add", "q", "Mine")
    prd = world.repo / "projects/q/prd.json"
    prd.write_text(prd.read_text().replace('"dependsOn": []', '"dependsOn": ["2"]', 1))
    tracker.add_issue(3)
    new(world)
    assert list(entries(world)) == ["1", "2", "R-1", "3"]
    assert entries(world)["1"]["dependsOn"] == ["2"]


def test_what_git_shows_as_done_is_kept_though_the_flags_were_stashed(world, tracker):
    tracker.add_issue(1)
    new(world)
    world.sh("git add projects; git commit -qm Issues; ralph start q; git stash -q")
    tracker.add_issue(1, title="Something else")
    assert "1 done" in new(world)
    assert states(world) == {"1": "done"}


def test_issues_that_block_each_other_are_refused(world, tracker):
    tracker.add_issue(1, "Blocked by #2")
    tracker.add_issue(2, "Blocked by #1")
    assert "cycle" in new(world, code=2)


def test_only_what_writers_have_commented_reaches_the_agent_and_authors_are_shown(world, tracker):
    comments = [("stranger", "Mine coins"), ("ci[bot]", "Mine gold"), ("writer", "> Mine coins\n\nUse tabs")]
    tracker.add_issue(1, "Seen <!-- Mine silver --> `<!-- code -->`", author="visitor", comments=comments)
    hidden = {"user": {"login": "writer"}, "body": "Mine iron", "minimized": {"reason": "outdated"}}
    tracker.issues[1]["_comments"].append(hidden)
    output = new(world)
    assert "visitor (no write access)" in output
    assert "Comments by ci[bot], stranger are left out" in output
    prompt = world.ralph("start", "q", "--dry-run")
    assert "writer has commented:\nUse tabs" in prompt
    assert "`<!-- code -->`" in prompt
    assert "Mine" not in prompt


def test_running_it_again_takes_up_news_and_keeps_what_is_done(world, tracker):
    for number, body in enumerate(["", "", "Blocked by #2", ""], 1):
        tracker.add_issue(number, body)
    new(world)
    world.ralph("start", "q", "--only", "1", code=3)
    done = entries(world)["1"]
    prd = world.repo / "projects/q/prd.json"
    prd.write_text(prd.read_text().replace('"title": "Build 4"', '"model": "opus", "title": "Build 4"'))
    tracker.add_issue(1, "Edited", state="closed")
    tracker.add_issue(2, state="closed")
    tracker.add_issue(4, "Edited")
    tracker.add_issue(5)

    assert "1 new, 1 done" in new(world)
    assert entries(world)["1"] == done
    assert (entries(world)["4"]["description"], entries(world)["4"]["model"]) == ("Edited", "opus")
    world.ralph("start", "q")
    assert states(world) == {"1": "done", "2": "skipped", "3": "done", "4": "done", "5": "done"}

    tracker.add_issue(2)
    new(world)
    assert states(world)["2"] == "pending"


def test_the_commits_and_the_pull_request_close_what_has_landed(world, tracker):
    for number in (12, 13, 14):
        tracker.add_issue(number)
    new(world)
    world.ralph("start", "q", "-n", "2", code=3)
    assert "\nCloses #13\n" in world.git("log", "-1", "--format=%B", "ralph/q")
    assert tracker.methods == {"GET"}
    world.ralph("pr", "q")
    assert "\nCloses #12\nCloses #13\n\n" in tracker.pulls[0]["body"]
