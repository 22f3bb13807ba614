"""Servers and databases of a checkout's own, and checks that cannot run twice at once."""

import json
import signal
import socket

import pytest

from tests.support.world import HELD, WORK, act, mark, until

SERVER = "python3 -m http.server --bind 127.0.0.1 $PORT"
ASK = """import os, pathlib, urllib.request
for page in pathlib.Path().glob("*.html"):
    served = urllib.request.urlopen(f"http://127.0.0.1:{os.environ['RALPH_PORT_WEB']}/{page}").read()
    assert served == page.read_bytes()
"""
STOP = 'echo $PORT >> "$NOTES/stopped"'


def serving(world, *stories, service=None, files=None, **options):
    """A project whose check asks the service `web` for each page."""
    files = {"ask.py": ASK, "index.html": "Home", **(files or {})}
    world.project(*stories, files=files, **{"checks": ["python3 ask.py"], **options})
    table = "".join(f"{key} = {json.dumps(value)}\n" for key, value in {"run": SERVER, **(service or {})}.items())
    world.commit({"ralph.toml": f"{(world.repo / 'ralph.toml').read_text()}[services.web]\n{table}"})
    return world


def lines_of(world, name):
    return (world.notes / name).read_text().split() if (world.notes / name).exists() else []


@pytest.mark.usefixtures("backend")
def test_each_agent_and_each_round_of_checks_has_its_own(world):
    together = mark("$RALPH_STORY_ID") + 'until [ -e "$NOTES/A" -a -e "$NOTES/B" ]; do sleep 0.05; done'
    work = act(f"echo $RALPH_STORY_ID > $RALPH_STORY_ID.html; {together}; python3 ask.py || rm ask.py")
    serving(world, "A", "B", acts={"*": [work]}).start("--jobs", "2")

    ports = [call.env["RALPH_PORT_WEB"] for call in world.calls()]
    assert sorted(world.landed()) == ["A", "B"] and len(set(ports)) == len(ports) == 2
    assert f"localhost:{ports[0]}" in world.calls()[0].prompt
    assert "web | 127.0.0.1" in world.ralph("logs", "p", "A")
    assert not world.survivors()


@pytest.mark.parametrize("ready", ["http://127.0.0.1:$PORT/late.html", "test -e $RALPH_DATA/up && python3 ask.py"])
def test_it_is_waited_for(world, ready):
    serving(world, service={"run": f"sleep 0.5; touch $RALPH_DATA/up; {SERVER}", "ready": ready}).start()
    assert world.landed() == ["A"]


@pytest.mark.parametrize(
    ("service", "why"),
    [
        ({"run": "echo No database given; exit 3"}, "No database given"),
        ({"run": "no-such-server"}, "no-such-server: not found"),
        (
            {"run": SERVER.replace("$PORT", "0"), "timeout": 3},
            "; have it listen on $PORT",
        ),
        ({"ready": "echo Not yet; false", "timeout": 1}, "still fails: Not yet"),
        ({"run": "sleep 60", "ready": "http://127.0.0.1:$PORT/", "timeout": 0.3}, "does not answer"),
    ],
)
def test_one_that_will_not_start_says_why_before_any_call(world, service, why):
    output = serving(world, service=service).start(code=2)
    assert "the service web" in output and why in output
    assert not world.calls() and not world.survivors()


def test_one_that_dies_during_a_check_has_its_last_words_sent_back(world):
    run = f"{SERVER} & until rm die 2>/dev/null; do sleep 0.05; done; echo Out of memory; exit 9"
    check = "test -d work || exit 0; touch die; while python3 ask.py; do :; done; sleep 0.5; false"
    serving(world, service={"run": run}, checks=[check]).start("-n", "2", code=3)
    assert "the service web has ended: " in world.calls()[1].prompt
    assert "Out of memory]" in world.calls()[1].prompt


