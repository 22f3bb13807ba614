"""Plans of other tools are read as their authors meant, or refused."""

import json
from pathlib import Path

import pytest

from ralph.errors import RalphError
from ralph.prd import folder
from ralph.prd.document import Document
from ralph.run.scheduler import Scheduler
from ralph.store.state import State
from tests.prd.plans import PLANS, TAGS, TASK

KIRO = ".kiro/specs/a/tasks.md"


def read(text, path="plan.md"):
    document = Document(text.encode(), Path(path))
    document.require_no_doubt()
    return document


def read_folder(place, texts):
    place.mkdir(parents=True, exist_ok=True)
    for name, text in texts.items():
        (place / name).write_text(text)
    document = Document.read(place)
    document.require_no_doubt()
    return document


def states(document):
    return " ".join(f"{s.id}{'✓' if s.done else '–' if s.cancelled else ''}" for s in document.stories)


def waves(document):
    """What four workers would start together, wave after wave."""
    found = []
    scheduler = Scheduler(document.stories, State(), jobs=4)
    while ready := list(scheduler.ready(lambda story: not story.cancelled)):
        found.append("+".join(sorted(story.id if story.has_own_id else story.title for story in ready)))
        for story in ready:
            story.done = True
    return " ".join(found)


@pytest.mark.parametrize("plan", PLANS.values(), ids=PLANS)
def test_each_format_has_its_own_ids_and_all_of_a_tasks_text(plan):
    document = Document(plan.saved(), Path(plan.path))
    document.require_no_doubt()
    assert [story.id for story in document.stories if story.has_own_id] == plan.ids.split()
    assert [story.done for story in document.stories] == [True, False, False]
    assert document.stories[1].title.endswith("Round Words")
    assert "RATE = 1234" in document.stories[1].description
    assert document.reading.endswith("3 stories, 1 done.")
    assert "+" not in waves(document)


@pytest.mark.parametrize(
    "how", [{"encoding": "utf-8-sig"}, {"encoding": "utf-16", "newline": "\r\n"}, {"indent": "\t"}]
)
@pytest.mark.parametrize("words", ["Words", "汇率", "أسعار"])
@pytest.mark.parametrize("plan", PLANS.values(), ids=PLANS)
def test_it_reads_the_same_however_it_was_saved(plan, words, how):
    def facts(data):
        stories = Document(data, Path(plan.path)).stories
        return [(s.id, s.title, s.words, s.done, s.stage, s.depends_on, s.criteria, s.extra) for s in stories]

    assert facts(plan.saved(words=words, **how)) == facts(plan.saved(words=words))
    assert words in facts(plan.saved(words=words, **how))[1][1]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("## Task 1 - A\n### Task 1a: part\n## Iteration 2: B ✅\n", "Task-1 Iteration-2✓"),
        ("# Task 7: The title\n### Task 1: A\n- [x] a\n- [ ] b\n", "Task-1"),
        ("## Phase 1\n### Task 1: A\n## Phase 2\n### Task 1: B\n", "Task-1 Task-1-2"),
        ("## Tasks\n### Task 1: A\n## Progress\n### Task 1: went well\n", "Task-1"),
        ("## Backend\n### Task 1: A\n## Frontend\n### Task 1: B\n", "Task-1 Task-1-2"),
        ("## File map\n### Task 1: A\n- [x] a\n## Task 1: A in full\n- [ ] a\n", "Task-1"),
        ("# SHOP-140: Plan\n### Task 1: A\n- [ ] a\n### ~~Task 2: B~~ (removed)\n", "Task-1 Task-2–"),
        (
            "### Task 1: Show a ✓ there\n### Task 2: Mark it as COMPLETED\n### Task 3: C - DONE\n",
            "Task-1 Task-2 Task-3✓",
        ),
        ("### Task 1: A\n- Status: completed when it ends\n- status: done | paid\n", "Task-1"),
        ("### Task 1: A\n- [x] a\n# Afterwards\n- [ ] deploy\n", "Task-1✓"),
        ("## Task 1 remarks\n- [x] a\n## Tasks\n### Task 1: A\n### Task 2 B\n", "Task-1 Task-2"),
        ("## Part A\nWhy.\n## Part B\nHow.\n## Steps\n### Task 1: A\n### Task 2: B\n", "Task-1 Task-2"),
        ("#### T001: A\n- [x] a\n#### T002: B\n- [ ] b\n", "T001✓ T002"),
        ("### Task 1: A\n```md\n```sh\n```\n```\n### Task 2: B\n```\n", "Task-1 Task-2"),
        ("### Task 1: A\n" + "Words.\n" * 12 + "**Status:** 404\n", "Task-1"),
    ],
)
def test_which_headings_are_tasks(text, expected):
    assert states(read(text)) == expected


