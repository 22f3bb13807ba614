"""The PRD is the user's file."""

import json
import os
import re
import threading

import pytest

from ralph import files
from tests.support.world import BRANCH, HELD, WORK, act, after, mark, story, until

CHECKLIST = "- [ ] US-1: One\n- [ ] US-2: Two\n- [ ] US-3: Three\n"


@pytest.fixture
def checklist(world):
    world.project().sh("git rm -q projects/p/prd.json")
    world.commit({"projects/p/prd.md": CHECKLIST})
    world.prd = world.prd.with_suffix(".md")
    return world


def edit(world, position, **fields):
    prd = json.loads(world.prd.read_text())
    prd["userStories"][position].update(fields)
    world.write(world.prd, json.dumps(prd))


@pytest.mark.parametrize("way", ["git stash -q", "git checkout -q -- projects"])
def test_a_stale_copy_gets_its_flags_and_notes_back(two_landed, way):
    notes = two_landed.entries()["A"]["notes"]
    two_landed.sh(way)
    assert two_landed.states("done") == ["A", "B"]
    assert "Git shows A, B as done" in two_landed.start()
    assert two_landed.entries()["A"]["notes"] == notes
    assert len(two_landed.calls()) == 3


@pytest.mark.parametrize(("position", "fields"), [(0, {}), (1, {}), (0, {"notes": ""})])
def test_clearing_one_flag_reopens_that_story(two_landed, position, fields):
    edit(two_landed, position, passes=False, **fields)
    assert two_landed.states("done") == ["BA"[position]]


@pytest.mark.parametrize("landed", ["1", "2"])
def test_a_checklist_has_no_notes_and_still_survives_a_stash(checklist, landed):
    checklist.start("-n", landed, code=3)
    checklist.sh("git stash -q")
    checklist.start()
    assert len(checklist.calls()) == 3
    assert checklist.prd.read_text() == CHECKLIST.replace("[ ]", "[x]")


@pytest.mark.parametrize(("landed", "unticked", "done"), [("2", 1, ["US-2"]), ("2", 2, ["US-1"])])
def test_unticking_one_of_its_boxes_reopens_that_story(checklist, landed, unticked, done):
    checklist.start("-n", landed, code=3)
    checklist.write(checklist.prd, checklist.prd.read_text().replace(f"[x] US-{unticked}", f"[ ] US-{unticked}"))
    assert checklist.states("done") == done


def test_a_box_that_was_never_ticked_in_this_checkout_has_not_been_unticked(checklist):
    checklist.start("--once", code=3)
    journal = checklist.prd.with_name("journal.jsonl").read_bytes()
    checklist.clone().write("projects/p/journal.jsonl", journal)
    assert checklist.states("done") == ["US-1"]


def test_no_save_is_lost_to_a_write_at_the_same_moment(tmp_path):
    path, saves = tmp_path / "file", 300
    path.write_bytes(b"")
    seen, is_over = set(), threading.Event()

    def write():
        while not is_over.is_set():
            found = path.read_bytes()
            seen.add(found)
            seen.add(files.write_over(path, found, b"Ralph's"))

    (writer := threading.Thread(target=write)).start()
    try:
        for number in range(saves):
            files.write_atomically(path, b"%d" % number, durable=False)
            until(lambda: b"%d" % number in seen, seconds=5, pause=number % 7 / 10_000)  # noqa: B023
    finally:
        is_over.set()
        writer.join()
    assert len(seen - {b"", b"Ralph's", None}) == saves


def test_a_note_on_the_story_in_flight_stays_and_costs_no_call(world):
    run = world.project(acts={"A": [HELD]}).spawn_until_busy()
    edit(world, 0, notes="My own note.", priority=3)
    world.let_go()
    assert run.wait() == 0
    assert world.entries()["A"]["notes"].startswith("My own note. Done in ")
    assert len(world.calls()) == 1


def test_so_does_a_note_from_an_editor_that_has_not_seen_the_landing(world):
    run = world.project("A", "B", acts={"B": [HELD]}).spawn_until_busy()
    world.write(world.prd, json.dumps({"userStories": [story("A", notes="Mine."), story("B")]}))
    world.let_go()
    assert run.wait() == 0
    assert world.entries()["A"]["notes"].startswith("Mine. Done in ")


def test_a_story_reworded_in_flight_goes_back_with_its_work_and_loses_no_attempt(world):
    run = world.project(acts={"A": [HELD, act("touch csv")]}, max_attempts=1).spawn_until_busy()
    edit(world, 0, acceptanceCriteria=["It exports CSV"])
    world.let_go()
    assert run.wait() == 0
    assert "It exports CSV" in world.calls()[1].prompt
    assert {"half.txt", "csv"} <= set(world.files())


def test_also_when_it_is_reworded_while_its_checks_run(world):
    check = f"test ! -e work || {{ {mark('busy')}{after('go')}}}"
    run = world.project(checks=[check], acts={"A": [act(), act("touch csv")]}).spawn_until_busy()
    edit(world, 0, title="Build A as CSV")
    world.let_go()
    assert run.wait() == 0
    assert world.git("log", "--format=%s", f"main..{BRANCH}") == "feat: [A] Build A as CSV"