def test_a_stop_command_that_fails_is_reported(world):
    assert "`stop` has failed with exit code 4" in serving(world, service={"stop": "exit 4"}).start()


def test_with_allow_red_the_first_story_may_write_it(world):
    acts = {"A": [act(f"echo '{SERVER}' > serve.sh")]}
    serving(world, "A", "B", service={"run": "sh serve.sh"}, acts=acts).start("--allow-red")
    assert [story.checked for story in world.stories().values()] == [True, True]


def test_a_story_that_breaks_it_is_told_and_does_not_land(world):
    acts = {"A": [act("echo 'echo Bad route; exit 1' > serve.sh"), act(f"git checkout HEAD serve.sh; {WORK}")]}
    serving(world, service={"run": ". ./serve.sh"}, files={"serve.sh": SERVER}, acts=acts).start()
    assert "Bad route" in world.calls()[1].prompt and world.show("serve.sh") == SERVER


@pytest.mark.usefixtures("backend")
def test_one_that_detaches_stays_until_its_stop_command_has_run(world):
    service = {"run": f'echo $PORT >> "$NOTES/started"; setsid {SERVER} &', "stop": f"python3 ask.py && {STOP}"}
    serving(world, service=service).start()
    assert len(lines_of(world, "started")) == 3 and lines_of(world, "stopped") == lines_of(world, "started")
    assert not world.survivors()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_it_is_stopped_however_the_run_ends(world, number):
    run = serving(world, service={"stop": STOP}, acts={"A": [HELD]}).spawn_until_busy()
    run.send_signal(number)
    run.wait()
    until(lambda: not world.survivors())

    port = world.calls()[0].env["RALPH_PORT_WEB"]
    assert port in lines_of(world, "stopped")
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", int(port)))


def test_it_runs_inside_the_wall_and_what_it_starts_with_is_not_committed(world):
    serving(world, service={"run": f"touch ~/escaped server.pid; {SERVER}"}).start()
    assert not (world.home / "escaped").exists() and "server.pid" not in world.files()


@pytest.mark.parametrize(
    ("table", "problem"),
    [
        ('[services.web]\nready = "true"', "services.web.run is missing"),
        ('[services.web]\nrun = "x"\nport = 1', "no setting 'services.web.port'. A service has run, ready"),
        ('[services]\nweb = "x"', "write [services.NAME]"),
        ('[services."a/b"]\nrun = "x"', "use letters, digits"),
    ],
)
def test_a_mistake_in_its_settings_is_named(world, table, problem):
    assert problem in world.project(files={"ralph.toml": table}).start(code=2)


@pytest.mark.usefixtures("backend")
@pytest.mark.parametrize(("setup", "is_told"), [("sleep 600 & sleep 0.1", True), ("printf 'no newline'", False)])
def test_setup_that_leaves_a_process_behind_is_pointed_to_services(world, setup, is_told):
    output = world.project(setup=[setup]).start()
    assert ("Setup leaves `sleep 600` running" in output) == ("[services.NAME]" in output) == is_told
    assert not world.survivors()


def test_checks_that_cannot_run_twice_at_once_take_turns(world):
    check = 'mkdir "$NOTES/database" && sleep 0.7 && rmdir "$NOTES/database"'
    output = world.project("A", "B", "C", checks=[check]).start("--jobs", "3")
    assert "fails when it runs twice at once, so the checks run one at a time" in output
    assert len(world.calls()) == len(world.landed()) == 3


def test_checks_that_fail_alone_too_are_not_said_to_clash(world):
    assert "one at a time" not in world.project("A", "B", checks=["false"]).start("--jobs", "2", code=2)


def test_a_port_that_something_else_holds_for_a_while_is_no_storys_fault(world):
    check = 'if test -d work && mkdir "$NOTES/once"; then echo "listen EADDRINUSE"; exit 1; fi'
    output = world.project("A", "B", checks=[check]).start("--jobs", "2")
    assert "found its port in use" in output and len(world.calls()) == 2
