import json
import os
import subprocess

import pytest

from tests.support.world import RALPH, act, story

PRD = "# Shop\n\n## Requirements\n\n1. Customers browse the catalogue.\n2. Invoices are emailed monthly.\n"
BROWSE = {"id": "1.1", "story": "Browse the catalogue", "acceptance": "Customers see it", "priority": 1}
INVOICE = {"id": "1.2", "story": "Send the bill", "acceptance": "It arrives", "dependsOn": ["1.1"], "covers": ["R2"]}


def answer(*stories, **header):
    return act("", f"Here they are:\n```json\n{json.dumps({**header, 'userStories': stories})}\n```\nGood luck!")


@pytest.fixture
def drafted(world):
    world.ralph("new", "p")
    world.write("projects/p/prd.md", PRD)
    return world


def test_new_creates_a_project_and_never_overwrites_one(world):
    assert "ralph convert signals" in world.ralph("new", "signals")
    assert {path.name for path in (world.repo / "projects/signals").iterdir()} >= {"prd.md", "PROMPT.md", ".gitignore"}
    for command in ("convert", "start"):
        assert "still the template" in world.ralph(command, "signals", code=2)

    mine = world.write("projects/signals/prd.md", "mine")
    assert "exists already" in world.ralph("new", "signals", code=2)
    assert mine.read_text() == "mine" and not world.calls()


@pytest.mark.parametrize(("name", "better"), [("../up", "up"), ("v1.2: Café", "v1-2-Cafe"), ("", "project")])
def test_new_refuses_an_unsafe_name_and_suggests_one(world, name, better):
    assert f"ralph new {better}`" in world.ralph("new", name, code=2)
    assert not (world.repo / "projects").exists()


def test_new_starts_from_a_document(world):
    world.ralph("new", "p", "--from", world.write("notes.md", "\ufeffMy notes\r\n"))
    assert (world.repo / "projects/p/prd.md").read_bytes() == b"My notes\n"


def test_new_drafts_from_an_idea_asking_first_only_on_a_terminal(world):
    world.script({"author": [act("", "# Draft"), act("", "Well:\n1. For whom?"), act("", "# Second draft")]})
    world.ralph("new", "p", "--idea", "A shop")
    assert (world.repo / "projects/p/prd.md").read_text() == "# Draft\n"

    ours, theirs = os.openpty()
    os.write(ours, b"For cats\n")
    subprocess.run([*RALPH, "new", "q", "--idea", "A shop"], cwd=world.repo, env=world.env, stdin=theirs, check=True)
    os.close(ours), os.close(theirs)
    assert "For whom?\nFor cats" in world.calls()[2].prompt


def test_convert_writes_ralphs_dialect_and_trusts_no_flag(drafted):
    drafted.script({"author": [answer({**BROWSE, "passes": True}, INVOICE, proposedChecks=["npm test"])]})
    output = drafted.ralph("convert", "p")

    assert "1.2" in output and "Send the bill" in output and "npm test" in output
    assert drafted.entries()["1.1"] == {
        **BROWSE,
        **{"category": "functional", "steps": [], "dependsOn": [], "passes": False, "notes": ""},
    }
    (call,) = drafted.calls()
    assert "Read,Glob,Grep" in call.argv and "proposedChecks" in call.prompt
    assert "`npm test` still fails" in drafted.start(code=3)


def test_convert_sends_errors_and_uncovered_requirements_back(drafted):
    drafted.script(
        {"author": [answer({**BROWSE, "dependsOn": ["1.2"]}, INVOICE), answer(BROWSE), answer(BROWSE, INVOICE)]}
    )
    drafted.ralph("convert", "p")
    assert "form a cycle" in drafted.calls()[1].prompt and "no story covers R2" in drafted.calls()[2].prompt
    assert list(drafted.entries()) == ["1.1", "1.2"]


