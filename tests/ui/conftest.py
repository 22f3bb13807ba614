import pytest

from ralph.store import events as e
from ralph.store.journal import Journal
from tests.support.world import BRANCH, story


@pytest.fixture
def landed_while_a_command_fails(inside):
    """Story A has passed `make test` and landed, while `make lint` fails through no fault of its own."""
    inside.project(story("A", passes=True))
    commit = inside.git("rev-parse", "HEAD")
    journal = Journal(inside.prd.with_name("journal.jsonl"))
    journal.append(e.RunStarted(pid=1, branch=BRANCH, jobs=1, max_calls=100))
    journal.append(e.Landing(story="A", commit=commit, checks=["make test"], failing=["make lint"], files=[], notes=""))
    journal.append(e.Landed(story="A"))
    journal.append(e.RunEnded(status=e.RunStatus.STOPPED))
    return inside
