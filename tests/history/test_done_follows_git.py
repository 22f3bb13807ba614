"""A story is done while its change is on the branch or in the base, whatever a person does with git."""

import json
import re
import time

import pytest

from tests.support.world import BRANCH, HELD, WORK, act, story

HOTFIX = "echo x >> hotfix; git add hotfix; git commit -qm Hotfix"
SQUASH = f"git merge -q --squash {BRANCH}; git commit -qm 'First half'"
DELETE = f"git branch -qD {BRANCH}"
PRUNE = "git update-ref -d refs/ralph-landed/p; git reflog expire --expire=now --all; git gc -q --prune=now"
SHOP = 'seq -f "line %g of $RALPH_STORY_ID" 9 >> shop; echo $RALPH_STORY_ID >> notes'
LINES = "seq -f 'line number %g' 12"


@pytest.mark.parametrize(
    ("on_branch", "on_main", "gone"),
    [
        ("git reset -q --hard HEAD~", "", ["B"]),
        ("git rebase -q --onto HEAD~2 HEAD~", "", ["A"]),
        ("", DELETE, ["A", "B"]),
        ("git reset -q --soft HEAD~2; git rm -qf work/B.txt; git commit -qm Most", "", ["B"]),
        ("", f"git merge -q --squash {BRANCH}~; git commit -qm Part; {DELETE}", ["B"]),
    ],
)
def test_a_story_that_is_gone_stops_the_run_and_the_advice_brings_it_back(two_landed, on_branch, on_main, gone):
    world = two_landed
    world.on_the_branch(on_branch)
    world.sh(on_main)
    assert world.states("missing") == gone
    assert "can no longer be found" in world.ralph("status")

    output = world.start(code=3)
    assert len(world.calls()) == 2
    assert not set(gone) & set(world.passing())
    assert "--rebuild" in output
    assert "--merged" in output

    world.sh(f"git stash -q; {re.search('Restore it: +(.*)', output)[1]}; git switch -q main")
    world.start()
    assert len(world.calls()) == 3
    assert {"work/A.txt", "work/B.txt", "work/C.txt"} <= set(world.files())


def test_what_landed_outlasts_gits_pruning(two_landed):
    two_landed.sh(f"{DELETE}; git reflog expire --expire=now --all; git gc -q --prune=now")
    assert f"git branch {BRANCH} " in two_landed.ralph("status", "p")


def test_a_missing_story_is_built_again_when_asked(two_landed):
    two_landed.on_the_branch("git reset -q --hard HEAD~")
    two_landed.start("--rebuild")
    assert two_landed.landed() == two_landed.states("done") == ["A", "B", "C"]
    assert len(two_landed.calls("B")) == 2


def test_a_persons_word_that_it_was_merged_holds_also_in_a_clone(two_landed):
    world = two_landed
    world.sh(f"echo rewritten > all.txt; git add all.txt; git commit -qm 'By hand'; {DELETE}")
    assert "on your word" in world.ralph("accept", "p", "A")
    world.start("--merged")
    assert world.landed() == ["C"]
    assert "merged, on your word" in world.ralph("report", "p")
    world.commit({}, "Flags")
    assert world.clone().states("done") == ["A", "B", "C"]


@pytest.mark.parametrize(
    ("on_main", "on_branch"),
    [
        (HOTFIX, "git rebase -q main"),
        ("", "git commit -q --amend -m 'Better words'"),
        ("", "echo other > work/B.txt; git commit -qa --amend --no-edit"),
        ("", "echo other > work/B.txt; git commit -qa --amend -m 'Other words, other lines'"),
        ("", "git reset -q --soft main; git commit -qm 'All in one'"),
        (HOTFIX, "GIT_SEQUENCE_EDITOR='sed -i.x 2s/pick/fixup/' git rebase -qi main"),
    ],
)
def test_rewriting_the_branch_keeps_stories_done_and_their_commit_current(two_landed, on_main, on_branch):
    world = two_landed
    world.sh(on_main)
    world.on_the_branch(on_branch)
    tip = world.git("rev-parse", BRANCH)
    assert world.status()["stories"][1]["commit"] == tip
    assert tip[:12] in world.ralph("report", "p")
    world.start()
    assert len(world.calls()) == 3
    assert tip[:12] in world.entries()["B"]["notes"]


