"""Several workers and the merge queue. Stories wait for each other through files, never by the clock."""

from tests.support.world import BRANCH, BROKEN, WORK, act, after, after_landing, mark, story

LOGGING_CHECK = 'git rev-parse HEAD^{tree} >> "$NOTES/checked"; '


def checked_trees(world):
    return (world.notes / "checked").read_text().split()


def test_a_story_starts_as_soon_as_its_dependencies_land_and_no_tree_is_checked_twice(world):
    acts = {"Slow": [act(after("C") + WORK)], "C": [act(f"test -e work/B.txt && {WORK}; {mark('C')}")]}
    world.project("Slow", "B", story("C", "B"), checks=[LOGGING_CHECK], permissions="edits", acts=acts)
    world.start("--jobs", "2")

    trees = world.git("log", "--format=%T", BRANCH).split()
    assert sorted(checked_trees(world)) == sorted([*trees, trees[-1]])  # the start is tried twice at once
    assert len(trees) == 4
    assert world.git("rev-list", "--merges", BRANCH) == ""


def test_no_two_stories_have_the_same_worker_number_at_once(world):
    hold = 'mkdir "$NOTES/database-$RALPH_WORKER" && sleep 0.1 && rmdir "$NOTES/database-$RALPH_WORKER"'
    world.project(*"ABCDEF", setup=[hold], checks=[hold], permissions="edits", acts={"*": [act(f"{hold} && {WORK}")]})
    output = world.start("--jobs", "2")

    assert {call.env["RALPH_WORKER"] for call in world.calls()} == {"0", "1"}
    assert len(world.calls()) == 6
    assert "taken as independent" in output


def test_candidates_are_checked_at_once_and_a_failure_ahead_costs_no_attempt(world):
    # A's check ends only when B's has begun on top of A.
    check = f"if grep -qs BROKEN work/A.txt; then {mark('checking-$RALPH_STORY_ID')}{after('checking-B')}exit 1; fi"
    acts = {"A": [act(BROKEN), act(after_landing("B") + WORK)], "B": [act(after("checking-A") + WORK)]}
    world.project("A", "B", checks=[check], acts=acts).start("--jobs", "2")

    assert world.landed() == ["B", "A"] and len(world.calls("B")) == 1


def test_a_conflict_goes_back_with_both_sides_and_no_marker_lands(world):
    acts = {
        "A": [act(after("B") + "echo a > list.txt")],
        "B": [act(mark("B") + after_landing("A") + "echo b > list.txt"), act(WORK), act("printf 'a\\nb' > list.txt")],
    }
    world.project("A", "B", files={"list.txt": "\n", ".gitattributes": "*.txt -diff"}, acts=acts, max_attempts=2).start(
        "--jobs", "2"
    )

    assert "feat: [A] Build A" in world.calls("B")[1].prompt and "conflicts in list.txt" in world.calls("B")[1].prompt
    assert "conflict markers are left in list.txt" in world.calls("B")[2].prompt
    assert world.show("list.txt") == "a\nb" and "<<<<" not in world.git("log", "-p", "--text", BRANCH)


def test_a_failure_only_in_combination_is_explained_and_is_no_failed_attempt(world):
    acts = {
        "A": [act(after("B") + "touch a.one")],
        "B": [act(mark("B") + after_landing("A") + "touch b.one"), act("test -e a.one && mv b.one b.two")],
    }
    world.project("A", "B", checks=["test $(ls | grep -c one) -le 1"], acts=acts, max_attempts=1).start("--jobs", "2")

    assert "passes the checks alone" in world.calls("B")[1].prompt and "[A] Build A" in world.calls("B")[1].prompt
    assert {"a.one", "b.two"} <= set(world.files())


def test_serial_checks_never_overlap(world):
    check = 'mkdir "$NOTES/port" && sleep 0.15 && rmdir "$NOTES/port"'
    world.project(*"ABCD", checks=[check], serial_checks=True, permissions="edits").hook("pre-commit", check)
    world.start("--jobs", "4")
    assert len(world.calls()) == 4
