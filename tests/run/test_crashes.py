"""However a run ends, the same command goes on, and nothing is lost, repeated or left running."""

import json
import random
import signal
import sys
import time

import psutil
import pytest

from tests.support.world import BRANCH, HELD, SUPPORT, WORK, World, act, story, until

STUBBORN = act('trap "" INT TERM HUP; echo half > half.txt; touch "$NOTES/busy"; sleep 600')
DETACHED = f"{sys.executable} -c \"import subprocess as s; s.Popen(['sleep', '600'], start_new_session=True)\""
STRIPES = 4


def assert_whole(world, names):
    assert sorted(world.landed()) == sorted(world.passing()) == sorted(names)
    assert world.git("rev-list", "--count", f"main..{BRANCH}") == str(len(names))
    progress = (world.prd.parent / "progress.txt").read_text()
    assert [progress.count(f" - {name} Build") for name in names] == [1] * len(names)
    assert world.saved_status()["status"] == "complete"


@pytest.mark.parametrize(("kind", "stripe"), [*(("kill", n) for n in range(STRIPES)), ("full", 0)])
def test_misfortune_at_each_step_after_the_answer_loses_and_repeats_nothing(tmp_path, kind, stripe):
    for step in range(stripe + 1, 200, STRIPES):
        (folder := tmp_path / str(step)).mkdir()
        # Only the first call does the work, so a run that lost it could not land it.
        world = World(folder).project(
            permissions="edits", acts={"A": [act(f'{WORK}; touch "$NOTES/answered"'), act("")]}
        )
        world.start(code=None, command=[sys.executable, SUPPORT / "misfortune.py", kind, str(step)])
        if world.code == 0:
            break
        assert world.code in ((-signal.SIGKILL,) if kind == "kill" else (2, 3))
        json.loads(world.prd.read_text())
        leases = (path.read_text() for path in world.repo.glob(".git/worktrees/*/ralph-loan.json"))
        answer_saved = world.events("WorkSaved") or any("COMPLETE" in lease for lease in leases)
        output = world.start()
        assert_whole(world, ["A"])
        assert world.show("work/A.txt") == "done" and "Restored" not in output
        assert len(world.calls()) == (1 if answer_saved else 2)
    assert 15 < step < 180


def test_stress_with_eight_workers_conflicts_failing_checks_and_kills(world):
    dice = random.Random(7)
    names = [f"S{number:02}" for number in range(20)]
    append = '{ grep -h "^S" list.txt; echo $RALPH_STORY_ID; } | sort -u > new; mv new list.txt; '
    stories, acts = [], {}
    for number, name in enumerate(names):
        stories.append(story(name, *dice.sample(names[:number], min(number, dice.choice([0, 0, 1])))))
        honest = act(f"sleep {dice.random() / 4:.2f}; {append * (number % 4 == 0)}{WORK}")
        acts[name] = [act("mkdir -p work; echo BROKEN > work/$RALPH_STORY_ID.txt")] * (number % 3 == 0) + [honest]
    limits = {"max_story_calls": 30, "max_attempts": 10, "breaker_no_progress": 30, "calls": 9999}
    world.project(*stories, files={"list.txt": ""}, acts=acts, jobs=8, **limits)
    for _ in range(6):
        calls, run = len(world.calls()), world.spawn()
        until(lambda: len(world.calls()) > calls or run.poll() is not None)  # noqa: B023
        time.sleep(dice.random() * 0.8)
        run.kill(), run.wait()
    world.start()

    assert_whole(world, names)
    assert world.show("list.txt").split() == names[::4]
    history = world.git("log", "-p", f"main..{BRANCH}")
    assert "BROKEN" not in history and "<<<<<<<" not in history
    assert not world.survivors()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_a_signal_keeps_the_partial_work_for_the_next_prompt(world, number):
    run = world.project("A", "B", acts={"B": [HELD, act()]}).spawn_until_busy()
    run.send_signal(number)
    assert run.wait() == (-number if number == signal.SIGKILL else 128 + number)
    assert world.status()["status"] == ("crashed" if number == signal.SIGKILL else "stopped")
    until(lambda: not world.survivors())
    world.start()

    assert_whole(world, ["A", "B"])
    assert "half.txt" in world.files() and "interrupted. Its partial work" in world.calls("B")[1].prompt
    assert len(world.calls("A")) == 1 and world.stories()["B"].attempts == 1