@pytest.mark.parametrize("then", ["", DELETE])
@pytest.mark.parametrize(
    "merge",
    [
        SQUASH,
        f"git merge -q --squash {BRANCH}; git commit -q --no-edit",
        f"git merge -q --no-edit {BRANCH}",
        f"git cherry-pick main..{BRANCH}",
    ],
)
def test_after_any_kind_of_merge_the_work_goes_on_from_the_base(two_landed, merge, then):
    world = two_landed
    world.sh(f"{HOTFIX}; {merge}; echo changed > work/A.txt; git commit -qm Again work; {then}")
    assert world.states("done") == ["A", "B"]
    assert "ralph sync" not in world.ralph("status", "p")
    world.start()
    assert world.git("log", "--format=%s", f"main..{BRANCH}") == "feat: [C] Build C"
    assert world.git("merge-base", "main", BRANCH) == world.git("rev-parse", "main")


def test_a_squash_holds_stories_that_overwrote_moved_and_deleted_each_others_lines(world):
    acts = {
        "A": [act("echo one > a; echo scaffold > b; printf '\\0\\1' > logo.bin")],
        "B": [act("echo two > a; mv b c; printf '\\0\\2' > logo.bin")],
        "C": [act("rm c")],
        "D": [act("chmod +x a")],
    }
    world.project("A", "B", "C", "D", acts=acts).start()
    world.sh(f"{SQUASH}; {DELETE}")
    assert {each["commit"] for each in world.status()["stories"]} == {world.git("rev-parse", "main")}


def test_a_squash_may_have_a_reviewers_small_change(world):
    world.project(acts={"A": [act(f"{LINES} > a")]}).start()
    world.sh(f"git merge -q --squash {BRANCH}; sed -i.x 3s/line/row/ a; git commit -qm Squash a; {DELETE}")
    assert world.states("done") == ["A"]


def test_a_rival_change_to_the_same_line_is_not_taken_for_the_story(world):
    world.project(files={"a": "a long line that both sides replace\n"}, acts={"A": [act("echo x > a")]}).start()
    world.sh(f"echo y > a; git commit -qm Rival a; {DELETE}")
    assert world.states("missing") == ["A"]


def test_a_persons_commit_after_the_squash_is_not_left_behind(two_landed):
    two_landed.sh(SQUASH)
    two_landed.commit_on_branch({"mine.txt": "x"})
    two_landed.start()
    assert "mine.txt" in two_landed.files()


def test_a_pushed_branch_goes_on_after_a_squash_without_a_forced_push(two_landed):
    world = two_landed.with_remote()
    world.sh(f"git push -q origin {BRANCH}; {SQUASH}; {HOTFIX}")
    world.start()
    world.git("push", "-q", "origin", BRANCH)
    assert world.git("diff", "--name-only", "main", BRANCH) == "work/C.txt"


def test_a_merge_on_the_forge_counts_once_it_is_fetched(two_landed):
    world = two_landed.with_remote()
    world.sh(f"{SQUASH}; git push -q origin main; git reset -q --keep HEAD~; {DELETE}")
    assert "goes on" not in world.ralph("status", "p")
    world.start()
    assert world.git("rev-parse", f"{BRANCH}~") == world.git("rev-parse", "origin/main")


def test_a_story_that_only_the_base_has_is_merged_in_before_more_is_built(two_landed):
    world = two_landed
    world.sh(f"git cherry-pick {BRANCH}")
    world.on_the_branch("git reset -q --hard HEAD~")
    world.start()
    assert "work/B.txt" in world.files(f"{BRANCH}~")
    assert len(world.calls()) == 3


