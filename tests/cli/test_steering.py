import json
import subprocess

from tests.support.world import BLOCKED, HELD, RALPH, RED, act, story, until


def test_pause_waits_for_the_call_in_flight_and_resume_goes_on(world):
    run = world.project("A", "B", acts={"A": [HELD]}).spawn_until_busy()
    world.ralph("pause", "p")
    world.let_go()
    until(lambda: world.saved_status()["status"] == "paused")
    assert world.passing() == ["A"] and not world.calls("B")

    world.ralph("resume", "p")
    assert run.wait() == 0


def test_a_pause_during_setup_holds_the_call_back(world):
    setup = 'test -z "$RALPH_STORY_ID" || { touch "$NOTES/busy"; until [ -e "$NOTES/go" ]; do sleep 0.05; done; }'
    world.project(setup=[setup]).spawn_until_busy()
    world.ralph("pause", "p")
    until(lambda: "Asked to pause" in world.output())
    world.let_go()
    until(lambda: world.saved_status()["status"] == "paused")

    assert world.calls() == []


def test_a_story_added_during_a_call_can_be_steered_and_a_half_saved_edit_is_left_alone(world):
    run = world.project(acts={"A": [HELD]}).spawn_until_busy()
    world.write(world.prd, "[{")
    world.ralph("hint", "p", "--force is fine")
    until(lambda: "Asked to hint --force" in world.output())
    assert world.prd.read_text() == "[{"

    world.write(world.prd, json.dumps([story("A"), story("B")]))
    until(lambda: "Took up" in world.output())
    world.ralph("skip", "p", "B")
    world.let_go()
    assert run.wait() == 3 and world.landed() == ["A"]


def test_stop_lets_the_call_in_flight_land(world):
    run = world.project("A", "B", acts={"A": [HELD]}).spawn_until_busy()
    world.ralph("stop")
    world.let_go()
    assert run.wait() == 3 and world.landed() == ["A"]
    assert "not running" in world.ralph("stop")


def test_stop_now_keeps_the_work(world):
    run = world.project(acts={"A": [HELD]}).spawn_until_busy()
    world.ralph("stop", "p", "--now")
    assert run.wait() == 3 and "half.txt" in world.files(world.stories()["A"].work_ref)


def test_reset_on_a_live_run_drops_the_call_keeps_its_work_and_goes_on(world):
    run = world.project(acts={"A": [HELD, act()]}).spawn_until_busy()
    world.ralph("start", "--reset")
    assert run.wait() == 0 and "half.txt" in world.files()


def test_a_hint_answers_a_blocked_story_on_a_stopped_run(world):
    world.project("A", story("B", "A"), acts={"A": [BLOCKED, act()]}).start(code=3)
    world.ralph("hint", "p", "--story", "a", "The key is in [/vault] $(x)")
    assert world.stories()["A"].state == "pending"
    world.start()
    assert "The key is in [/vault] $(x)" in world.calls("A")[1].prompt and "vault" not in world.calls("B")[0].prompt


def test_a_hint_for_all_reaches_a_live_run_and_queues_what_is_blocked(world):
    run = world.project("A", "B", acts={"A": [BLOCKED, act()], "B": [HELD]}).spawn_until_busy()
    world.ralph("hint", "p", "Use", "pnpm")
    world.let_go()
    assert run.wait() == 0 and "Use pnpm" in world.calls("A")[1].prompt


def test_a_hint_that_comes_during_the_call_still_answers_its_question(world):
    run = world.project(acts={"A": [{**HELD, "say": BLOCKED["say"]}, act()]}).spawn_until_busy()
    world.ralph("hint", "p", "--story", "A", "It is in the vault")
    world.let_go()
    assert run.wait() == 0 and "vault" in world.calls()[1].prompt


def test_skip_ends_a_running_story_and_retry_brings_it_back(world):
    run = world.project("A", "B", acts={"A": [HELD, act()]}).spawn_until_busy()
    world.ralph("skip", "p", "A")
    assert run.wait() == 3 and world.landed() == ["B"]

    world.ralph("retry", "p", "A")
    world.start()
    assert "half.txt" in world.files()


