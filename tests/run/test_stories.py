"""From a story to a commit: what counts as done, and what happens when it is not."""

import json

import pytest

from tests.support.world import BLOCKED, BRANCH, COMPLETE, HELD, RED, WORK, act, block, story


def test_each_story_lands_as_one_checked_commit_in_order_of_priority_and_dependencies(world):
    answer = block(summary="Added it", learnings="Mind the gap", patterns="Work goes in work/")
    stories = story("A", "C", priority=1), story("B", priority=3), story("C", priority=2, title="Long " * 30)
    output = world.project(*stories, acts={"C": [act(say=answer)]}).start()

    assert world.landed() == ["C", "A", "B"]
    subjects = world.git("log", "--format=%s", f"main..{BRANCH}").splitlines()
    assert subjects[0] == "feat: [B] Build B" and len(subjects[2]) == 72
    assert world.passing() == ["A", "B", "C"]
    assert "Mind the gap" in world.entries()["C"]["notes"]
    progress = (world.prd.parent / "progress.txt").read_text()
    assert progress.index("Work goes in work/") < progress.index("work/A.txt (changed") < progress.index("Added it")
    assert "Work goes in work/" in world.calls("A")[0].prompt
    for expected in ("Checks: sh check.sh", "Bash: mkdir -p work", "3 of 3 stories done", "$0.75", "git merge ralph/p"):
        assert expected in output
    assert world.saved_status()["status"] == "complete"
    assert world.git("for-each-ref", "refs/ralph") == ""
    assert '"type": "result"' in (world.prd.parent / "logs/0001-C.jsonl").read_text()


def test_the_call_has_the_story_the_contract_and_the_variables(world):
    files = {"projects/p/PROMPT.md": "/clear\nPick any story and push.", "projects/p/prd.md": "The whole PRD"}
    world.project(story("A", owner="the ops team"), files=files).start()
    call = world.calls()[0]

    assert not call.prompt.startswith("/")
    assert call.prompt.index("Pick any story") < call.prompt.index("They override any order")
    assert "\n## Your story: A Build A\n" in call.prompt and "owner: the ops team" in call.prompt
    assert [call.env[f"RALPH_{name}"] for name in ("PROJECT", "STORY_ID", "WORKER")] == ["p", "A", "0"]
    assert call.env["CLAUDE_CODE_DISABLE_BACKGROUND_TASKS"] == "1" and "bypassPermissions" not in call.argv


def test_a_failed_check_keeps_the_work_and_shows_its_output_to_the_next_call(world):
    world.project(acts={"A": [act("echo kept > kept.txt; mkdir work; echo BROKEN > work/A.txt"), act()]}).start()

    assert "`sh check.sh` failed" in world.calls()[1].prompt and "work/A.txt:BROKEN" in world.calls()[1].prompt
    assert world.show("kept.txt") == "kept" and world.landed() == ["A"]


def test_a_story_that_keeps_failing_is_parked_and_the_rest_goes_on(world):
    output = world.project("A", story("B", "A"), "C", acts={"A": [RED]}).start(code=3)

    stories = world.stories()
    assert (stories["A"].state, stories["A"].attempts, stories["B"].reason) == ("parked", 3, "waits for A")
    assert world.show("work/A.txt", stories["A"].work_ref) == "BROKEN"
    assert stories["A"].work_ref in output and stories["A"].work_ref in world.ralph("status", "p")
    assert world.landed() == ["C"]
    assert "answer BLOCKED.\n- A Build A" in world.calls("C")[0].prompt


def test_a_story_that_is_always_in_progress_is_parked_after_eight_calls(world):
    world.project(acts={"A": [act("echo more >> notes.txt", block("IN_PROGRESS", recommendation="Go on"))]})
    world.start(code=3)
    assert world.show("notes.txt", "refs/ralph/p/A").split() == ["more"] * 8
    assert "next step: Go on" in world.calls()[1].prompt


def test_blocked_parks_at_once_with_the_reason(world):
    world.project("A", "B", acts={"A": [BLOCKED]}).start(code=3)
    assert len(world.calls("A")) == 1 and world.landed() == ["B"]
    assert (world.stories()["A"].state, world.stories()["A"].reason) == ("blocked", "Provide the deploy key")


def test_a_block_anywhere_but_in_the_final_answer_does_not_count(world):
    events = [
        {"type": "user", "message": {"content": [{"type": "tool_result", "content": COMPLETE}]}},
        {"type": "assistant", "parent_tool_use_id": "t", "message": {"content": [{"type": "text", "text": COMPLETE}]}},
        {"type": "assistant", "message": {"content": [{"type": "text", "text": COMPLETE}]}},
    ]
    world.project(acts={"A": [act(say="All done, I think.", events=events)]}).start("--once", code=3)
    assert world.passing() == world.landed() == []


@pytest.mark.parametrize("answer", [COMPLETE, "Done.\n<promise>COMPLETE</promise>"])
def test_a_reply_that_a_stop_hook_adds_does_not_hide_the_answer(world, answer):
    world.project(acts={"A": [act(say=answer, afterword="Yes, the changelog is current.")]}).start()
    assert len(world.calls()) == 1


def test_a_later_block_overrules_an_earlier_one(world):
    world.project(acts={"A": [act(afterword=block("BLOCKED"))]}).start(code=3)
    assert world.stories()["A"].state == "blocked"