@pytest.mark.parametrize(
    ("on_main", "on_branch"),
    [
        ("", "git revert --no-edit HEAD"),
        ("", "git revert --no-commit HEAD; git commit -qm 'Not wanted'"),
        (HOTFIX, "git revert --no-edit HEAD; git rebase -q main"),
        (f"git merge -q {BRANCH}; git revert --no-edit HEAD", ""),
    ],
)
def test_a_revert_counts_as_undo_here_and_in_a_clone(two_landed, on_main, on_branch):
    world = two_landed
    world.sh(on_main)
    world.on_the_branch(on_branch)
    assert "Taken out: B" in world.start(code=3)
    assert world.passing() == ["A"]
    world.clone().start(code=3)
    assert len(world.calls()) == 2
    world.ralph("retry", "p", "B")
    world.start()
    assert "work/B.txt" in world.files()


@pytest.mark.parametrize("merge", [SQUASH, f"git merge -q --no-ff --no-edit {BRANCH}"])
def test_reverting_the_merge_takes_all_out_and_reverting_that_brings_it_back(two_landed, merge):
    world = two_landed
    world.sh(f"{merge}; git revert --no-edit -m1 HEAD")
    world.start(code=3)
    assert world.states("skipped") == ["A", "B"]
    world.sh("git revert --no-edit HEAD")
    world.start()
    assert len(world.calls()) == 3


def test_a_story_that_was_undone_before_the_squash_stays_out(two_landed):
    world = two_landed
    world.ralph("undo", "p", "B")
    world.sh(f"{SQUASH}; {DELETE}")
    world.ralph("skip", "p", "C")
    world.ralph("add", "p", "Another")
    world.start(code=3)
    assert world.states("skipped") == ["B", "C"]


def test_a_squash_that_quotes_the_messages_is_enough_when_the_commits_are_pruned(two_landed):
    two_landed.sh(f"git merge -q --squash {BRANCH}; git commit -q --no-edit; {DELETE}; {PRUNE}")
    assert two_landed.states("done") == ["A", "B"]
    assert two_landed.clone().states("done") == ["A", "B"]


def test_a_fresh_clone_goes_on_from_the_remotes_branch(two_landed):
    world = two_landed.clone()
    assert "Going on from origin/ralph/p" in world.start()
    assert world.landed() == world.passing() == ["A", "B", "C"]
    assert len(world.calls()) == 3
    assert "journal is elsewhere" in world.ralph("report", "p")


def test_committed_flags_are_not_believed_in_a_clone_that_lacks_the_branch(two_landed):
    two_landed.commit({}, "Flags")
    world = two_landed.clone("--single-branch", "--no-local")
    assert "git fetch" in world.start(code=3)
    assert len(world.calls()) == 2


def test_a_shallow_clone_is_refused_where_it_hides_stories(two_landed):
    world = two_landed.clone("--depth=1", "--no-single-branch", "--no-local")
    assert "git fetch --unshallow" in world.start(code=2)


def test_what_another_clone_has_pushed_is_pulled_and_not_built_again(two_landed):
    world, first = two_landed.with_remote(), two_landed.repo
    world.clone().start()
    world.git("push", "-q", str(world.folder / "remote.git"), BRANCH)
    world.move_to(first).git("fetch", "-q")
    world.sh(re.search("Pull it: +(.*)", world.start(code=3))[1])
    world.start()
    assert len(world.calls()) == 3


@pytest.mark.parametrize("is_cloned", [False, True])
@pytest.mark.parametrize("then", ["", SQUASH, DELETE])
def test_a_new_prd_that_reuses_the_ids_inherits_nothing(two_landed, then, is_cloned):
    world = two_landed
    world.sh(then)
    stories = [story(name, acceptanceCriteria=["Something new"]) for name in "AB"]
    world.commit({"projects/p/prd.json": json.dumps({"userStories": stories})}, "The next PRD")
    world.script({"*": [act('touch "$RALPH_STORY_ID.new"')]})
    world = world.clone() if is_cloned else world
    assert [each["attempts"] for each in world.status()["stories"]] == [0, 0]
    world.start()
    assert {"A.new", "B.new"} <= set(world.files())
    assert "built already" not in world.calls()[-1].prompt