def test_a_task_is_told_which_steps_are_ticked():
    (story,) = read("### Task 1: A\n- [x] First\n- [ ] Second\n").stories
    assert story.extra == {"steps that are ticked already": ["First"]}


def test_only_spec_kits_parallel_tasks_overlap_and_only_within_a_phase():
    text = """\
## Phase 1
- [ ] T001 [P] a
## Phase 2
**Goal**: Notes are kept
- [ ] T002 [P] b
- [ ] **T003** [P] c
- [ ] T004 [P] d (depends on T002-T003, T099)
- [ ] T005 e (depends on T007)
- [ ] ~~T006 f~~
- [ ] T007 g
- [ ] T008 h
"""
    document = read(text)
    assert "Notes are kept" in document.by_id["T003"].extra["section"]
    assert waves(document) == "T001 T002+T003 T004 T007 T005 T008"


def test_kiros_marks():
    text = "- [-] 1. a\n- [ ]* 2. b\n  - [ ] 2.1 c\n- [ ] 3. d\n      - [~] 3.1 e\n      - [x]* 3.2 f\n- [ ] 3.3* g\n"
    document = read(text, KIRO)
    assert states(document) == "1 2.1– 3.1 3.2✓ 3.3–"
    assert document.by_id["3.1"].extra == {"part of": "3 d"}
    document.mark("3.1", True)
    assert document.to_bytes().decode() == text.replace("[ ] 3. ", "[x] 3. ").replace("[~]", "[x]")


def test_a_task_with_only_optional_subtasks_is_built_and_so_is_each_of_spec_kits():
    assert states(read("- [ ] 1. a\n  - [ ]* 1.1 b\n", KIRO)) == "1 1.1–"
    assert states(read("- [ ] T001 Install dependencies for T002\n  - [ ] T002 b\n")) == "T001 T002"
    assert waves(read("- [ ] T001 Install dependencies for T002\n- [ ] T002 b\n")) == "T001 T002"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("p.md", "- [ ] a\n- [ ] b\n- [ ] T1000 driver\n"),
        ("p.md", "- [ ] a\n- [ ] b\n- [ ] c\n## Task 2 notes\n"),
        ("p.md", "Some words that come first.\n## Input validation\n- [ ] a\n- [ ] b\n- [ ] c\n"),
        ("src/openspec/TODO.md", "- [ ] a\n- [ ] b\n- [ ] c\n"),
        ("tasks/001-auth.md", "---\nstatus: draft\n---\n- [ ] a\n- [ ] b\n- [ ] c\n"),
    ],
)
def test_a_checklist_with_a_trace_of_another_format_stays_one(name, text):
    assert read(text, name).reading.endswith("a checklist: 3 stories.")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("p.md", "- [ ] a\n- [ ] b\n## Task 2 notes\n"),
        ("p.md", "- [ ] a\n- [ ] b\n- [ ] T100 c\n"),
        ("openspec/tasks.md", "- [ ] Test\n  - [ ] a\n- [ ] Test\n  - [ ] b\n"),
    ],
)
def test_no_mark_changes_the_format_or_an_id(name, text):
    document = read(text, name)
    for story in document.stories:
        document.mark(story.id, True)
    assert list(document.anew(document.to_bytes()).by_id) == list(document.by_id)


def test_a_checklists_item_has_the_text_below_it_and_stays_the_same_story():
    bare = read("- [ ] a\n- [ ] b\n  - Depends on: p5-03\n")
    first, second = read("- [ ] a\n\n**Needs:**\n- Delete it\n\n- [ ] b\n## Notes\nElse\n").stories
    assert (first.extra, second.extra) == ({"the text below it": "**Needs:**\n- Delete it"}, {})
    assert (first.id, first.words) == (bare.stories[0].id, bare.stories[0].words)
    assert bare.notices[0].startswith("Items that say what they depend on: 1.")


def test_task_masters_numbering_goes_before_what_a_task_unblocks():
    tasks = [{"id": n, "title": "a", "dependencies": [2] * (n == 3)} for n in (1, 2, 3)]
    stories = read(json.dumps({"master": {"tasks": tasks}}), "tasks.json").stories
    assert [story.id for story in Scheduler(stories, State(), 1).forecast(bool)] == ["1", "2", "3"]