def test_retry_reopens_a_finished_story_on_a_live_or_a_stopped_run(world):
    acts = {"A": [act("echo more >> a.txt")], "B": [HELD]}
    run = world.project("A", "B", acts=acts).spawn_until_busy()
    world.ralph("retry", "p", "A")
    world.let_go()
    assert run.wait() == 0

    world.ralph("retry", "p", "A")
    assert world.passing() == ["B"]
    world.start()
    assert world.landed() == ["A", "B", "A", "A"]


def test_accept_is_still_subject_to_the_checks(world):
    world.project("A", story("B", "A"), acts={"A": [RED]}).start(code=3)
    world.ralph("accept", "p", "A", code=3)
    assert world.landed() == [] and world.stories()["A"].state == "parked" and len(world.calls()) == 3
    assert "Only a parked story" in world.ralph("accept", "p", "B", code=2)
    assert "no story 'Z'" in world.ralph("retry", "p", "Z", code=2)


def test_accept_lands_on_a_live_run(world):
    run = world.project("A", "B", acts={"A": [BLOCKED], "B": [HELD]}).spawn_until_busy()
    world.ralph("accept", "p", "A")
    world.let_go()
    assert run.wait() == 0 and "begun.txt" in world.files()


def test_logs_are_rendered_raw_by_story_and_followed(world):
    world.project("A", "B", "C", acts={"A": [RED, act()], "B": [HELD]}).spawn_until_busy()
    follower = subprocess.Popen(
        [*RALPH, "logs", "-f"], cwd=world.repo, env=world.env, stdout=subprocess.PIPE, text=True
    )
    assert "0003-B" in follower.stdout.readline()
    world.let_go()
    assert "0004-C" in follower.communicate()[0]

    rendered = world.ralph("logs", "p", "A")
    assert "work/A.txt:BROKEN" in rendered and "Landed as" in rendered and "0003-B" not in rendered
    assert json.loads(world.ralph("logs", "p", "C", "--raw").splitlines()[-1])["type"] == "result"


def test_a_detached_run_goes_on_by_itself_and_is_listed_from_anywhere(world):
    assert "in the background" in world.project(acts={"A": [HELD]}).start("--detach")
    listed = world.ralph("status", cwd=world.home)
    assert str(world.repo) in listed and "running" in listed
    world.let_go()
    until(lambda: world.saved_status()["status"] == "complete")


def test_status_lists_every_project_with_what_needs_a_person(world):
    world.project(files={"projects/bad/prd.json": "{"}, acts={"A": [BLOCKED]}).start(code=3)
    output = world.ralph("status")
    assert "Provide the deploy key" in output and "projects/bad/prd.json: line 1" in output
    assert world.ralph("start", "p", "--status") == world.ralph("status", "p") == world.ralph("monitor", "p")


def test_status_of_a_prd_that_never_ran_is_whole_and_writes_nothing(world):
    status = world.project(calls=7).status()
    expected = {"version": 1, "status": "created", "loop_count": 0, "current_story": None, "max_calls_per_hour": 7}
    assert expected.items() <= status.items() and status["circuit"] == {"state": "CLOSED", "reason": None}
    assert world.git("status", "--porcelain", "--ignored") == "" and not (world.home / ".local").exists()


def test_project_names_complete_in_the_shell(world):
    world.project(files={"projects/quux/prd.json": ""})
    env = {"_RALPH_COMPLETE": "bash_complete", "COMP_WORDS": "ralph start q", "COMP_CWORD": "2"}
    assert world.ralph(env=env).split() == ["plain,quux"]


def test_the_demo_catches_a_false_claim_and_a_bent_test_and_needs_no_git_identity(world):
    (world.home / ".gitconfig").unlink()
    output = world.ralph("demo", cwd=world.home, env={"TMPDIR": str(world.folder)})
    assert "[scripted agent]" in output and "US-002 is not done" in output and "4 of 4 stories done" in output
    assert "US-003 is not done: it weakens the checks" in output and "(4 proven)" in output
    assert "\x1b" not in output and not list(world.home.iterdir())