def test_nor_does_another_project_with_the_very_same_words(world):
    world.project().start()
    world.sh(f"git merge -q {BRANCH}; mkdir projects/q; git show HEAD:projects/p/prd.json > projects/q/prd.json")
    assert world.status("q")["stories_complete"] == 0


def test_the_second_commit_of_a_retried_story_is_not_stood_in_for_by_the_first(world):
    world.project(acts={"A": [act(), act("touch again")]}).start()
    world.ralph("retry", "p", "A")
    world.start()
    world.on_the_branch("git reset -q --hard HEAD~")
    assert world.states("missing") == ["A"]


def test_an_agents_summary_cannot_take_a_story_out(world):
    world.project("A", "B").start("--once", code=3)
    forged = f'Done.\nThis reverts commit {world.git("rev-parse", BRANCH)}.\nRevert "feat: [A] Build A"'
    world.script({"B": [act(WORK, f"---RALPH_STATUS---\nSTATUS: COMPLETE\nSUMMARY: {forged}\n---END_RALPH_STATUS---")]})
    world.start()
    assert world.states("done") == ["A", "B"]


def test_a_reset_during_a_run_stops_it_and_keeps_the_work_in_flight(world):
    run = world.project("A", story("B", "A"), acts={"B": [HELD]}).spawn_until_busy()
    world.git("branch", "-f", BRANCH, "main")
    assert world.states("missing") == ["A"]
    world.let_go()
    assert run.wait() == 3
    assert world.landed() == []
    assert "work/B.txt" in world.files("refs/ralph/p/B")


def test_nothing_lands_on_a_story_that_was_reverted_meanwhile(world):
    run = world.project("A", story("B", "A"), acts={"B": [HELD]}).spawn_until_busy()
    world.on_the_branch("git revert --no-edit HEAD")
    world.let_go()
    assert run.wait() == 3
    assert world.landed() == ["A"]


def test_another_branch_that_lacks_the_stories_is_refused_before_anything_changes(two_landed):
    assert f"git branch other {BRANCH}" in two_landed.start("--branch", "other", code=2)
    assert two_landed.states("done") == ["A", "B"]
    two_landed.git("branch", "-m", BRANCH, "other")
    two_landed.start("--branch", "other")
    assert two_landed.landed("other") == ["A", "B", "C"]


@pytest.mark.parametrize("dropped", ["shop", "."])
def test_a_trailer_does_not_stand_in_for_the_code(world, dropped):
    world.project("A", "B", acts={"*": [act(SHOP)]}).start()
    world.on_the_branch(f"git checkout -q HEAD~ -- {dropped}; git commit -q --amend --no-edit --allow-empty")
    assert world.states("missing") == ["B"]


def test_nor_in_a_squash_that_left_the_story_out(two_landed):
    world = two_landed
    world.sh(f"git merge -q --squash {BRANCH}; git rm -qf work/B.txt; git commit -q --no-edit")
    world.start()
    assert "work/B.txt" in world.files()
    world.sh(DELETE)
    assert world.states("missing") == ["B", "C"]


def test_but_a_rebase_may_take_it_to_a_renamed_file(world):
    world.project(files={"shop": "old\n" * 50}, acts={"A": [act(SHOP)]}).start()
    world.sh("git mv shop store; git commit -qm Rename shop store")
    world.on_the_branch("git rebase -q main")
    assert world.states("done") == ["A"]


def test_an_amend_that_the_squash_lacks_is_not_left_behind(two_landed):
    world = two_landed
    pushed = world.git("rev-parse", BRANCH)
    world.on_the_branch("echo mine > mine.txt; git add .; git commit -q --amend --no-edit")
    world.sh(f"git merge -q --squash {pushed}; git commit -q --no-edit")
    world.start()
    assert "mine.txt" in world.files()


