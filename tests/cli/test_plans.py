"""Plans of other tools, from the start to the marks."""

import json

import pytest

from tests.prd.plans import PLANS, TAGS
from tests.support.world import BLOCKED, HELD, WORK, act

BACKLOG = PLANS["Backlog.md"]
ANSWER = act("", json.dumps({"userStories": [{"id": "1", "story": "Round", "acceptance": "It rounds"}]}))


def states(world, name):
    return [story["state"] for story in world.status(name)["stories"]]


@pytest.mark.parametrize("plan", PLANS.values(), ids=PLANS)
def test_it_runs_where_it_lies_and_only_the_marks_are_written(world, plan):
    world.project(files=plan.files())
    assert "3 stories, 1 done." in world.ralph("start", plan.path)
    assert {path: (world.repo / path).read_text() for path in plan.files()} == plan.files([2, 3])
    assert len(world.calls()) == 2
    assert "RATE = 1234" in world.calls()[0].prompt


@pytest.mark.parametrize("plan", PLANS.values(), ids=PLANS)
def test_a_stash_or_a_fresh_clone_builds_nothing_twice(world, plan):
    world.project(files=plan.files()).ralph("start", plan.path, "-n", "1", code=3)
    world.git("stash", "-q")
    assert states(world, plan.path) == ["done", "done", "pending"]
    assert states(world.clone(), plan.path) == ["done", "done", "pending"]


@pytest.mark.parametrize(
    ("typed", "plan"), [("specs/001-rates", "spec-kit"), ("backlog", "Backlog.md"), (".taskmaster", "tags")]
)
def test_the_folder_above_a_plan_will_do(world, typed, plan):
    assert world.project(files=PLANS[plan].files()).status(typed)["stories_total"] == 3


def test_the_agent_can_read_the_documents_beside_it_but_none_that_a_link_leads_out_to(world):
    plan = PLANS["OpenSpec"]
    change = world.repo / "openspec/changes/rates"
    beside = {f"{change}/{name}": name for name in ("proposal.md", "specs/a/spec.md", "specs/b/spec.md")}
    read = 'cd "$HOME"/.local/state/ralph/projects/*/context/0; cat proposal.md specs/*/spec.md *.md > "$NOTES/read"'
    world.project(files=plan.files() | beside, acts={"1.2": [act(f"({read}); {WORK}")]})
    (change / "design.md").symlink_to(world.write(world.home / "diary", "Private"))
    world.ralph("start", plan.path)
    assert "proposal.md, specs/a/spec.md, specs/b/spec.md" in world.calls()[0].prompt
    assert (world.notes / "read").read_text().startswith("proposal.mdspecs/a/spec.mdspecs/b/spec.md")
    assert "Private" not in (world.notes / "read").read_text()


def test_later_tasks_wait_for_a_parked_one_until_it_is_skipped(world):
    plan = PLANS["Kiro"]
    world.project(files=plan.files(), acts={"2.1": [BLOCKED]}).ralph("start", plan.path, "--jobs", "2", code=3)
    assert world.status(plan.path)["stories"][2]["reason"] == "waits for 2.1"
    world.ralph("skip", plan.path, "2.1")
    world.ralph("start", plan.path, code=3)
    assert [call.role for call in world.calls()] == ["2.1", "3.1"]


def test_an_optional_task_is_shown_left_out_and_built_when_asked_for(world):
    path = ".kiro/specs/a/tasks.md"
    world.project(files={path: "- [ ]* 1. Extra\n- [ ] 2. Needed\n"}).ralph("start", path)
    assert states(world, path) == ["skipped", "done"]
    assert world.status(path)["status"] == "complete"
    world.ralph("retry", path, "1")
    world.ralph("start", path)
    assert (world.repo / path).read_text() == "- [x]* 1. Extra\n- [x] 2. Needed\n"


def test_a_folder_takes_up_a_new_file_and_lets_a_finished_one_be_moved_away(world):
    world.project(files=BACKLOG.files(), acts={"TASK-2": [HELD]})
    run = world.spawn_until_busy("start", BACKLOG.path)
    world.sh("mkdir backlog/completed; mv 'backlog/tasks/task-1 - Parse.md' backlog/completed")
    (world.repo / "backlog/tasks/task-10 - Print a template.md").unlink()
    world.write("backlog/tasks/task-11.md", "---\nid: TASK-11\ntitle: More\nstatus: To Do\n---\n")
    world.let_go()
    assert run.wait(60) == 0
    assert sorted(call.role for call in world.calls()) == ["TASK-10", "TASK-11", "TASK-2"]
    assert states(world, BACKLOG.path) == ["done"] * 3


