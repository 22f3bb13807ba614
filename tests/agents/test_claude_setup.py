"""What Ralph finds out about Claude Code before it makes a call."""

import json

import pytest

CAPPED = "A story is parked at $10.00"


def test_an_old_version_is_refused_before_anything_can_be_paid_for(world):
    world.project().program("claude", """sh -c 'echo "$*" >> "$NOTES/asked"; echo "2.0.76 (Claude Code)"' --""")
    world.write("projects/q/prd.md", "# Manners\n\nGreet.\n")
    for command in ("start p", "start p --detach", "convert q", "doctor"):
        assert "Ralph needs 2.1.42 or later" in world.ralph(*command.split(), code=None) and world.code
    assert set((world.notes / "asked").read_text().splitlines()) == {"--version"}


@pytest.mark.parametrize("version", ["2.1.42", "2.10.0", "unknown"])
def test_any_other_is_used(world, version):
    assert "billed" not in world.project().start(env={"CLAUDE_VERSION": version})


@pytest.mark.parametrize(
    "path", ["../home/.claude/settings.json", ".claude/settings.json", ".claude/settings.local.json"]
)
@pytest.mark.parametrize("variable", ["ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_USE_BEDROCK"])
def test_a_key_or_a_cloud_in_any_settings_file_gets_the_cost_cap(world, path, variable):
    world.project().write(path, "\ufeff" + json.dumps({"env": {variable: "1"}}))
    assert CAPPED in world.start() and "--max-budget-usd" in world.calls()[0].argv


def test_so_does_any_provider_but_the_first_party(world):
    assert CAPPED in world.project().start(env={"API_PROVIDER": "foundry"})


def test_the_session_that_started_ralph_is_not_passed_on(world):
    world.project().start(env={"CLAUDECODE": "1", "CLAUDE_CODE_ENTRYPOINT": "cli"})
    assert not {"CLAUDECODE", "CLAUDE_CODE_ENTRYPOINT"} & set(world.calls()[0].env)
