import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ralph.prd.document import Document
from ralph.prd.reconcile import reconcile
from tests.prd.plans import PLANS

tricky = st.sampled_from(['"passes": false', "}]", "\\", "é\u2028", "{", ","]) | st.text(max_size=5)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | tricky,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.just("passes") | tricky, inner, max_size=2),
    max_leaves=4,
)


@given(
    st.lists(values, min_size=1, max_size=4),
    st.data(),
    st.sampled_from(["passes", "tested", "completed"]),
    st.sampled_from([None, 2, "\t"]),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.booleans(),
)
def test_writing_a_flag_changes_nothing_else(extras, data, flag, indent, newline, encoding, escaped):
    chosen = data.draw(st.integers(0, len(extras) - 1))

    def saved(done):
        stories = [{"x": x, "id": n, flag: done and n == chosen, "title": "t", "y": x} for n, x in enumerate(extras)]
        text = json.dumps({"before": extras, "userStories": stories}, indent=indent, ensure_ascii=escaped)
        return text.replace("\n", newline).encode(encoding)

    document = Document(saved(False), Path("prd.json"))
    document.mark(str(chosen), True)
    assert document.to_bytes() == saved(True)
    document.mark(str(chosen), False)
    assert document.to_bytes() == saved(False)


@pytest.mark.parametrize("plan", PLANS.values(), ids=PLANS)
@given(
    number=st.sampled_from([2, 3]),
    words=st.sampled_from(["- [ ] x", "status: done", "#", "𝒳é"]) | st.text(st.characters(categories=["L", "N"])),
    newline=st.sampled_from(["\n", "\r\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    indent=st.sampled_from(["  ", "\t"]),
)
def test_nor_in_a_plan_of_another_tool(plan, number, **how):
    document = Document(plan.saved(**how), Path(plan.path))
    story = document.stories[number - 1]
    document.mark(story.id, True, "A note")
    assert document.to_bytes() == plan.saved([number], **how)
    assert [each.words for each in document.anew(document.to_bytes()).stories] == [s.words for s in document.stories]
    document.mark(story.id, False)
    assert document.to_bytes() == plan.saved(**how)


@pytest.mark.parametrize("plan", PLANS.values(), ids=PLANS)
def test_a_story_is_added_to_such_a_plan_in_its_own_way(plan):
    old = Document(plan.saved(), Path(plan.path))
    *kept, added = old.anew(old.with_story("Export: as #CSV", "It has a header")).stories
    assert [story.id for story in kept] == list(old.by_id)
    assert (added.title, added.done) == ("Export: as #CSV", False)
    assert "It has a header" in f"{added.description} {added.criteria}"


@pytest.mark.parametrize("plan", PLANS.values(), ids=PLANS)
def test_a_flag_that_an_agent_sets_in_such_a_plan_is_taken_back(plan):
    result = reconcile(Document(plan.saved(), Path(plan.path)), plan.saved([2, 3]))
    assert result.document.to_bytes() == plan.saved()
    assert "without Ralph's checks" in result.repairs[0]


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("p.json", '[{"title":"a", "status":"TODO"}, {"title":"b", "status":"DONE"}]', ('"TODO"', '"DONE"')),
        ("p.json", '[{\n\t"id": 1,\n\t"title": "a"\n}]', ('\t"title"', '\t"passes": true,\n\t"title"')),
        ("p.json", '[{"title": "a", "notes": ["x"], "passes": false}]', ("false", "true")),
        ("p.json", '[{"title": "a", "passes": false, "notes": null}]', ('false, "notes": null', 'true, "notes": "n"')),
        ("p.md", "- [ ] a [ ] b\r\n  - [ ] c\r\n- [ ] d", ("[ ] a", "[x] a")),
        ("p.md", "- x\n    - [ ] nested\n", ("[ ]", "[x]")),
        ("p.md", "### US-1: a\n**Status:** todo \n- [ ] c\n", ("todo", "done")),
        ("p.md", "### US-1: a\n**Status: In progress** | **Owner:** us\n", ("In progress", "done")),
        ("p.md", "## Task 1: a\nNo boxes.\n", ("a\n", "a\n**Status:** done\n")),
        ("p.md", "## Task 1: a\n**Status**: 🚧 In progress (Monday)\n- [ ] b\n", ("In progress", "done")),
        ("p.yml", "- title: a\n  steps:\n    - b\n\n# c\n- title: d", ("b\n", "b\n  completed: true\n")),
        ("p.yml", "- title: |\n    a\n", ("a\n", "a\n  completed: true\n")),
        ("p.yml", "-\n  title: a\n  done:\n", ("done:", "done: true")),
        ("p.yml", "- {title: a}\n", ("{", "{completed: true, ")),
        ("p.yml", "- title: a\n  status: 'open'\n- title: b\n  status: finished\n", ("'open'", "'finished'")),
        (".tickets/t-1.md", "---\nid: t-1\nstatus: 'open'\ndeps: []\n---\n# a\n", ("open", "closed")),
        ("p.yml", "- title: a\n  status: >-\n    pending\n- title: b\n", (">-\n    pending", "done")),
        ("tasks/1.md", "---\nid: 1\nstatus:\n  pending\n---\n# a\n", ("pending", "done")),
        ("p.md", "### US-1: a\n**Status:** won't fix\n", ("won't fix", "done")),
        (".beans/b-x1--a.md", "---\ntitle: a\nstatus: todo\n---\n", ("todo", "completed")),
        ("p.md", "### US-1: a\nNo boxes.\n", ("a\n", "a\n**Status:** done\n")),
    ],
)
def test_each_dialect_is_written_in_its_own_way(name, before, after):
    document = Document(before.encode(), Path(name))
    document.mark(document.stories[0].id, True, "n")
    assert document.to_bytes().decode() == before.replace(*after)
    assert Document(document.to_bytes(), Path(name)).stories[0].done


def prd(*entries):
    return json.dumps(entries, indent=2).encode()


def test_vanished_stories_return_to_their_places_beside_a_persons_additions():
    a, b, c, d, e, new = ({"id": name, "title": name} for name in "abcdeN")
    result = reconcile(Document(prd(a, b, c, d, e), Path("p.json")), prd({**c, "deps": ["a"]}, new))
    assert sorted(result.document.by_id) == list("Nabcde")
    assert [name for name in result.document.by_id if name != "N"] == list("abcde")
    assert result.repairs == ["a, b, d, e had vanished (`ralph skip` leaves a story out)"]


def test_rewording_a_story_without_an_id_is_neither_a_loss_nor_a_false_flag():
    good = Document(prd({"title": "Users can log in", "passes": True}), Path("p.json"))
    result = reconcile(good, prd({"title": "Users can log in by email", "passes": True}))
    assert not result.repairs and [story.done for story in result.document.stories] == [True]


@pytest.mark.parametrize("identity", [{}, {"id": "a"}])
def test_a_different_story_never_inherits_a_flag(identity):
    good = Document(prd({**identity, "title": "Users can log in", "passes": True}), Path("p.json"))
    result = reconcile(good, prd({**identity, "title": "Users can log out", "passes": False}))
    assert [story.done for story in result.document.stories] == [False]


def test_clearing_a_flag_but_not_its_notes_reopens_the_story():
    entry = {"id": "a", "title": "a", "notes": "Done in abc"}
    result = reconcile(Document(prd({**entry, "passes": True}), Path("p.json")), prd({**entry, "passes": False}))
    assert not result.repairs and not result.document.stories[0].done
