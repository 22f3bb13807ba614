"""undo, revise, add, waiting, and the view of the whole machine."""

import json
import shutil

import pytest

from tests.support.world import BLOCKED, BRANCH, HELD, RED, WORK, act, block, story, until

YELLOW = act("echo yellow > star", block(summary="The star is yellow"))


def test_undo_adds_a_revert_names_the_dependents_and_leaves_the_story_out(two_landed):
    world = two_landed
    before = world.git("rev-parse", BRANCH)
    output = world.ralph("undo", "p", "a")
    assert "are built on it, and stay: B" in output
    assert "will not start: C" in output
    assert world.git("rev-parse", f"{BRANCH}~") == before
    assert "work/A.txt" not in world.files()
    assert world.passing() == ["B"]
    assert "was taken out by" in world.ralph("undo", "p", "A", code=2)
    world.start(code=3)
    assert len(world.calls("A")) == 1


def test_an_undo_that_conflicts_goes_to_the_agent(world):
    acts = {"A": [act("echo a > list")], "B": [act("echo b >> list")], "ralph-undo-A": [act("echo b > list")]}
    world.project("A", "B", acts=acts).start()
    commit = world.stories()["A"].commit
    world.ralph("undo", "p", "A")
    assert f"git show {commit[:12]}" in world.calls("ralph-undo-A")[0].prompt
    assert world.show("list") == "b"
    assert world.states("done") == ["B"]


def test_an_undo_that_fails_the_checks_does_not_land_by_putting_it_all_back(world):
    check = "test ! -e work/B.txt || test -e work/A.txt"
    world.project("A", "B", checks=[check], acts={"ralph-undo-A": [act("git checkout -q HEAD -- .")]}).start()
    assert "the story is still there" in world.ralph("undo", "p", "A", code=3)
    assert world.states("done") == ["A", "B"]


def test_undo_takes_one_story_out_of_a_squash(two_landed):
    two_landed.sh(f"git merge -q --squash {BRANCH}; git commit -q --no-edit; git branch -qD {BRANCH}")
    two_landed.ralph("undo", "p", "B")
    assert two_landed.git("diff", "--name-status", "main", BRANCH) == "D\twork/B.txt"
    assert two_landed.states("done") == ["A"]


@pytest.mark.parametrize("message", ["--no-edit", "-m Squashed"])
def test_a_sync_with_a_squash_from_before_an_undo_leaves_the_story_out(two_landed, message):
    world = two_landed
    merged = world.git("rev-parse", BRANCH)
    world.ralph("undo", "p", "B")
    world.sh(f"git merge -q --squash {merged}; git commit -q {message}")
    assert "git merge" not in world.start(code=3)
    for name in ("first", "second"):
        world.sh(f"echo x > {name}; git add {name}; git commit -qm Hotfix")
        world.ralph("sync", "p", code=None)
        assert world.git("rev-parse", f"{BRANCH}^2") == world.git("rev-parse", "main")
        assert world.git("diff", "--name-status", "main", BRANCH) == "D\twork/B.txt"
        assert world.states("done") == ["A"]
    assert world.clone().states("done") == ["A"]


def test_a_sync_with_a_squash_of_earlier_stories_needs_no_agent(world):
    world.project("A", "B", acts={"A": [act("echo a > list")], "B": [act("echo b > list")]}).start()
    world.sh(f"git merge -q --squash {BRANCH}~; git commit -qm Squashed")
    world.ralph("sync", "p")
    assert world.show("list") == "b"
    assert not world.calls("ralph-sync")


def test_undo_and_revise_refuse_what_has_not_landed(two_landed):
    assert "it is pending" in two_landed.ralph("undo", "p", "C", code=2)
    assert "ralph hint" in two_landed.ralph("revise", "p", "C", "Yellow", code=2)
    assert "empty" in two_landed.ralph("revise", "p", "A", " ", code=2)


def test_a_revision_is_a_second_commit_that_says_what_changed(world):
    world.project(acts={"A": [act(say=block(summary="Drew a star")), YELLOW]}).start()
    first = world.git("rev-parse", BRANCH)
    world.ralph("revise", "p", "A", "Make the star yellow")
    assert world.passing() == []
    world.start()

    for told in ("Make the star yellow", f"git show {first[:12]}", "work/A.txt", "Drew a star"):
        assert told in world.calls()[1].prompt
    assert world.git("log", "-1", "--format=%s", BRANCH) == "feat: [A] Make the star yellow"
    report = world.ralph("report", "p")
    for shown in (first[:12], world.git("rev-parse", BRANCH)[:12], "Make the star yellow"):
        assert shown in report

    world.ralph("undo", "p", "A")
    assert world.git("diff", "main", BRANCH) == ""