def test_a_merge_of_the_branch_with_its_old_self_is_not_taken_for_a_merge_into_the_base(two_landed):
    world = two_landed
    old = world.git("rev-parse", BRANCH)
    world.sh(HOTFIX)
    world.on_the_branch(f"git rebase -q main; git merge -q --no-edit {old}")
    assert "Merged:" not in world.start()
    assert {"work/A.txt", "work/B.txt"} <= set(world.files())


def test_after_a_squash_with_a_reviewers_commit_no_push_needs_force(two_landed):
    world = two_landed.with_remote()
    world.commit_on_branch({"suggestion": "A reviewer's\n"})
    world.sh(f"git push -q origin {BRANCH}; git merge -q --squash {BRANCH}; git commit -q --no-edit")
    world.git("branch", "-f", BRANCH, f"{BRANCH}~")
    world.start()
    world.git("push", "-q", "origin", BRANCH)


@pytest.mark.parametrize("squash", [SQUASH, f"git merge -q --squash {BRANCH}; git commit -q --no-edit"])
def test_a_revert_of_the_squash_counts_whatever_its_message(two_landed, squash):
    two_landed.sh(f"{squash}; {HOTFIX}; git revert -n HEAD~; git commit -qm 'Reverts acme/shop#1'")
    assert two_landed.states("skipped") == ["A", "B"]


def test_a_revert_that_was_reverted_outlasts_a_rebase(two_landed):
    two_landed.sh(HOTFIX)
    two_landed.on_the_branch("git revert --no-edit HEAD; git revert --no-edit HEAD; git rebase -q main")
    assert two_landed.states("done") == two_landed.clone().states("done") == ["A", "B"]


def test_after_a_renaming_the_advice_names_the_branch(two_landed):
    two_landed.git("branch", "-m", BRANCH, "mine")
    assert "ralph start p --branch mine" in two_landed.ralph("status", "p")


@pytest.mark.parametrize("is_a_revert", [True, False])
def test_a_persons_commit_is_not_taken_for_one_that_the_base_has_taken_back(two_landed, is_a_revert):
    world = two_landed
    world.sh(f"git merge -q --no-ff --no-edit {BRANCH}")
    if is_a_revert:
        world.sh("git revert --no-edit -m1 HEAD; git revert --no-edit HEAD")
    else:
        world.sh("git rm -q work/B.txt; git commit -qm Out; git checkout HEAD~ work; git commit -qm In")
    date = "" if is_a_revert else f"--date=@{int(time.time()) + 60}"
    world.on_the_branch(f"git rm -q work/B.txt; git commit -qm Mine {date}")
    mine = world.git("rev-parse", BRANCH)
    world.start(code=None)
    assert mine in world.git("rev-list", BRANCH)


def test_a_story_that_is_gone_is_missed_though_a_revision_is_queued(world):
    world.project(acts={"A": [act(), act("echo yellow > star")]}).start()
    world.ralph("revise", "p", "A", "Make the star yellow")
    world.git("branch", "-f", BRANCH, "main")
    assert "Restore it" in world.start(code=3)
    assert world.states("missing") == ["A"]
    assert len(world.calls()) == 1

    world.start("--rebuild")
    assert "Make the star yellow" in world.calls()[1].prompt
    assert world.git("log", "-1", "--format=%s", BRANCH).endswith("Build A")


def test_a_story_that_is_reverted_stays_out_though_a_revision_is_queued(world):
    world.project().start()
    world.ralph("revise", "p", "A", "Make the star yellow")
    world.on_the_branch("git revert --no-edit HEAD")
    world.start(code=3)
    assert world.states("skipped") == ["A"]
    assert len(world.calls()) == 1

    world.ralph("retry", "p", "A")
    world.start()
    assert world.states("done") == ["A"]
