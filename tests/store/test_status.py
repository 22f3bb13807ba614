"""The status document, as it is stored and as scripts read it."""

import json
from pathlib import Path

import pytest

from ralph.store.project import find
from ralph.store.status_models import Status
from ralph.store.view import glance
from tests.support.world import as_0_1_0_had_it, story

WRITTEN_BY_0_1_0 = Path(__file__).with_name("status-0.1.0.json").read_text()


def test_a_document_of_0_1_0_is_read_and_loses_nothing():
    written = Status.from_json(WRITTEN_BY_0_1_0).to_json()

    assert as_0_1_0_had_it(json.loads(written)) == json.loads(WRITTEN_BY_0_1_0)


def test_the_command_prints_the_keys_of_0_1_0(world):
    old = json.loads(WRITTEN_BY_0_1_0)

    printed = as_0_1_0_had_it(world.project().status())

    assert printed["version"] == 1
    assert list(printed) == list(old)
    assert list(printed["stories"][0]) == list(old["stories"][0])


def test_a_lone_surrogate_survives():
    document = json.loads(WRITTEN_BY_0_1_0)
    document["stories"][0]["reason"] = "half \ud83d"

    written = Status.from_json(json.dumps(document)).to_json()

    assert Status.from_json(written).stories[0].reason == "half \ud83d"


def test_a_glance_takes_a_current_status_file_at_its_word(inside):
    inside.project().start()
    inside.write("projects/p/status.json", json.dumps(inside.saved_status() | {"loop_count": 77}))

    assert glance(find("p")).loop_count == 77


@pytest.mark.parametrize("damaged", ["", "[]", '{"status": "complete"}', b"\xff"])
def test_a_glance_works_the_status_out_when_its_file_is_damaged(inside, damaged):
    inside.project().start()
    inside.write("projects/p/status.json", damaged)

    assert glance(find("p")).stories_complete == 1


def test_a_project_that_cannot_be_read_is_listed_with_its_problem(world):
    world.project(story("A"), files={"projects/bad/prd.json": "{"})

    listed = {entry["project"]: entry for entry in json.loads(world.ralph("status", "--json"))}

    assert listed["p"]["status"] == "created"
    assert listed["bad"]["status"] == "error"
    assert listed["bad"]["stories_total"] == 0
    assert "projects/bad/prd.json" in listed["bad"]["needs_you"][0]["what"]
