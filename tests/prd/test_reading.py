import json
import math
from pathlib import Path

import pytest

from ralph import files
from ralph.errors import RalphError
from ralph.prd.document import Document
from ralph.prd.lint import warnings


def read(content, name="prd.json"):
    text = content if isinstance(content, str | bytes) else json.dumps(content)
    return Document(text if isinstance(text, bytes) else text.encode(), Path(name))


def one(**fields):
    return read([{"title": "T", **fields}]).stories[0]


def test_ralphs_own_dialect():
    fields = {"id": "1.1", "category": "ui", "story": "Log in", "steps": ["Add a form"], "acceptance": "Works\nIs fast"}
    story = read({"userStories": [fields]}).stories[0]
    assert (story.title, story.steps, story.criteria) == ("Log in", ["Add a form"], ["Works", "Is fast"])
    assert story.extra == {"category": "ui"}


@pytest.mark.parametrize(
    ("fields", "done"),
    [
        ({}, False),
        ({"passes": True}, True),
        ({"passes": "true"}, False),
        ({"passes": 1}, False),
        ({"passes": None, "status": "done"}, False),
        ({"passes": False, "completed": True}, False),
        ({"tested": True, "status": "open"}, True),
        ({"status": "Completed"}, True),
        ({"status": "not done"}, False),
        ({"acceptance": [{"text": "x", "passes": True}]}, False),
    ],
)
def test_the_first_flag_decides_and_must_be_exactly_true(fields, done):
    assert one(**fields).done is done


@pytest.mark.parametrize(
    ("given", "rank"), [(0, 0), (-2, -2), (1.5, 1.5), ("3", 3), ("P0-Critical", 0), ("HIGH", 1), (None, math.inf)]
)
def test_priorities(given, rank):
    assert one(priority=given).priority == rank


@pytest.mark.parametrize(
    "shape",
    [
        lambda s: s,
        lambda s: {"features": s, "requirements": ["plain words"]},
        lambda s: {"phases": [{"name": "a legend"}], "tasks": s},
        lambda s: {"requirements": [{"title": "no flag"}], "tasks": s},
        lambda s: {"phases": [{"id": 1, "tasks": s[:1]}, {"id": 2, "tasks": []}, {"id": 3, "stories": s[1:]}]},
        lambda s: {"features": [{"name": "group", "userStories": s}, {"name": "empty", "userStories": []}]},
        lambda s: {"requirements": [{"id": "R", "description": "no flag"}], "phases": [{"tasks": s}]},
        lambda s: {"userStories": s[:1], "phases": [{"userStories": s[1:]}]},
    ],
)
def test_the_story_list_is_found(shape):
    stories = [{"id": 1, "name": "One", "done": False}, {"id": "2", "desc": "Two", "deps": [1], "done": False}]
    assert [(s.id, s.title, s.depends_on) for s in read(shape(stories)).stories] == [
        ("1", "One", []),
        ("2", "Two", ["1"]),
    ]


def test_stories_without_ids_keep_their_identity_and_find_what_they_require():
    entries = [
        {"description": "User authentication works"},
        {"description": "Admins see users"},
        {"description": "Profile (REQUIRES: user authentication, admins)", "steps": ["NOTE: be logged in", "Open it"]},
    ]
    first, second, third = read(entries).stories
    assert third.depends_on == [first.id, second.id]
    assert (third.title, third.preconditions, third.criteria) == ("Profile", ["be logged in"], ["Open it"])
    assert list(read([{"description": "New"}, *entries]).by_id)[1:] == [first.id, second.id, third.id]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ('{"userStories": []}', "no stories"),
        ('{"id": "A", "title": "one story alone", "passes": true}', "no stories"),
        ('[\n  {"title": "a",}\n]', "line 2, column"),
        (b'[\n{"title": "caf\xe9"}]', "line 2: this is not UTF-8"),
        ('[{"id": "A", "title": "a", "passes": true, "passes": false}]', "\"passes\" stands twice in story 'A'"),
        ([{"id": 1, "title": "a"}, {"id": "1", "title": "b"}], "the id 1 is used twice"),
        ([{"id": "A", "title": "a", "deps": ["B"]}, {"id": "B", "title": "b", "deps": ["A"]}], "cycle: A -> B -> A"),
        ([{"id": "US-1", "title": "a"}, {"id": "B", "title": "b", "deps": ["US-01"]}], "Did you mean 'US-1'"),
        ([{"title": "Add a user"}, {"title": "Drop a user"}, {"title": "x (REQUIRES: user)"}], "which matches '"),
        ([{"title": "x (REQUIRES: magic)"}], "matches no story"),
        ([{"id": "A"}], "story 1 (A) has no title"),
        ([{"title": "a"}, "words"], "story 2 is not an object"),
        ([{"id": "a\nb", "title": "a"}], "as an id"),
        ([{"title": "a", "checks": [1]}], "not commands"),
        ({"tasks": [{"title": "a"}], "features": [{"title": "b"}]}, "could be the stories"),
        ({"phases": [{"tasks": [{"title": "a"}]}, {"work": [{"passes": False}]}]}, "entry 2 of 'phases'"),
        pytest.param("[" * 100_000, "levels deep", id="endless"),
        pytest.param('[{"title": "a", "x": ' + "[" * 60 + "]" * 60 + "}]", "levels deep", id="deep"),
        pytest.param([{"title": "a"}] * 20_001, "more than 20,000", id="many"),
    ],
)
def test_what_cannot_be_read_is_refused_with_the_file_and_the_place(content, message):
    with pytest.raises(RalphError, match=r"^prd\.json") as refusal:
        read(content)
    assert message in str(refusal.value)


