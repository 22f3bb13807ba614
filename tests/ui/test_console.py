"""The lines that a run prints."""

import pytest

from ralph.store import events as e
from ralph.ui.console import Console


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