def test_and_when_it_is_known_only_by_its_words(checklist):
    checklist.commit({"projects/p/prd.md": "- [ ] Export the list\n"})
    checklist.script({"*": [{**HELD, "sh": f'test -e "$NOTES/go" && touch second || {{ {HELD["sh"]}; }}'}]})
    run = checklist.spawn_until_busy("start", "p", "--jobs", "2")
    checklist.write(checklist.prd, "- [ ] Export the list as CSV\n")
    until(lambda: "Took up" in checklist.output())
    checklist.let_go()
    assert run.wait() == 0
    assert len(checklist.landed()) == 1
    assert {"half.txt", "second"} <= set(checklist.files())


@pytest.mark.parametrize(
    "there", ["git rm -rq projects", 'echo \'[{"id": "X", "title": "Old"}]\' > projects/p/prd.json', ":"]
)
def test_on_another_branch_the_users_files_are_left_alone(world, there):
    world.project("A", "B", acts={"A": [HELD]})
    world.sh(f"git switch -qc other; {there}; git commit -qam Other --allow-empty; git switch -q main")
    run = world.spawn_until_busy()
    world.git("switch", "-q", "other")
    assert world.status()["current_story"] == "A"
    world.let_go()
    assert run.wait() == 0
    assert world.landed() == ["A", "B"]
    assert "2 of 2" in world.output()
    assert world.git("status", "--porcelain", "-uall") == "?? projects/p/.gitignore"

    world.git("switch", "-q", "main")
    world.start()
    assert world.passing() == ["A", "B"]
    assert world.prd.with_name("progress.txt").read_text().count("- Commit:") == 2


def test_a_prd_that_git_does_not_track_is_the_same_on_every_branch(world):
    run = world.project(acts={"A": [HELD]}, files={".gitignore": "projects\n"}).spawn_until_busy()
    world.git("switch", "-qc", "other")
    world.let_go()
    assert run.wait() == 0
    assert world.passing() == ["A"]


def test_a_prd_replaced_after_a_crash_is_the_new_prd(world):
    run = world.project("A", "B", "C", acts={"B": [HELD, act()]}).spawn_until_busy()
    run.kill(), run.wait()
    world.write(world.prd, json.dumps({"userStories": [story(name, title="Quite another thing") for name in "AB"]}))
    world.script({"A": [act("touch new")], "B": [act(WORK)]})
    assert "no longer has C" in world.start()
    assert list(world.entries()) == ["A", "B"]
    assert "new" in world.files()
    assert "half.txt" not in world.files()


def test_ralph_says_when_prd_md_is_newer_than_what_was_made_from_it(checklist):
    checklist.ralph("convert", "p")
    assert "newer" not in checklist.start("--once", code=3)
    checklist.write(checklist.prd, CHECKLIST + "- [ ] US-4: Four\n")
    for command in (("start", "p", "--once"), ("status", "p"), ("lint", "p")):
        assert "prd.md is newer than prd.json" in checklist.ralph(*command, code=None)
    checklist.ralph("convert", "p")
    assert "newer" not in checklist.ralph("status", "p")
    assert checklist.states("done") == ["US-1", "US-2"]


def test_and_goes_by_the_files_times_for_a_prd_json_of_another_tool(world):
    world.project(files={"projects/p/prd.md": CHECKLIST})
    assert "newer" not in world.ralph("status", "p")
    os.utime(world.prd, (0, 0))
    assert "prd.md is newer" in world.ralph("status", "p")


def test_a_copy_from_before_a_revision_is_stale_too(world):
    world.project("A", "B", acts={"A": [act(), act("touch revised")]}).start("--once", code=3)
    world.commit({}, "Flags")
    world.start()
    world.ralph("revise", "p", "A", "More")
    world.start()
    world.git("stash", "-q")
    assert world.states("done") == ["A", "B"]


def test_the_advice_lets_the_stash_be_popped(two_landed):
    world = two_landed
    world.sh("echo '# mine' >> check.sh; git stash -q")
    world.sh(re.search("run `(git checkout .*)`", world.start())[1] + "; git stash pop -q")
    assert world.states("done") == ["A", "B", "C"]


def test_a_flag_that_is_cleared_with_a_reason_in_place_of_its_note_reopens_the_story(two_landed):
    edit(two_landed, 1, passes=False, notes="Again: the colour is wrong")
    assert two_landed.states("done") == ["A"]


@pytest.mark.parametrize("where", ["here", "in a clone", "in a clone with the journal"])
def test_a_mended_typo_in_a_stale_copy_builds_nothing_again(two_landed, where):
    world = two_landed
    journal = world.prd.with_name("journal.jsonl").read_bytes()
    world.git("checkout", "--", "projects")
    if "clone" in where:
        world.clone()
    if "journal" in where:
        world.write("projects/p/journal.jsonl", journal)
    edit(world, 0, acceptanceCriteria=["A works."])
    world.start()
    assert len(world.calls()) == 3


def test_a_checklist_that_is_as_it_was_committed_is_stale(checklist):
    checklist.start("--once", code=3)
    checklist.git("reset", "-q", "--hard")
    assert checklist.states("done") == ["US-1"]


def test_an_item_that_is_known_only_by_its_words_stays_tied_to_its_commit(checklist):
    checklist.commit({"projects/p/prd.md": "- [ ] Export the lsit\n"})
    checklist.start()
    checklist.write(checklist.prd, "- [x] Export the list\n")
    assert checklist.status()["stories"][0]["commit"] == checklist.git("rev-parse", BRANCH)
    checklist.git("branch", "-D", BRANCH)
    assert len(checklist.states("missing")) == 1