def test_a_reverted_revision_leaves_the_story_done_and_a_lost_one_is_made_again(world):
    world.project(acts={"A": [act(), YELLOW]}).start()
    world.ralph("revise", "p", "A", "Yellow, please")
    world.start()
    world.on_the_branch("git revert --no-edit HEAD")
    assert world.states("done") == ["A"]
    world.on_the_branch("git reset -q --hard HEAD~2")
    world.start("--rebuild")
    assert "Yellow, please" in world.calls()[2].prompt
    assert "star" in world.files()


def test_a_revision_that_fails_can_be_called_off_and_its_work_is_not_the_next_ones(world):
    world.project(acts={"A": [act(), RED, YELLOW]}, max_attempts=1).start()
    world.ralph("revise", "p", "A", "Break it")
    world.start(code=3)
    world.ralph("skip", "p", "A")
    assert world.passing() == world.states("done") == ["A"]
    world.ralph("revise", "p", "A", "Yellow")
    world.start()
    assert "Break it" not in world.calls()[-1].prompt


def test_a_revision_must_change_something_even_if_the_storys_checks_pass(world):
    world.project(story("A", checks=["test -e work/A.txt"])).start()
    world.ralph("revise", "p", "A", "Yellow")
    assert "changed nothing" in world.start(code=3)


def test_all_work_on_a_live_run_and_a_second_revision_is_not_missed(world):
    acts = {"B": [act(), {**HELD, "sh": f"{HELD['sh']}; touch first"}, YELLOW], "C": [BLOCKED]}
    run = world.project("A", "B", "C", acts=acts).spawn("start", "p", "--wait")
    until(lambda: world.saved_status()["status"] == "waiting")
    world.ralph("revise", "p", "B", "First")
    until((world.notes / "busy").exists)
    world.ralph("revise", "p", "B", "Second")
    world.ralph("undo", "p", "A")
    world.let_go()
    until(lambda: world.landed() == ["A", "B", "B"])
    assert {"first", "star"} <= set(world.files())
    assert "work/A.txt" not in world.files()
    world.ralph("stop", "p")
    assert run.wait() == 3


def test_a_plain_retry_tells_the_agent_that_the_story_was_reopened(world):
    world.project(acts={"A": [act(), YELLOW]}).start()
    world.ralph("retry", "p", "A")
    world.start()
    assert "reopened" not in world.calls()[0].prompt
    assert "A person has reopened it" in world.calls()[1].prompt


@pytest.mark.parametrize(
    ("name", "before", "added"),
    [
        ("prd.json", '[{"id": 7, "name": "One", "status": "done"}]', '{"id": 8, "name": "Export as CSV", '),
        ("prd.md", "- [x] One\r\n", "- [ ] Export as CSV\r\n"),
        ("prd.md", "### US-009: One\n- [x] Works\n\n## Notes\n", "### US-010: Export as CSV\n"),
    ],
)
def test_add_appends_in_the_prds_own_dialect(world, name, before, added):
    world.project(files={f"projects/q/{name}": before})
    world.ralph("add", "q", "Export", "as CSV")
    assert added in (world.repo / "projects/q" / name).read_bytes().decode()
    assert [each["state"] for each in world.status("q")["stories"]] == ["done", "pending"]
    assert not world.calls()


@pytest.mark.parametrize("text", ['" }]} $(x) --once', "One\n### US-9: Two\n- [x] Three", "long " * 300])
def test_the_text_stays_one_story(world, text):
    world.project(files={"projects/q/prd.md": "### US-1: One\n- [ ] Works\n"})
    for name in "pq":
        world.ralph("add", name, text)
        assert [each["state"] for each in world.status(name)["stories"]] == ["pending"] * 2


def test_wait_goes_on_when_a_story_or_an_answer_arrives(world):
    run = world.project(acts={"A": [BLOCKED, act()]}).spawn("start", "p", "--wait")
    until(lambda: world.saved_status()["status"] == "waiting")
    assert "Waiting for an answer" in world.ralph("status", "p")
    world.ralph("add", "p", "Another")
    until(lambda: world.landed() == ["R-1"] and world.saved_status()["status"] == "waiting")
    world.sh(f"git merge -q --squash {BRANCH}; git commit -qm Squashed; git branch -qD {BRANCH}")
    world.ralph("hint", "p", "--story", "A", "Here it is")
    assert run.wait() == 0
    assert world.git("log", "--format=%s", f"main..{BRANCH}") == "feat: [A] Build A"