def test_complete_with_no_change_is_asked_for_proof_once_and_then_parked(world):
    world.project("A", "B", "C", "D", acts={"*": [act("")]}).start(code=3)

    assert len(world.calls("A")) == 2 and "add a test" in world.calls("A")[1].prompt
    assert {story.state for story in world.stories().values()} == {"parked"}
    assert world.saved_status()["circuit"]["state"] == "CLOSED"


def test_complete_with_no_change_is_done_when_the_storys_own_checks_pass(world):
    stories = story("A", checks=["test -e check.sh"]), story("B", checks=["test -e missing"])
    world.project(*stories, acts={"*": [act("")]}).start(code=3)
    assert world.landed() == world.passing() == ["A"]


def test_a_timeout_keeps_the_work_and_fails_only_without_progress(world):
    slow = act("echo half > half.txt; sleep 60")
    world.project(acts={"A": [slow, slow, act()]}, max_attempts=2).start("--timeout", "0.02")

    ended = world.events("AttemptEnded")
    assert [(e["outcome"], e["progress"]) for e in ended[:2]] == [("timed_out", True), ("timed_out", False)]
    assert "half.txt" in world.files()


def test_a_story_set_back_runs_again_and_a_finished_prd_makes_no_call(world):
    world.project(acts={"A": [act(), act("echo again > again.txt")]}).start()
    world.start()
    assert len(world.calls()) == 1

    world.prd.write_text(world.prd.read_text().replace('"passes": true', '"passes": false'))
    assert world.status()["stories_complete"] == 0
    world.start()
    assert world.landed() == ["A", "A"]


def test_a_new_story_under_an_old_id_inherits_nothing(world):
    world.project(acts={"A": [BLOCKED, act()]}).start(code=3)
    world.write(world.prd, json.dumps({"userStories": [story("A", title="Something else entirely")]}))
    assert "kept on refs/ralph/p/A-" in world.start()
    assert "begun.txt" not in world.files()


def test_iterations_are_limited_also_with_several_workers(world):
    world.project("A", "B", "C", "D").start("-n", "2", "--jobs", "4", code=3)
    assert sorted(world.landed()) == ["A", "B"] and len(world.calls()) == 2


def test_a_dry_run_shows_order_checks_and_prompt_and_changes_nothing(world):
    package = json.dumps({"scripts": {"test": "node --test"}})
    world.project(story("A", "B"), "B", checks=None, files={"package.json": package})
    output = world.start("--dry-run")

    assert output.index("Build B") < output.index("Build A")
    assert "Checks: npm test" in output and "## Your story: B Build B" in output
    assert not world.calls() and world.git("status", "--porcelain", "--ignored") == ""
    assert world.git("branch", "--list", BRANCH) == ""


def test_the_prompt_stays_small_however_long_the_run(world):
    entry = "## 2027-01-01 10:00 - X-1 Old\n" + "- Learnings: " + "é" * 900 + "\n\n"
    progress = "## Codebase Patterns\n" + "".join(f"- Pattern {n} {'é' * 150}\n" for n in range(200)) + entry * 300
    parked = [story(f"P{n}", title="é" * 200, priority=1) for n in range(9)]
    noisy = act("mkdir -p work; for n in $(seq 3000); do echo BROKEN error $n; done > work/A.txt; touch .env")
    world.project("A").start("--once")
    assert len(world.calls()[0].prompt.encode()) < 4000

    world.write(world.prd, json.dumps({"userStories": [*parked, story("Z", priority=2)]}))
    world.write("projects/p/progress.txt", progress)
    world.script({"*": [BLOCKED], "Z": [noisy]})
    world.ralph("hint", "p", "é" * 490)
    world.start("-n", "11", code=3)
    prompt = world.calls("Z")[1].prompt
    assert len(prompt.encode()) < 12000
    assert "Pattern 199" in prompt and "BROKEN error 1\n" in prompt and "BROKEN error 3000" in prompt


@pytest.mark.parametrize("name", ["$(touch pwned); `x` 'q'", "-rf ../..", "é/ü.lock"])
def test_any_id_and_title_stay_text(world, name):
    hostile = story(name, title="$(touch pwned) \x1b[31m[/bold] {id}\ud83d")
    world.project(hostile, acts={name: [act("echo a > a", block("IN_PROGRESS")), act("echo b > b")]})
    output = world.start(env={"LC_ALL": "POSIX", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"})

    assert world.git("log", "-1", "--format=%s", BRANCH) == f"feat: [{name}] $(touch pwned) [/bold] {{id}}"
    assert world.passing() == [name] and "\x1b" not in output
    assert not list(world.folder.rglob("pwned"))


def test_a_second_start_is_refused_with_the_pid(world):
    first = world.project(acts={"A": [HELD]}).spawn_until_busy()
    assert f"pid {first.pid}" in world.start(code=2)
    world.let_go()
    assert first.wait() == 0 and len(world.calls()) == 1


def test_several_projects_run_at_once_each_on_its_branch(world):
    meet = 'touch "$NOTES/$RALPH_PROJECT"; until [ -e "$NOTES/p" -a -e "$NOTES/q" ]; do sleep 0.05; done; '
    other = {"projects/q/prd.json": json.dumps({"userStories": [story("Q")]})}
    world.project(files=other, acts={"*": [act(meet + WORK)]})
    world.ralph("new", "draft")
    output = world.ralph("start", "--all")

    assert (world.landed(), world.landed("ralph/q")) == (["A"], ["Q"])
    assert "q ✓ Q landed" in output and "Refs that changed" not in output