def test_a_file_over_the_size_limit_is_refused(tmp_path):
    (path := tmp_path / "prd.json").write_bytes(b" " * (files.MAX_BYTES + 1))
    with pytest.raises(RalphError, match="20 MB"):
        Document.read(path)


def test_a_finished_storys_dangling_dependency_does_no_harm():
    assert one(passes=True, dependsOn=["gone"]).depends_on == []


SECTIONS = """\
# PRD
- [ ] a box outside any story

### US-001: First **one**
**Priority:** 2
**Description:** As a user I want it.

**Acceptance Criteria:**
- [x] It works
- [X] It is fast

```
### US-009: only an example
- [ ] and so is this
```
### US-002 - Second
**Depends on:** US-001
#### Details
- [x] Half
- [ ] The other half

## Non-goals
- [ ] not a criterion
"""


def test_markdown_sections():
    first, second = read(SECTIONS, "prd.md").stories
    assert (first.id, first.done, first.priority, first.criteria) == ("US-001", True, 2, ["It works", "It is fast"])
    assert first.description.startswith("As a user I want it.") and "only an example" in first.description
    assert (second.title, second.done, second.depends_on) == ("Second", False, ["US-001"])
    assert second.criteria == ["Half", "The other half"]


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        (
            "### US-1 A\n- [ ] x\n### US-2. B\n### 🔲 **US-3: C**\n### BUG-4: D\n## Risks\n### RISK-1: E",
            "US-1 US-2 US-3 BUG-4",
        ),
        ("## EPIC-1: A\n### Story 1: B\n- [ ] x\n#### AC-1: y\n### Story 2: C\n- [ ] x", "Story-1 Story-2"),
        ("## T-1: A\n- [ ] x\n## T-2: B\n- [ ] x", "T-1 T-2"),
        ("## Phase-1: Setup\n- [ ] A-1: x\n- [ ] A-2: y", "A-1 A-2"),
        ("- [ ] A-1: x\n## UTF-8: notes\n- [ ] A-2: y", "A-1 A-2"),
    ],
)
def test_which_headings_are_stories(text, ids):
    assert list(read(text, "prd.md").by_id) == ids.split()


@pytest.mark.parametrize(
    ("line", "done", "needs"),
    [
        ("**Status:** ✅ Done (last week)", True, []),
        ("**Status: Done**", True, []),
        ("**Status:** Not done | **Depends on:** US-1", False, ["US-1"]),
        ("**Dependencies:**\n- US-1 (the table)\n- US-3\n\n- [ ] Not US-2", False, ["US-1", "US-3"]),
        ("Blocked by: US-1 through US-3", False, ["US-1", "US-2", "US-3"]),
        ("**Dependencies:** None (can start now).", False, []),
    ],
)
def test_labels_as_people_write_them(line, done, needs):
    story = read(f"### US-1: a\n### US-2: b\n### US-3: c\n### US-4: d\n{line}\n", "prd.md").by_id["US-4"]
    assert (story.done, sorted(story.depends_on)) == (done, needs)


def test_boxes_outside_any_story_are_reported():
    assert "2, the first on line 2" in next(warnings(read(SECTIONS, "prd.md")))


def test_markdown_checklists():
    text = "## Now\n- [x] T-1: Done\n* [ ] Open\n  and wrapped\n  - [ ] a criterion\n- Group\n  1. [-] Dropped\n"
    done, open_, dropped = read(text, "plan.md").stories
    assert (done.id, done.title, done.done) == ("T-1", "Done", True)
    assert (open_.title, open_.criteria, open_.extra) == ("Open and wrapped", ["a criterion"], {"section": "Now"})
    assert dropped.cancelled and not dropped.done


def test_prose_is_sent_to_convert():
    with pytest.raises(RalphError, match="ralph convert"):
        read("# An idea\n\n- Something\n### RISK-1: It is late\n", "prd.md")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize(("name", "text"), [("prd.md", SECTIONS + "é"), ("prd.json", '[\n\t{"title": "é"}\n]\n')])
def test_a_file_as_windows_saves_it_reads_like_a_clean_one(name, text, encoding):
    assert read(text.replace("\n", "\r\n").encode(encoding), name).stories == read(text, name).stories


def test_lint_warns_of_big_vague_and_unranked_stories():
    entries = [
        {"id": "big", "title": "t", "size": "L", "steps": ["x"]},
        {"id": "many", "title": "t", "steps": list("abcdefghijklm")},
        {"id": "vague", "title": "t", "priority": "soon"},
        {"id": "fine", "title": "t", "steps": ["x"]},
    ]
    assert [warning.split()[0] for warning in warnings(read(entries))] == ["big", "many", "vague", "The"]