def test_one_bad_task_file_undoes_no_other_edit_and_is_left_where_it_is(world):
    world.project(files=BACKLOG.files(), acts={"TASK-2": [HELD]})
    run = world.spawn_until_busy("start", BACKLOG.path)
    bad = world.write("backlog/tasks/task-11.md", "---\nid: TASK-11\nstatus: To Do\ndependencies: [task-99]\n---\n")
    world.sh("echo 'In colour.' | tee -a backlog/tasks/task-10*")
    world.let_go()
    assert run.wait(60) == 0
    assert "In colour." in world.calls("TASK-10")[0].prompt
    assert world.output().count("task-99") == 1
    assert "To Do" in bad.read_text()


def test_a_task_that_needs_one_that_is_left_out_is_blocked_with_the_way_forward(world):
    plan = PLANS["tags"]
    world.project(files={plan.path: plan.text.replace("<2>", "review").replace("<3>", "pending")})
    assert "3 cannot start without 2" in world.ralph("start", plan.path, code=3)
    assert world.status(plan.path)["status"] == "blocked"


def test_a_tag_inherits_nothing_from_one_with_the_very_same_tasks(world):
    path = PLANS["tags"].path
    tasks = {"tasks": [{"id": 1, "title": "Write docs", "status": "pending"}]}
    world.project(files={path: json.dumps({"master": tasks, "b": tasks})}, acts={"1": [act(), act("touch b")]})
    world.ralph("start", path)
    world.write(".taskmaster/state.json", '{"currentTag": "b"}')
    world.ralph("start", path)
    assert len(world.calls()) == 2
    world.write(".taskmaster/state.json", '{"currentTag": "master"}')
    assert world.status(path)["stories"][0]["commit"] == world.git("rev-parse", "ralph/tasks-tasks~")


def test_convert_leaves_another_tools_json_of_the_same_name_alone(world):
    world.project(files=PLANS["YAML"].files() | {"tasks.json": "{}"})
    assert "tasks-stories.json" in world.ralph("convert", "tasks.yaml")
    assert (world.repo / "tasks.json").read_text() == "{}"


def test_a_run_keeps_to_its_tag_and_the_next_one_inherits_nothing(world):
    plan = PLANS["tags"]
    world.project(files=plan.files(), acts={"2": [HELD, act("touch else")]})
    run = world.spawn_until_busy("start", plan.path)
    world.write(".taskmaster/state.json", '{"currentTag": "other"}')
    assert states(world, plan.path) == ["done", "running", "pending"]
    world.let_go()
    assert run.wait(60) == 0
    assert json.loads((world.repo / plan.path).read_text())["other"] == TAGS["other"]
    assert states(world, plan.path) == ["pending"]
    assert "under the tag other" in world.ralph("start", plan.path)
    assert len(world.calls()) == 3


@pytest.mark.parametrize(
    ("path", "text", "result"),
    [
        ("PLAN.md", "## Phase 1\nRound.\n## Phase 2\nPrint.\n## Smoke test\n- [ ] Look\n", "PLAN.json"),
        (".beads/issues.jsonl", '{"title": "Round"}\n{"title": "Print"}\n', ".beads/issues.json"),
        ("plan.json", '[{"title": "Round", "status": {"state": "open"}}]', "plan-stories.json"),
        ("tasks.yaml", "tasks:\n  - Round: the: rates\n", "tasks.json"),
        ("notes.txt", "Round the rates", "notes.json"),
    ],
)
def test_the_advice_to_convert_works_and_leaves_the_source_alone(world, path, text, result):
    world.project(files={path: text}, acts={"author": [ANSWER]})
    assert f"`ralph convert {path}`" in world.ralph("start", path, code=2)
    assert f"`ralph start {result} " in world.ralph("convert", path)
    assert text.strip() in world.calls()[0].prompt
    world.ralph("start", result)
    assert (world.repo / path).read_text() == text


def test_a_projects_own_json_that_cannot_be_run_is_converted_in_place_with_a_copy(world):
    text = '[{"title": "Round"}, // soon\n]'
    world.project(files={"projects/p/prd.json": text}, acts={"author": [ANSWER]}).ralph("convert", "p")
    assert [copy.read_text() for copy in world.prd.parent.glob("*.bak")] == [text]
    assert states(world, "p") == ["pending"]


@pytest.mark.parametrize("name", ["spec-kit", "Backlog.md", "YAML"])
def test_a_plan_that_runs_is_converted_without_an_agent_and_keeps_its_order(world, name):
    plan = PLANS[name]
    world.project(files=plan.files()).ralph("convert", plan.path)
    first, second, third = json.loads((world.repo / plan.path).with_suffix(".json").read_text())["userStories"]
    assert (first["passes"], third["dependsOn"], world.calls()) == (True, [second["id"]], [])


def test_a_project_that_has_begun_still_opens_with_an_unknown_status_but_does_not_start(world):
    world.project("A").start()
    world.write(world.prd, json.dumps([*world.entries().values(), {"id": "B", "title": "b", "status": "erledigt"}]))
    assert world.status()["status"] != "complete"
    assert "erledigt" in world.start(code=2)
    assert len(world.calls()) == 1
