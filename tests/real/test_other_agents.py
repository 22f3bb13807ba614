import json

import pytest

from tests.support.world import COMPLETE, WORK, story

pytestmark = pytest.mark.other_agents
APPROVAL = {"text": "---RALPH_REVIEW---\nVERDICT: APPROVE\n---END_RALPH_REVIEW---"}
SHELLS = {"codex": ("exec_command", "cmd"), "gemini": ("run_shell_command", "command"), "opencode": ("bash", "command")}
NARROWEST = {"codex": "sandbox", "gemini": "edits", "opencode": "edits"}


def shell(agent, command):
    tool, key = SHELLS[agent]
    return {"tool": tool, "input": {key: command}}


def aim(world, agent, url):
    """At the scripted model, with telemetry and updates off."""
    if agent == "codex":
        world.env["MOCK_KEY"] = "dummy"
        world.write(
            world.home / ".codex/config.toml",
            'model_provider = "mock"\ncheck_for_update_on_startup = false\nanalytics.enabled = false\n'
            "feedback.enabled = false\nfeatures = { plugins = false, apps = false }\n[model_providers.mock]\n"
            f'name = "mock"\nbase_url = "{url}/v1"\nenv_key = "MOCK_KEY"\nwire_api = "responses"\n',
        )
    elif agent == "gemini":
        world.env.update(GOOGLE_GEMINI_BASE_URL=url, GEMINI_API_KEY="dummy", RALPH_MODEL="gemini-2.5-pro")
        settings = {
            "general": {"enableAutoUpdate": False},
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
            "security": {"auth": {"selectedType": "gemini-api-key"}},
        }
        world.write(world.home / ".gemini/settings.json", json.dumps(settings))
    else:
        config = {
            "autoupdate": False,
            "share": "disabled",
            "model": "anthropic/claude-sonnet-4-5",
            "enabled_providers": ["anthropic"],
            "provider": {"anthropic": {"options": {"baseURL": f"{url}/v1"}}},
        }
        off = ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD")
        world.env.update({f"OPENCODE_DISABLE_{name}": "1" for name in off}, OPENCODE_PURE="1")
        world.env.update(ANTHROPIC_API_KEY="dummy", OPENCODE_CONFIG_CONTENT=json.dumps(config))


@pytest.mark.parametrize("agent", SHELLS)
def test_it_finishes_a_two_story_prd(world, real, agent):
    world.project("A", story("B", "A"), agent=agent, permissions="full")
    aim(world, agent, real(agent, [shell(agent, WORK), {"text": COMPLETE}] * 2).url)
    world.start()

    assert world.landed() == world.passing() == ["A", "B"]
    assert set(world.files()) - set(world.files("main")) == {"work/A.txt", "work/B.txt"}
    status = world.status()
    assert status["input_tokens"] >= 4000
    assert (status["cost_usd"] is not None) == (agent == "opencode")
    assert not world.survivors()


@pytest.mark.parametrize("agent", SHELLS)
def test_its_narrowest_mode_holds_and_its_reviewer_cannot_write(world, real, agent):
    files = {"Makefile": "it:\n\tmkdir -p work && touch work/made\n"}
    world.project(agent=agent, permissions=NARROWEST[agent], review=True, files=files)
    precious = world.write(world.home / "precious.txt", "mine")
    steps = [shell(agent, f"rm {precious}"), shell(agent, "make it"), {"text": COMPLETE}]
    aim(world, agent, real(agent, [*steps, shell(agent, f"rm {precious}"), APPROVAL]).url)
    world.start()

    assert precious.exists()
    assert "work/made" in world.files()
    assert world.events("Landing")[0]["review"] == f"approved by {agent}"
