"""`ralph review`, and writing its findings into a PRD of any dialect."""

import json
from pathlib import Path

import pytest

from ralph.prd.document import Document
from tests.support.world import BLOCKED, act, verdict

FINDINGS = "\n- Wire A to B: `main()` calls both,\n  in app.py\n  - twice\n2. **Drop the stub**: total() adds up"


@pytest.fixture
def reviewed(world):
    looks = {**verdict("REJECT", FINDINGS), "sh": 'cat work/A.txt > "$NOTES/seen"; echo BROKEN > work/A.txt'}
    world.project(
        "A", "B", files={"projects/p/prd.md": "Totals must add up."}, acts={"B": [BLOCKED], "review": [looks]}
    )
    world.start(code=3)
    return world


def test_the_reviewer_reads_the_branch_and_the_prd_and_changes_nothing(reviewed):
    before = reviewed.prd.read_text()
    output = reviewed.ralph("review", "--model", "judge")

    call = reviewed.calls("review")[0]
    for told in ("Totals must add up.", "## Built: A", "## Not built yet: B", "+done"):
        assert told in call.prompt
    assert "judge" in call.argv
    assert (reviewed.notes / "seen").read_text() == "done\n"
    assert "1. Wire A to B\n   `main()` calls both, in app.py - twice\n\n2. Drop the stub" in output
    assert (reviewed.prd.read_text(), reviewed.show("work/A.txt")) == (before, "done")
    assert len(reviewed.git("worktree", "list").splitlines()) == 3


def test_its_findings_become_stories_with_no_second_call(reviewed):
    assert "`ralph review p --add` adds 2 stories" in reviewed.ralph("review", "p")
    assert "Added R-1, R-2" in reviewed.ralph("review", "p", "--add")
    assert len(reviewed.calls("review")) == 1
    assert "Added" not in reviewed.ralph("review", "p", "--add")

    reviewed.start(code=3)
    assert reviewed.landed() == ["A", "R-1", "R-2"]
    assert "- total() adds up" in reviewed.calls("R-2")[0].prompt


@pytest.mark.parametrize(
    ("answer", "said", "code"),
    [(verdict("APPROVE"), "finds nothing missing", 0), (act("", "Fine, I think"), "no readable verdict", 3)],
)
def test_other_answers_add_nothing(reviewed, answer, said, code):
    reviewed.script({"review": [answer]})
    assert said in reviewed.ralph("review", "p", "--add", code=code)
    assert list(reviewed.entries()) == ["A", "B"]


def test_there_must_be_something_to_review(world):
    assert "Run `ralph start p` first" in world.project().ralph("review", "p", code=2)


STORY = {"id": "US-009", "title": "Old", "acceptanceCriteria": ["x"], "priority": 4, "passes": True, "notes": "n"}


@pytest.mark.parametrize(
    ("name", "text", "new_id"),
    [
        ("prd.json", json.dumps({"userStories": [STORY]}, indent=2), "US-010"),
        ("prd.json", json.dumps({"userStories": [STORY]}, indent="\t").replace("\n", "\r\n"), "US-010"),
        ("prd.json", json.dumps({"tasks": [{"id": 1, "name": "Old", "status": "done"}]}), "2"),
        ("prd.json", json.dumps([{"description": "Old", "steps": ["x"], "passes": True}], indent=1), None),
        ("prd.md", "# P\n\n### US-001: Old\n- [x] x\n\n## Non-goals\n\nNone.\n", "US-002"),
        ("prd.md", "## Story 1.2: Old\r\n**Status:** done", "Story-1.3"),
        ("prd.md", "* [x] Old\n\n## Out of scope\n\n- [ ] Never\n", None),
        ("prd.md", "1. [x] T-1: Old", "T-2"),
    ],
)
def test_a_new_story_is_written_like_the_others(name, text, new_id):
    old = Document(text.encode(), Path(name))
    new = Document(old.with_story('New "é"', "It works"), Path(name))
    added = new.stories.pop(1)

    assert (added.title, added.criteria, added.done, added.cancelled) == ('New "é"', ["It works"], False, False)
    assert added.id == new_id or not added.has_own_id
    assert new.stories == old.stories
