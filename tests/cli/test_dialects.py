"""PRDs from other loops run where they lie, and come out with a minimal diff."""

import json
import re

import pytest

from tests.support.world import WORK, act

KY_ZO = """{ "branchName": "ralph/p", "userStories": [
  { "id": "1.1", "category": "ui", "story": "First", "steps": ["a", "b"], "acceptance": "Works", "priority": 1,
    "passes": false, "notes": "" },
  { "id": "1.2", "category": "ui", "story": "Second", "steps": [], "acceptance": "Works", "priority": 2,
    "passes": false, "notes": "" } ] }
"""
SNARKTANK = """\ufeff{\r
\t"project": "Caf\\u00e9", "branchName": "ralph/p",\r
\t"userStories": [\r
\t\t{"id": "US-002", "title": "Second", "acceptanceCriteria": ["x"], "priority": 2, "passes": false, "notes": ""},\r
\t\t{"id": "US-001", "title": "First", "acceptanceCriteria": ["x"], "priority": 1, "passes": false, "notes": ""}\r
\t]\r
}"""
STRATEGY = """[
  {"category": "ui", "description": "Second (REQUIRES: first)", "steps": ["NOTE: log in", "Look"], "passes": false},
  {"category": "ui", "description": "First", "steps": ["Look"], "passes": false}
]
"""
LARAVEL = """[
  {"id": "FEAT-002", "feature": "Second", "depends_on": ["FEAT-001"], "size": "S", "tested": false, "blocked": true},
  {"id": "FEAT-001", "feature": "First", "acceptance_criteria": ["x"], "depends_on": [], "tested": false}
]
"""
SECTIONS = "# PRD\n\n### US-001: First\n- [ ] Works\n\n### US-002: Second\n- [ ] Works\n"
CHECKLIST = "# Plan\n\n- [ ] First\n- [ ] Second\n"


@pytest.mark.parametrize(
    ("path", "name", "text"),
    [
        ("ralph/projects/p/prd.json", "p", KY_ZO),
        ("tasks/p-x7k2m/prd.json", "p", SNARKTANK),
        ("plans/prd.json", "plans/prd.json", STRATEGY),
        ("prd.json", "prd.json", LARAVEL),
        ("docs/feature.md", "docs/feature.md", SECTIONS),
        ("fix_plan.md", "fix_plan.md", CHECKLIST),
    ],
    ids=["ky-zo", "snarktank", "strategy", "laravel", "sections", "checklist"],
)
def test_it_runs_to_the_end_and_only_flags_and_notes_change(world, path, name, text):
    world.commit({path: text, "ralph.toml": 'checks = ["true"]'})
    world.write((world.repo / path).with_name("status.json"), '{"status": "running", "loop_count": 3}')
    assert world.status(name)["status"] == "created"
    world.ralph("start", name, "--branch", "ralph/p")

    assert [line.split("] ")[1] for line in world.git("log", "--format=%s", "main..ralph/p").splitlines()] == [
        "Second",
        "First",
    ]
    expected = text.replace("false", "true").replace('"blocked": true', '"blocked": false').replace("[ ]", "[x]")
    assert (
        re.sub(r"Done in \w+, passed true(; unverified: [\w ]+)?\.", "", (world.repo / path).read_bytes().decode())
        == expected
    )
    assert [project["status"] for project in json.loads(world.ralph("status", "--json"))] == ["complete"]


def test_a_prd_at_the_root_brings_its_companions_and_claims_nothing_else(world):
    files = {"prd.json": LARAVEL, "GOALS.md": "Be quick", "prompt.md": "My own prompt", "app.txt": "old"}
    world.commit({**files, "progress.txt": "\ufeff## Codebase Patterns\r\n- Use tabs\r\n---\r\nOld entries\r\n"})
    world.script({"*": [act(f"{WORK}; echo new > app.txt; echo mine > GOALS.md")]})
    world.ralph("start", "--branch", "ralph/p")

    prompt = world.calls()[0].prompt
    assert "My own prompt" in prompt and "GOALS.md" in prompt and "- Use tabs\n" in prompt
    assert (world.show("app.txt"), world.show("GOALS.md")) == ("new", "Be quick")
    assert world.git("status", "--porcelain").split() == ["M", "prd.json", "M", "progress.txt"]
    progress = (world.repo / "progress.txt").read_bytes()
    assert progress.startswith(b"\xef\xbb\xbf") and progress.count(b"\n") == progress.count(b"\r\n")
    assert b"Old entries" in progress


def test_a_cancelled_story_is_not_built(world):
    world.write(world.prd, json.dumps([{"id": "A", "title": "a", "passes": "cancelled"}, {"id": "B", "title": "b"}]))
    assert "Skipped: A" in world.start()
    assert world.landed() == ["B"]
