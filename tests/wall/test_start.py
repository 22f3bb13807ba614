"""Proving the wall before a run, and saying what to open when it is in the way."""

import re
import sys
from pathlib import Path

import pytest

from ralph.process.wall import advice, seatbelt
from ralph.process.wall.rules import Access
from ralph.process.wall.wall import Backend, Wall
from tests.support.world import RALPH, SUPPORT, WORK, act

WITHOUT_LANDLOCK = [sys.executable, str(SUPPORT / "without_landlock.py"), *RALPH]
RUNS_UNCONFINED = """sh -c 'while [ "$1" != -- ]; do shift; done; shift; exec "$@"' --"""


def test_doctor_names_the_backend(world, backend):
    assert f"holds, with {backend}" in world.project().ralph("doctor")


@pytest.mark.parametrize("bwrap", ["false", "true", RUNS_UNCONFINED])
def test_a_bubblewrap_that_does_not_hold_is_not_used(world, bwrap):
    world.project(acts={"A": [act(f"touch ~/escaped; {WORK}")]}).program("bwrap", bwrap)
    world.start()
    assert not (world.home / "escaped").exists()


def test_with_no_wall_ralph_refuses_and_never_widens_by_itself(world):
    world.project(checks=["touch ~/ran"]).without("bwrap")
    world.write("projects/q/prd.md", "# Manners\n\nGreet.\n")
    for command in (["start", "p"], ["start", "p", "--detach"], ["convert", "q"]):
        output = world.ralph(*command, code=2, command=WITHOUT_LANDLOCK)
        assert "apt install bubblewrap" in output and "--permissions edits" in output and '"full"' in output
    assert world.calls() == [] and not (world.home / "ran").exists()

    world.start("--permissions", "edits", command=WITHOUT_LANDLOCK)
    world.ralph("demo", env={"TMPDIR": str(world.folder)}, command=WITHOUT_LANDLOCK)


def test_the_checks_run_once_before_the_first_call(world):
    world.project(checks=['echo "before $RALPH_STORY_ID" >> "$NOTES/rounds"']).start()
    assert (world.notes / "rounds").read_text().splitlines() == ["before ", "before A"]


@pytest.mark.parametrize(
    ("settings", "line"),
    [
        ({"checks": ["echo x > ~/.tool/state"]}, 'writable = ["~/.tool"]'),
        ({"setup": ["mkdir -p ~/.other/deep"]}, 'writable = ["~/.other"]'),
        ({"checks": ["cat ~/.aws/credentials"]}, 'readable = ["~/.aws"]'),
        ({"checks": None, "files": {"Makefile": "lint:\n\t@touch ~/.tool/state\n"}}, 'writable = ["~/.tool"]'),
        ({"checks": ["touch ~/.tool/state"], "allow_red": True}, 'writable = ["~/.tool"]'),
    ],
)
def test_what_works_only_outside_stops_the_run_and_the_named_setting_mends_it(world, backend, settings, line):
    (world.home / ".tool").mkdir()
    world.write(world.home / ".aws/credentials", "dummy")
    assert f"`{line}`" in world.project(**settings).start(code=2)
    assert world.calls() == [] and not (world.home / ".tool/state").exists()
    assert f"`{line}`" in world.ralph("doctor", code=None)

    del world.env["RALPH_WRITABLE"]
    line = (
        line.replace("writable = [", 'writable = ["$NOTES", ') if "writable" in line else f'{line}\nwritable = "$NOTES"'
    )
    world.write("projects/p/ralph.toml", line)
    world.start()


def test_a_failure_in_the_worktree_is_not_blamed_on_the_wall(world):
    output = world.project(checks=['echo "Permission denied: $PWD/check.sh, cannot find $PWD/.."; false']).start(code=2)
    assert "The checks fail before" in output and "would open" not in output


@pytest.mark.parametrize(("when", "code"), [("true", 2), ('test -e "$NOTES/calls.jsonl"', 3)])
def test_a_hook_that_meets_the_wall_ends_the_run_and_costs_no_second_call(world, when, code):
    world.project().hook("pre-commit", f"{when} || exit 0; touch ~/.hook-state")
    assert '`writable = ["~/.hook-state"]`' in world.start(code=code)
    world.start(env={"RALPH_WRITABLE": "~/.hook-state"})
    assert len(world.calls()) == 1


