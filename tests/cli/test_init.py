import json
import tomllib

import pytest

from tests.support.world import act, mark, package

PARSES = package({"test": "node --check main.js"})
API = {"api/package.json": PARSES, "api/main.js": ""}
SCRIPTED = {"verify.sh": "sh -n tool.sh", "tool.sh": "echo hello"}


@pytest.fixture(autouse=True)
def _node(world):
    world.with_node()


def written(world):
    return tomllib.loads((world.repo / "ralph.toml").read_text())


def proposing(world, **proposal):
    world.script({"*": [act("", f"Here they are:\n```json\n{json.dumps(proposal)}\n```")]})


def test_it_shows_that_each_packages_checks_pass_and_can_fail_and_writes_them(world):
    world.commit({**API, "web/package.json": PARSES, "web/main.js": "", "web/index.js": ""})
    output = world.ralph("init")

    assert "api/package.json: `cd api && npm test` fails with api/main.js broken" in output
    assert "web/package.json: `cd web && npm test` fails with all 2 source files broken" in output
    assert written(world) == {"checks": ["cd api && npm test", "cd web && npm test"]}
    assert not world.calls() and world.git("status", "--porcelain", "--ignored") == "?? ralph.toml"
    assert len(world.git("worktree", "list").splitlines()) == 1


@pytest.mark.parametrize("scripts", [{"test": "test -d ."}, {"dev": "vite"}])
def test_a_package_whose_checks_cannot_fail_stays_unchecked(world, scripts):
    world.commit({**API, "web/package.json": package(scripts), "web/main.js": ""})
    assert "so a story that changes it lands as unchecked" in world.ralph("init").partition("web/package.json: ")[2]
    assert written(world)["unchecked"] == ["/web/"]


def test_what_was_unchecked_before_it_stays_so_and_no_more(world):
    top = {"package.json": package({"start": "node tool.js"}), "tool.js": "", "worker/job.py": ""}
    acts = {"A": [act("touch api/a.js")], "B": [act("touch b.js")], "C": [act("touch worker/c.py")]}
    world.project("A", "B", "C", files=API | top, acts=acts)
    (world.repo / "ralph.toml").unlink()
    world.ralph("init")
    world.start()
    assert [story.checked for story in world.stories().values()] == [True, False, False]


def test_it_never_overwrites(world):
    world.commit({**API, "ralph.toml": 'checks = ["mine"]\n'})
    assert 'checks = ["cd api && npm test"]' in world.ralph("init")
    assert written(world) == {"checks": ["mine"]}


def test_where_nothing_is_found_it_keeps_of_an_agents_answer_what_works(world):
    world.commit(SCRIPTED)
    proposing(world, setup=["touch ready", "exit 7"], checks=["test -e ready && sh verify.sh", "true", "false"])
    output = world.ralph("init")

    assert written(world) == {"setup": ["touch ready"], "checks": ["test -e ready && sh verify.sh"]}
    assert "`true` cannot fail" in output and "Read,Glob,Grep" in world.calls()[0].argv


def test_the_agent_hears_what_did_not_work_and_the_other_packages_keep_their_checks(world):
    needy = package({"test": "test -e made && node --check main.js"})
    world.commit({**API, "web/package.json": needy, "web/main.js": ""})
    proposing(world, setup=["touch web/made"], checks=["cd web && npm test"])
    world.ralph("init")

    assert "`cd web && npm test` failed" in world.calls()[0].prompt
    assert written(world) == {"setup": ["touch web/made"], "checks": ["cd api && npm test", "cd web && npm test"]}


@pytest.mark.parametrize("answer", ["I found none.", '{"checks": 1}', '{"checks": ["false"]}', '{"checks": ["true"]}'])
def test_nothing_is_written_where_nothing_works(world, answer):
    world.commit(SCRIPTED)
    world.script({"*": [act("", answer)]})
    assert "No check was found that works" in world.ralph("init", code=2)
    assert not (world.repo / "ralph.toml").exists()


def test_the_agent_is_asked_where_no_check_that_was_found_can_fail(world):
    world.commit({"package.json": package({"test": "test -d ."}), "main.js": ""})
    proposing(world, setup=None, checks=["", "node --check main.js"])
    world.ralph("init")
    assert written(world) == {"checks": ["npm test", "node --check main.js"]}


def test_what_a_killed_one_has_left_is_removed_by_the_next(world):
    world.commit(
        {**API, "api/package.json": package({"test": f"test -e $NOTES/go || {{ {mark('busy')} sleep 600; }}"})}
    )
    killed = world.spawn_until_busy("init")
    killed.kill()
    killed.wait()
    world.let_go()
    world.ralph("init", code=None)
    assert len(world.git("worktree", "list").splitlines()) == 1


def test_no_agent_is_asked_about_a_tool_that_is_missing(world):
    world.without("deno")
    world.commit({"deno.json": "{}"})
    assert "Install Deno" in world.ralph("init", code=2) and not world.calls()


def test_it_needs_a_commit(world):
    assert "no commit" in world.ralph("init", code=2)


def test_start_points_to_it_where_detection_is_not_enough(world):
    assert "ralph init" in world.project(checks=None).start()