def test_wait_ends_when_no_question_is_left_or_the_time_is_up(world):
    world.project("A", "B", acts={"A": [BLOCKED], "B": [RED]}, max_attempts=1)
    assert "max_time" in world.start("--wait", "--max-time", "0.1", code=3)
    run = world.spawn("start", "p", "--wait")
    until(lambda: world.saved_status()["status"] == "waiting")
    world.ralph("skip", "p", "A")
    assert run.wait() == 3


def test_as_before_has_the_last_runs_options_and_only_picks_a_story(world):
    world.project("A", "B", "C").start("--once", "--branch", "mine", "--model", "small", code=3)
    world.start("--as-before", "--only", "C", code=3)
    assert world.landed("mine") == ["A", "C"]
    assert "small" in " ".join(world.calls("C")[0].argv)


def test_from_any_folder_status_lists_what_needs_its_owner_with_its_repository(world):
    world.project(files={"projects/q/prd.json": json.dumps([story("Q")])}, acts={"A": [BLOCKED]})
    world.ralph("start", "--all", code=3)
    (line,) = world.ralph("status", cwd=world.home).splitlines()[1:]
    assert str(world.repo) in line
    assert "Provide the deploy key" in line

    world.ralph("skip", "p", "A")
    assert "No project" in world.ralph("status", cwd=world.home)
    world.git("branch", "-D", "ralph/q")
    (listed,) = json.loads(world.ralph("status", "--json", cwd=world.home))
    assert (listed["project"], listed["repository"], listed["stories_complete"]) == ("q", str(world.repo), 0)


@pytest.mark.parametrize("deleted", ["projects", "."])
def test_clean_finds_the_worktrees_of_a_deleted_project(world, deleted):
    world.project().start()
    shutil.rmtree(world.repo / deleted)
    assert "removed 2 worktrees" in world.ralph("clean", cwd=world.home)
    assert not list(world.home.glob(".local/state/ralph/worktrees/p-*"))
    assert not list(world.repo.glob(".git/worktrees/*"))


def test_but_keeps_one_that_has_an_agents_files(world):
    run = world.project(acts={"A": [{**HELD, "sh": f"{WORK}; {HELD['sh']}"}]}).spawn_until_busy()
    run.kill(), run.wait()
    shutil.rmtree(world.repo)
    assert "has left files" in world.ralph("clean", cwd=world.home)
    assert list(world.home.glob(".local/state/ralph/worktrees/p-*/work/A.txt"))


def test_undo_leaves_what_a_person_has_folded_into_the_storys_commit(two_landed):
    world = two_landed
    world.on_the_branch("touch mine; git add mine; git reset -q --soft HEAD~; git commit -q --amend --no-edit")
    world.ralph("undo", "p", "A")
    assert world.git("diff", "--name-only", "main", BRANCH).split() == ["mine", "work/B.txt"]
    assert world.states("done") == ["B"]


def test_undo_of_a_story_that_was_merged_on_a_persons_word(world):
    world.project().start()
    world.git("branch", "-D", BRANCH)
    world.ralph("accept", "p", "A")
    world.commit({"work/A.txt": "done\n"}, "Pulled at last")
    world.ralph("undo", "p", "A")
    assert "work/A.txt" not in world.files()
    assert world.states("skipped") == ["A"]


def test_an_undo_does_not_land_with_the_story_left_in_and_holds_back_its_dependents(world):
    acts = {"A": [act("seq 100 109 > list")], "B": [act("echo b >> list")]}
    acts["ralph-undo-A"] = [act("git checkout -q HEAD -- .; echo tidied >> list")]
    world.project("A", "B", story("C", "A"), acts=acts).start("-n", "2", "--only", "A", "--only", "B", code=3)
    assert "the story is still there" in world.ralph("undo", "p", "A", code=3)
    assert "being taken out" in world.ralph("revise", "p", "A", "More", code=2)
    world.start(code=3)
    assert not world.calls("C")


def test_a_story_that_only_has_its_flag_cannot_be_revised(world):
    assert "ralph add" in world.project(story("A", passes=True)).ralph("revise", "p", "A", "More", code=2)
    assert world.passing() == ["A"]
