"""Repositories with several packages: what a story counts as, and what is said of a missing tool."""

import re

import pytest

from tests.support.world import act, package, story

SOUND = package({"test": "test ! -e broken"})
HALF_CHECKED = {"api/package.json": SOUND, "web/package.json": package({"dev": "vite"}), "web/main.js": ""}
IN_EACH = {"A": [act("touch api/a.js")], "B": [act("touch web/b.js")]}


def checked(world):
    return [entry.checked for entry in world.stories().values()]


def test_a_change_that_no_check_covers_lands_as_unchecked_and_the_report_says_where(world):
    output = world.with_node().project("A", "B", checks=None, files=HALF_CHECKED, acts=IN_EACH).start()

    assert "No check covers web/" in output
    assert checked(world) == [True, False]
    assert "web/ has no check" in world.ralph("report", "p")
    assert "unchecked, since web/ has no check" in world.entries()["B"]["notes"]


@pytest.mark.parametrize(("apart_from", "expected"), [([], [True, True]), (["web/"], [True, False])])
def test_configured_checks_cover_all_that_is_not_said_to_be_unchecked(world, apart_from, expected):
    world.project("A", "B", files=HALF_CHECKED, acts=IN_EACH, unchecked=apart_from).start()
    assert checked(world) == expected


def test_a_storys_own_check_covers_it(world):
    stories = [story("B", checks=["test -e web/b.js"])]
    world.with_node().project(*stories, checks=None, files=HALF_CHECKED, acts=IN_EACH).start()
    assert checked(world) == [True]


def test_one_packages_want_of_tests_leaves_the_others_checked(world):
    files = HALF_CHECKED | {"web/package.json": package({"test": "./run"}), "web/run": "echo No tests found; exit 1"}
    world.write("web/run", "").chmod(0o755)
    world.with_node().project("A", "B", checks=None, files=files, acts=IN_EACH).start()
    assert checked(world) == [True, False]


def test_a_build_that_a_story_adds_runs_before_the_tests_that_need_it(world):
    world.write(world.notes / "new", package({"build": "touch built", "test": "test -e built"}))
    acts = {"A": [act('cp "$NOTES/new" package.json; touch tsconfig.json')]}
    world.with_node().project(checks=None, allow_test_changes=True, files={"package.json": SOUND}, acts=acts).start()
    assert world.events("Landing")[0]["checks"] == ["npm run build", "npm test"]


def test_a_story_may_move_a_package_and_its_check_follows(world):
    acts = {"A": [act("mv api server")], "B": [act("touch server/broken")]}
    world.with_node().project("A", "B", checks=None, files=HALF_CHECKED | {"api/a.js": ""}, acts=acts).start(
        "-n", "2", code=3
    )
    assert checked(world) == [True, None]
    assert "`cd server && npm test`" in world.calls("B")[0].prompt and "`cd api" not in world.calls("B")[0].prompt


def test_a_missing_installer_is_named_where_the_checks_are_configured(world):
    world.without("pnpm")
    output = world.project(files={"package.json": "{}", "pnpm-lock.yaml": ""}).start()
    assert "`pnpm` is not installed, so `pnpm install --frozen-lockfile` cannot run" in output


def test_what_an_agent_installs_in_a_new_package_is_not_committed(world):
    install = "mkdir -p web/node_modules/.bin; touch web/node_modules/.bin/x; echo {} > web/package.json"
    world.project(acts={"A": [act(install)]}).start()
    assert [path for path in world.files() if path.startswith("web/")] == ["web/package.json"]


def test_start_doctor_and_the_dry_run_show_the_same(world):
    world.without("deno")
    world.with_node().project(checks=None, files=HALF_CHECKED | {"edge/deno.json": "{}"})
    outputs = [world.start("--dry-run"), world.ralph("doctor"), world.start()]
    shown = [re.findall(r"(?:Setup: |Checks: |`deno` is|No check covers).*", output) for output in outputs]

    assert shown[0] == shown[1] == shown[2]
    assert shown[0][1] == "Checks: cd api && npm test" and "Install Deno" in shown[0][2]


@pytest.mark.parametrize("settings", [{"checks": None}, {"checks": ["deno test"]}, {"setup": ["deno install"]}])
def test_a_missing_tool_stops_the_start_with_its_fix(world, settings):
    world.without("deno")
    world.project(files={"deno.json": "{}"}, **settings)
    for output in (world.start("--allow-red", code=2), world.ralph("doctor", code=2)):
        assert "`deno` is not installed" in output and "Install Deno" in output
    assert not world.calls()


def test_a_linter_that_is_missing_is_not_called_failing(world):
    files = {"package.json": package({"test": "test -d .", "lint": "no-such-linter ."})}
    output = world.with_node().project(checks=None, files=files).start()
    assert "`npm run lint` cannot run, since `no-such-linter` is not installed" in output
    assert "fails already" not in output


def test_a_dependency_beside_the_checkout_is_named(world):
    world.write("../lib/package.json", "{}")
    files = {"package.json": package({"test": "node -e \"require('lib')\""}, dependencies={"lib": "file:../lib"})}
    assert "../lib, which package.json names" in world.with_node().project(checks=None, files=files).start(code=2)
