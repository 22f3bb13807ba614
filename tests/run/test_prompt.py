"""What the prompt says of the PRD as a whole, of the folder and of the rules is true."""

import json

import pytest

from ralph import files
from ralph.prd.background import background
from tests.support.world import act, story

PRD = """# Notes

## 1. Introduction

Long ago.

## Goals

For field biologists.

### Non-Goals

- Sharing between accounts

## Stories

### US-001: Write
#### Technical notes
Only for the first.
### US-002: Read
#### Technical notes
Only for the second.

## Technical Considerations

```sh
# Out of scope
```
Use SQLite.
"""


def test_the_goal_the_non_goals_and_the_technical_notes_are_found():
    found = background({}, [PRD])
    assert found["Goal"] == "For field biologists.\nLong ago."
    assert found["Out of scope"] == "- Sharing between accounts"
    assert found["Technical notes"].endswith("Use SQLite.") and "Only for" not in found["Technical notes"]


def test_prd_json_may_have_them_too():
    header = {"goal": "Notes", "nonGoals": ["Sharing"], "technical_notes": {"db": "SQLite"}, "project": "X"}
    assert background(header, []) == {
        "Goal": "Notes",
        "Out of scope": "- Sharing",
        "Technical notes": '{"db": "SQLite"}',
    }


def test_a_long_goal_does_not_push_out_the_rest(world):
    world.project(files={"projects/p/prd.md": PRD.replace("Long ago.", "Long ago. " * 5000)}).start()
    prompt = world.calls()[0].prompt
    assert "field biologists" in prompt and "Sharing between accounts" in prompt and "Use SQLite" in prompt
    assert len(prompt.encode()) < 5000


def test_a_template_that_nobody_filled_in_says_nothing(world):
    world.project(files={"projects/p/prd.md": files.template("prd.md")}).start()
    assert "Out of scope" not in world.calls()[0].prompt


@pytest.mark.parametrize(
    ("setup", "said"), [([], "Nothing is installed"), (["touch made"], "Ralph runs `touch made` here")]
)
def test_it_says_what_is_installed(world, setup, said):
    world.project(setup=setup).start()
    assert said in world.calls()[0].prompt


def test_it_says_which_checks_fail_already(world):
    world.project(checks=None, files={"Makefile": "test:\n\ttest -d .\nlint:\n\tfalse\n"}).start()
    assert "runs them: `make test`. Failing already, and not yours to mend: `make lint`." in world.calls()[0].prompt


def test_it_says_when_tests_may_be_changed(world):
    world.project("A", story("B", allowTestChanges=True)).start()
    assert ["You may change or delete tests" in call.prompt for call in world.calls()] == [False, True]


def test_a_hint_overrides_a_criterion_for_the_reviewer_too(world):
    approve = act("", "---RALPH_REVIEW---\nVERDICT: APPROVE\n---END_RALPH_REVIEW---")
    world.project(review=True, acts={"review": [approve]})
    world.ralph("hint", "p", "--story", "A", "Make it blue")
    world.ralph("hint", "p", "Use tabs")
    world.start()
    assert ["override any criterion of it.\n- Use tabs\n- Make it blue" in call.prompt for call in world.calls()] == [
        True
    ] * 2


def test_convert_does_not_claim_that_a_repository_with_code_has_no_tests(world):
    answer = json.dumps({"userStories": [{"id": "1", "story": "Export", "acceptance": "It exports"}]})
    world.script({"author": [act("", answer)]})
    world.commit({"projects/p/prd.md": "# Export\n\nAdd an export.", "src/main.zig": "", "build.zig": ""})
    world.ralph("convert", "p")
    assert "no tests" not in world.calls()[0].prompt and "proposedChecks" in world.calls()[0].prompt