def test_what_setup_made_is_told_from_the_work_after_a_crash_whatever_its_name(world):
    run = world.project(setup=[r"touch $(printf 'made\377')"], acts={"A": [HELD, act()]}).spawn_until_busy()
    run.kill()
    run.wait()
    world.start()
    assert world.git("diff", "--name-only", "main", BRANCH).split() == ["half.txt", "work/A.txt"]


def test_an_agent_that_ignores_signals_does_not_outlive_a_killed_ralph(world):
    run = world.project(acts={"A": [STUBBORN]}).spawn_until_busy()
    run.kill(), run.wait()
    until(lambda: not world.survivors())
    assert "Kept 1 with unsaved work" in world.ralph("clean")


def test_what_survives_the_death_of_ralph_and_its_supervisor_is_ended_by_the_next_start(world):
    run = world.project(permissions="full", acts={"A": [HELD, act()]}).spawn_until_busy()
    bystander = psutil.Popen(["sleep", "60"])
    supervisors = psutil.Process(run.pid).children()
    for process in (*supervisors, run):
        process.suspend() if process is not run else process.kill()
    for supervisor in supervisors:
        supervisor.kill()
    assert world.survivors()
    world.start()

    assert not world.survivors() and bystander.poll() is None
    bystander.kill()


def test_servers_left_by_the_agent_a_check_or_setup_are_ended(world):
    world.project(checks=[DETACHED], setup=["sleep 600 &"], acts={"A": [act(f"env -i HOME=$HOME {DETACHED}; {WORK}")]})
    world.start()
    assert not world.survivors()


def test_an_agent_that_hangs_after_its_result_keeps_its_success(world):
    world.project(acts={"A": [act(linger=600)]}).start()
    assert world.landed() == ["A"] and not world.survivors()


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")
def test_a_flood_of_output_costs_no_memory_and_little_disk(world):
    flood = "head -c 20000000 /dev/zero | tr '\\0' x; echo; yes $(head -c 99999 /dev/zero | tr '\\0' y) | head -n 2800"
    run = world.project("A", "B", max_log_mb=25, acts={"A": [act(f"{flood}; {WORK}")], "B": [HELD]}).spawn_until_busy()
    with open(f"/proc/{run.pid}/status") as status:  # noqa: PTH123
        peak_kb = next(int(line.split()[1]) for line in status if line.startswith("VmHWM"))
    raw = (world.prd.parent / "logs/0001-A.jsonl").read_bytes()

    assert peak_kb < 150_000 and world.passing() == ["A"]
    assert len(raw) < 1_100_000 and b"RALPH_STATUS" in raw[-1000:]


def test_time_asleep_does_not_count_towards_the_timeout(world):
    run = world.project(timeout=0.06, acts={"A": [HELD]}).spawn_until_busy()
    run.send_signal(signal.SIGSTOP)
    time.sleep(4)
    run.send_signal(signal.SIGCONT)
    time.sleep(0.2)
    world.let_go()
    assert run.wait() == 0 and len(world.calls()) == 1


def test_a_python_that_cannot_start_commands_is_named_and_no_check_is_blamed(world):
    sabotage = "import socket\ndef recv_fds(*_): raise NotImplementedError('not here')\nsocket.recv_fds = recv_fds\n"
    site = world.write(world.folder / "site/sitecustomize.py", sabotage).parent
    output = world.project().start(code=1, env={"PYTHONPATH": str(site)})

    assert "Ralph cannot start commands" in output
    assert "NotImplementedError: not here" in output
    assert "checks fail" not in output


def test_commands_start_with_the_default_signal_handlers(world):
    world.project(checks=["! sh -c 'kill -TERM $$; true' && ! sh -c 'kill -PIPE $$; true'"]).start()
    assert world.stories()["A"].checked


def test_a_closed_output_does_not_end_the_run(world):
    world.project("A", "B")
    world.ralph("-c", f"{sys.executable} -m ralph start p | true", command=["sh"])
    assert_whole(world, ["A", "B"])


def test_idle_sleep_is_held_off_for_the_length_of_the_run(world):
    world.program("caffeinate", "sh -c 'touch \"$NOTES/held\"; exec cat' --")
    world.project(acts={"A": [act(f'test -e "$NOTES/held" && {WORK}')]}).start()
    assert world.landed() == ["A"] and not world.survivors()
