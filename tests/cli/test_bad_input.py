import json

import pytest

from tests.support.world import story


def snapshot(world):
    return {path: path.read_bytes() for path in world.folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("path", "text", "message"),
    [
        ("projects/p/prd.json", "", "prd.json: the file is empty"),
        ("projects/p/prd.json", '{"userStories": []}', "no stories"),
        ("projects/p/prd.json", '{"userStories": [\n{"id" 1}]}', "prd.json: line 2, column 7"),
        ("projects/p/prd.json", json.dumps({"branchName": "a..b", "userStories": [story("A")]}), "not a valid branch"),
        ("projects/p/prd.json", json.dumps({"branchName": "main/x", "userStories": [story("A")]}), "beside main"),
        ("ralph.toml", "chekcs = []", "ralph.toml: there is no setting 'chekcs'. Did you mean 'checks'?"),
        ("ralph.toml", "jobs = ", "ralph.toml: Invalid value"),
        ("projects/p/ralph.toml", "jobs = 0", "p/ralph.toml: jobs is not valid"),
        ("projects/p/ralph.toml", 'checks = [""]', "must not be empty"),
        ("../home/.gitconfig", "[user]\nuseConfigOnly = true", "git config --global user.email"),
        ("projects/p/journal.jsonl", '{"v": 99}\n', "newer Ralph"),
    ],
)
def test_it_is_refused_with_one_message_and_nothing_changes(world, path, text, message):
    world.project().write(path, text)
    before = snapshot(world)
    output = world.start(code=2)
    assert message in output and len(output.splitlines()) == 1
    assert snapshot(world) == before


def test_an_unknown_project_no_name_and_no_repository(world):
    assert "ralph new NAME" in world.ralph("start", code=2)
    world.project(files={"projects/signals/prd.json": "[]"})
    assert "Did you mean 'signals'?" in world.ralph("start", "signal", code=2)
    assert "p, signals" in world.ralph("start", code=2)
    assert "no PRD at x/prd.json" in world.ralph("status", "x/prd.json", code=2)
    assert "git init" in world.start(code=2, cwd=world.home)
    assert "--timeout: timeout is not valid" in world.start("-t", "soon", code=2)


def test_doctor_names_each_fault_with_its_fix(world):
    assert "`sh check.sh`: passed" in world.project().ralph("doctor", "p")

    world.commit({"work/x": "BROKEN"})
    output = world.ralph("doctor", code=2, env={"LOGGED_OUT": "1"})
    assert "FAIL agent" in output and "/login" in output and "work/x:BROKEN" in output
    assert len(world.git("worktree", "list").splitlines()) == 1

    world.write("ralph.toml", "job = 1")
    assert "Did you mean 'jobs'" in world.ralph("doctor", code=2)