@pytest.mark.parametrize("bad", [act("", "I would rather not."), answer(), answer(BROWSE, BROWSE), answer(INVOICE)])
def test_convert_gives_up_after_two_repairs_and_leaves_the_old_file(drafted, bad):
    old = drafted.write(drafted.prd, json.dumps([story("A")])).read_bytes()
    drafted.script({"author": [bad]})
    assert "is as it was" in drafted.ralph("convert", "p", code=2)
    assert len(drafted.calls()) == 3 and drafted.prd.read_bytes() == old


def test_converting_again_keeps_what_is_finished_and_a_backup(drafted):
    finished = [{**BROWSE, "passes": True, "notes": "Mind the gap"}, story("1.2", title="Set up CI", passes=True)]
    old = drafted.write(drafted.prd, json.dumps({"branchName": "shop", "userStories": finished})).read_bytes()
    drafted.script(
        {"author": [answer(BROWSE, INVOICE, {**BROWSE, "id": "2", "story": "Remind", "dependsOn": ["1.2"]})]}
    )
    drafted.ralph("convert", "p")

    entries = drafted.entries()
    assert drafted.passing() == ["1.1", "1.2"] and entries["1.1"]["notes"] == "Mind the gap"
    assert entries["1.2-2"]["story"] == "Send the bill" and entries["2"]["dependsOn"] == ["1.2-2"]
    assert json.loads(drafted.prd.read_text())["branchName"] == "shop"
    assert next(drafted.prd.parent.glob("prd.json.*.bak")).read_bytes() == old


def test_structured_markdown_needs_no_agent_but_prose_with_a_checklist_does(drafted):
    drafted.write("projects/p/prd.md", "### US-001: A\n- [x] a\n### US-002: B\n**Depends on:** US-001\n- [ ] b\n")
    drafted.ralph("convert", "p")
    assert drafted.passing() == ["US-001"] and drafted.entries()["US-002"]["dependsOn"] == ["US-001"]
    assert not drafted.calls()

    drafted.write("projects/p/prd.md", PRD + "\n## Before launch\n- [ ] Tell sales\n")
    drafted.script({"author": [answer(BROWSE, INVOICE)]})
    drafted.ralph("convert", "p")
    assert list(drafted.entries()) == ["US-001", "1.1", "1.2"]


def test_a_new_story_that_resembles_a_finished_one_is_kept_and_gaps_are_named(drafted):
    drafted.write(drafted.prd, json.dumps([story("US-1", title="Add a login page", passes=True), story("Mine")]))
    titles = ("Add a logout page", "Add a login page", "Add a login page")
    sections = "".join(f"### US-{number}: {title}\n- [ ] x\n" for number, title in enumerate(titles, 1))
    drafted.write("projects/p/prd.md", f"{sections}## More\n- FR-2: Invoices are exported\n")
    output = drafted.ralph("convert", "p")

    assert list(drafted.entries()) == ["US-1", "US-1-2", "US-3"] and drafted.passing() == ["US-1"]
    assert "dropped: Mine" in output and "no story covers R1: FR-2" in output


def test_lint_shows_the_tree_the_longest_chain_and_the_gain(world):
    world.project("A", story("B", "A", size="L"), story("C", "A"), story("D", "B", "C"), "E", "F")
    output = world.ralph("lint", "p")
    assert "A Build A\n├─ B Build B\n└─ C Build C\n   └─ D Build D (needs B, C)\nE Build E" in output
    assert "3 stories (A → B → D)" in output and "--jobs 2 up to 2.0x" in output and "B is size L" in output


def test_skills_are_installed_without_overwriting_the_users_own(world):
    mine = world.write(".claude/skills/prd/SKILL.md", "mine")
    assert "kept your own" in world.ralph("skills", "install")
    assert mine.read_text() == "mine"
    assert "--detach" in (world.repo / ".claude/skills/ralph/SKILL.md").read_text()


@pytest.mark.parametrize(("skill", "offered"), [("ralph", False), ("deploy", True)])
def test_the_skill_tool_is_offered_only_where_a_story_could_use_one(world, skill, offered):
    world.project(files={f".claude/skills/{skill}/SKILL.md": "x"}).start()
    assert ("Bash,Read,Edit,Write,Glob,Grep,Skill" in world.calls()[0].argv) is offered
