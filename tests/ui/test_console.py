"""The lines that Ralph prints."""

import pytest

from ralph.store import events as e
from ralph.ui.console import Console
from ralph.ui.terminal import table
from tests.support.world import story


@pytest.fixture
def printed(capsys):
    """What the console prints for these events, without the time."""

    def hear(*events):
        console = Console("p", labelled=False, parallel=False)
        for event in events:
            console.hear(event)
        return capsys.readouterr().out.strip().partition(" ")[2]

    return hear


@pytest.mark.parametrize(
    ("checks", "failing", "how"),
    [
        (["make test"], [], "checked"),
        ([], [], "unchecked: no check ran on it"),
        (["make test"], ["make lint"], "unchecked: failed through no fault of the story: make lint"),
    ],
)
def test_a_landing_says_whether_it_was_checked(printed, checks, failing, how):
    landing = e.Landing(story="A", commit="0123456789", checks=checks, failing=failing, files=[], notes="")

    assert printed(landing, e.Landed(story="A")) == f"✓ A landed as 01234567, {how}"


@pytest.mark.parametrize(
    ("asked", "words"),
    [
        (e.Hint(text="Set DEBUG=True"), "hint Set DEBUG=True"),
        (e.Hint(text="True\nor not", story="A"), "hint True or not (for A)"),
        (e.Skip(story="TrueType"), "skip TrueType"),
        (e.Stop(now=True), "stop now"),
        (e.Stop(), "stop"),
        (e.Pause(), "pause"),
    ],
)
def test_a_request_is_echoed_in_the_words_it_came_with(printed, asked, words):
    assert printed(asked) == f"Asked to {words}"


def test_the_longest_chain_keeps_a_comma_in_an_id(world):
    world.project("A, B", story("C", "A, B"))

    assert "(A, B → C)" in world.ralph("lint", "p")


def test_a_piped_table_has_each_row_whole_on_one_plain_line(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "20")
    monkeypatch.setenv("FORCE_COLOR", "1")
    long = "[/bold] :smile: " + "word " * 50 + "end"

    table(("ID", "STATE", "STORY"), [("日本", "", long), ("B", "done", "two\nlines\x1b[2J")], ["red", "green"])

    assert capsys.readouterr().out.splitlines() == [
        "ID    STATE  STORY",
        f"日本         {long}",
        "B     done   two lines",
    ]


@pytest.mark.parametrize(("columns", "row"), [(80, "US-001  A long title"), (14, "US-001  A lon…"), (4, "US-0")])
def test_a_table_on_a_terminal_is_cut_at_the_right(capsys, monkeypatch, columns, row):
    monkeypatch.setenv("COLUMNS", str(columns))
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)

    table(("ID", "STORY"), [("US-001", "A long title")])

    assert capsys.readouterr().out.splitlines()[1] == row


def test_a_table_without_rows_is_its_header(capsys):
    table(("ID", "STORY"), [])

    assert capsys.readouterr().out == "ID  STORY\n"