def test_unless_the_story_has_brought_that_about(world):
    world.project().hook("pre-commit", "test ! -e work || touch ~/.hook-state")
    world.start_and_see_it_rejected('`writable = ["~/.hook-state"]`')


def test_a_bwrap_in_the_worktree_is_not_the_one_that_builds_the_wall(world):
    stub = {".venv/bin/python": "", "stub": f'#!/bin/sh\nexec {RUNS_UNCONFINED} "$@"\n'}
    world.project(setup=["install stub .venv/bin/bwrap"], checks=["! touch ~/escaped"], files=stub).start()


def test_accept_keeps_the_wall_of_the_run_that_parked_the_work(world):
    world.project(checks=["touch ~/outside"], acts={"A": [act(say="no block")]}, max_story_calls=1)
    world.start("--permissions", "full", code=3)
    world.ralph("accept", "p", "A")
    assert world.landed() == ["A"]


def test_a_writable_file_that_is_missing_is_not_made_a_folder(world):
    assert "does not exist" in world.project().start(code=2, env={"RALPH_WRITABLE": "~/state.json"})
    assert not (world.home / "state.json").exists()


@pytest.mark.parametrize("agent", ["gemini", "command"])
def test_allow_hosts_is_refused_for_an_agent_that_cannot_honour_it(world, agent):
    world.project(agent=agent, agent_command="true", allow_hosts=["example.com"]).program("gemini", "true")
    assert "no way to honour allow_hosts" in world.start(code=2)


@pytest.mark.parametrize(
    ("output", "setting"),
    [
        ("git@example.com: Permission denied (publickey).", 'readable = ["~/.ssh"]'),
        ("OSError: [Errno 30] Read-only file system: 'HOME/my data/x.db'", 'writable = ["~/my data"]'),
        ("EROFS: read-only file system, mkdir 'HOME/.local/share/tool/a'", 'writable = ["~/.local/share/tool"]'),
        ("Cannot connect to the Docker daemon at unix://HOME/d.sock. Is it running?", 'readable = ["~/d.sock"]'),
        ("sh: 1: cannot create HOME/app/out.log: Read-only file system", 'writable = ["~/app/out.log"]'),
        ("error: could not lock config file HOME/.gitconfig: Read-only file system", None),
        ("Unable to locate credentials", None),  # there are none outside either
        ("sh: 1: /bin/sh: Permission denied", None),
        ("AssertionError: GET /admin/users: permission denied", None),
        ("AssertionError: expected 'permission denied' from https://example.com/a", None),
        ("FAILED HOME/project/test_a.py", None),
    ],
)
def test_the_setting_is_told_from_the_words(inside, monkeypatch, output, setting):
    for name in (".ssh/id", "my data/other", ".local/share/other", "d.sock", "app/file"):
        inside.write(inside.home / name, "")
    monkeypatch.setenv("DOCKER_HOST", f"unix://{inside.home}/d.sock")
    wall = Wall(backend=Backend.BUBBLEWRAP).granting(Access.HIDE, [inside.home / ".ssh"])
    wall = wall.granting(Access.READ, [inside.home / "app"])
    assert advice.setting_for(output.replace("HOME", str(inside.home)), wall) == (f"`{setting}`" if setting else "")


def test_the_macos_profile_has_deeper_rules_later_and_no_path_in_its_text():
    rules = {Path('/a/b") (allow default'): Access.HIDE, Path("/a"): Access.WRITE, Path("/z"): Access.READ}
    *_, first, _, second, _, profile, _ = seatbelt.command(rules)
    assert (first, second) == ("P0=/a", 'P1=/a/b") (allow default')
    assert re.findall(r"\((\w+) file-write\*.*\"(P\d)\"", profile) == [("allow", "P0"), ("deny", "P1")]
    assert "/a" not in profile and profile.count("(") == profile.count(")")