def test_a_status_is_not_taken_from_the_first_of_several_words():
    assert states(read("### US-1: a\n**Status:** Fixed scope, not started\n")) == "US-1"
    assert states(read("# Story 1.1: a\n\n## Status\n\nReady for Review\n", "stories/1.1.story.md")) == "1.1–"


def test_a_task_that_was_finished_out_of_turn_lets_none_jump_the_line():
    assert waves(read("- [ ] 1. a\n- [x] 2. b\n- [ ] 3. c\n", KIRO)) == "1 3"


def test_a_numbered_checklist_of_no_tools_means_what_it_did():
    document = read("- [-] 1. a\n- [ ] 2. b\n  - [ ] 2.1 c\n")
    assert [(s.title, s.cancelled, s.criteria, s.stage) for s in document.stories] == [
        ("1. a", True, [], None),
        ("2. b", False, ["2.1 c"], None),
    ]


@pytest.mark.parametrize(
    ("groups", "expected"),
    [([1, 1, 2], "a+b c"), ([2, 1, 2], "b a+c"), ([None, 1, 1, 0], "a b+c d"), ([None, None], "a b")],
)
def test_parallel_groups_give_the_order(groups, expected):
    lines = [
        f"- title: {t}\n" + f"  parallel_group: {g}\n" * (g is not None) for t, g in zip("abcd", groups, strict=False)
    ]
    assert waves(read("tasks:\n" + "".join(lines), "tasks.yaml")) == expected


def test_yaml_keeps_ids_and_titles_as_they_are_written():
    first, second = read("- id: 007\n  title: No\n- id: 1.10\n  title: b\n  depends_on: [007]\n", "t.yml").stories
    assert (first.id, first.title, second.id, second.depends_on) == ("007", "No", "1.10", ["007"])


def test_a_dependency_may_name_the_title_of_a_task_without_an_id():
    assert waves(read("- name: a\n  depends_on: [b]\n- name: b\n", "t.yml")) == "b a"


def test_task_master_is_read_under_its_current_tag_and_keeps_to_that(tmp_path):
    path = tmp_path / ".taskmaster/tasks/tasks.json"
    path.parent.mkdir(parents=True)
    master = read(json.dumps(TAGS).replace("<2>", "review").replace("<3>", "deferred"), path)
    assert states(master) == "1✓ 2– 3–"
    assert "the tag master (`task-master use-tag NAME`" in master.reading

    (path.parent.parent / "state.json").write_text('{"currentTag": "other"}')
    assert states(Document(master.to_bytes(), path)) == "2"
    assert master.anew(master.to_bytes()).tag == "master"

    (path.parent.parent / "state.json").write_text('{"currentTag": "gone"}')
    with pytest.raises(RalphError, match="'gone' has no tasks"):
        Document(master.to_bytes(), path)


def test_a_folder_goes_by_its_board_its_subtasks_and_what_has_been_moved_away(tmp_path):
    read_folder(tmp_path / "completed", {"task-9 - Old.md": TASK.format(9, "Old", "Done", "", "")})
    (tmp_path / "config.yml").write_text("statuses: [Offen, Dran, Fertig]\n")
    texts = {
        "task-1.md": TASK.format(1, "Whole", "Offen", "", ""),
        "task-1.1.md": TASK.format("1.1", "Part", "Dran\nparent_task_id: task-1", "BACK-9", ""),
        "task-2.md": TASK.format(2, "Built", "fertig", "", ""),
        "task-3.md": TASK.format(3, "Never", "Won't Do\nparent_task_id: task-1", "", ""),
    }
    document = read_folder(tmp_path / "tasks", texts)
    assert sorted(states(document).split()) == ["TASK-1", "TASK-1.1", "TASK-2✓", "TASK-3–"]
    assert document.by_id["TASK-1"].criteria == ["It works"]
    assert waves(document) == "TASK-1.1 TASK-1"
    document.mark("TASK-1", True)
    assert b"status: Fertig  #" in folder.unpack(document.to_bytes())["task-1.md"]


def test_the_order_on_the_board_goes_before_the_priority(tmp_path):
    extras = ["priority: high", "ordinal: 2000", "ordinal: 500"]
    texts = {f"{n}.md": TASK.format(n, "a", f"To Do\n{extra}", "", "") for n, extra in enumerate(extras)}
    assert [story.priority for story in read_folder(tmp_path / "tasks", texts).stories] == [3, 2, 1]


def test_numbered_files_without_front_matter_are_tasks_in_a_folder_for_those(tmp_path):
    texts = {"001-a.md": "# A\n- [x] a\n", "002-b.md": "# B\n**Dependencies:** 001\n- [ ] b\n  wrapped\n"}
    first, second = read_folder(tmp_path / "tasks", texts).stories
    assert (first.done, second.title, second.depends_on, second.criteria) == (True, "B", ["001"], ["b wrapped"])
    with pytest.raises(RalphError, match="Name the file to run"):
        read_folder(tmp_path / "decisions", texts)


def test_a_plan_with_front_matter_is_no_single_task():
    assert len(read("---\ntitle: Plan\nstatus: draft\n---\n- [ ] a\n- [ ] b\n", "tasks/plan.md").stories) == 2


PROSE = "Words that say what to build.\n" * 4
JSON_LINE = '{"title": "a", "status": "open"}\n'


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("p.md", f"## Phase 1\n{PROSE}## Phase 2\n{PROSE}## Checks\n- [ ] a\n", '"Phase 1" on line 1 has no story'),
        ("p.md", f"## Parser\n{PROSE}## Success criteria\n- [ ] a\n", "how to judge the result"),
        ("p.md", f"## Parser\n{PROSE * 30}## Else\n- [ ] a\n", "0% of its text"),
        ("p.md", "## 任务 1\n- [ ] Step 1: a\n## 任务 2\n- [ ] Step 1: b\n", "the steps of several tasks"),
        ("p.md", "### Task 1: A\n### Task 2: B\n## More\n" + "- [ ] a\n" * 21, "outside any task"),
        ("p.md", "### Task 1: A\n### Task 1: A\n", "Task-1 stands in it twice"),
        ("p.md", "**Status:** ✅ Complete\n### Task 1: A\n", "line 1 calls work done"),
        ("p.md", "## Phase 1 ✅\n- [ ] T001 a\n", "line 1 calls work done"),
        ("p.md", "### Task 1: A\n**Status:** Ready when you are\n", "Ready when you are"),
        ("p.yaml", "- title: Scaffold (DONE)\n", "done by its title"),
        ("p.md", "- [ ] T001 a\n```\n- [ ] T002 b\n", "on line 2 is never closed"),
        ("p.md", "## Task 1: A\n## Completion record\nAll six main tasks are complete.\n", "line 3 calls work done"),
        ("p.md", "> **Status:** PAUSED on Monday\n### Task 1: A\n", "line 1 says that it is not to be run"),
        (KIRO, "- [x] 1. a\n  - [ ] 1.1 b\n", "line 1 calls work done"),
        ("p.md", "- [?] T001 a\n", "story T001 has status"),
        ("p.md", "```json\n[{}]\n```\n", "inside a Markdown fence"),
        ("p.json", "Here:\n```json\n[{}]\n```\n", "inside a Markdown fence"),
        ("p.json", '[\n  // mine\n  {"title": "a"}]', "line 2, column 3: this is a comment"),
        ("p.json", '[{"title": "a", "status": {"state": "done"}}]', 'has status {"state": "done"}'),
        ("p.json", '[{"title": "a", "status": "erledigt"}]', 'has status "erledigt"'),
        ("p.json", '[{"title": "a", "done": "yes"}]', 'has done "yes"'),
        ("p.json", json.dumps({"tasks": [json.loads(JSON_LINE)], "later": [json.loads(JSON_LINE)] * 2}), '"later"'),
        ("p.jsonl", JSON_LINE * 2, "JSONL"),
        ("p.txt", "Build a shop", "it is not JSON"),
        ("p.yaml", "tasks:\n  - title: a: b\n", "line 2: mapping values"),
        ("p.yaml", "- &a {title: a}\n- *a\n", "the alias *a"),
        ("p.yaml", "tasks: [{title: a}]\n", "in brackets"),
        ("p.yaml", "- title: a\n  parallel_group: soon\n", "'soon' is no parallel_group"),
        ("p.yaml", "# Nothing yet\n", "no stories"),
    ],
)
def test_a_doubtful_reading_is_refused_and_sent_to_convert(name, text, message):
    with pytest.raises(RalphError, match="`ralph convert`") as refusal:
        read(text, name)
    assert message in str(refusal.value)


@pytest.mark.parametrize("depth", [60, 100_000])
def test_deep_yaml_is_refused(depth):
    with pytest.raises(RalphError, match=r"levels deep|nesting depth"):
        read("a: " + "[" * depth + "]" * depth, "p.yaml")
