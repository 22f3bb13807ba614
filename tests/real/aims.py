"""How each real CLI is aimed at the scripted model, and how the model has it run a command."""

import json

APPROVAL = {"text": "---RALPH_REVIEW---\nVERDICT: APPROVE\n---END_RALPH_REVIEW---"}
SHELLS = {
    "claude": ("Bash", "command"),
    "codex": ("exec_command", "cmd"),
    "gemini": ("run_shell_command", "command"),
    "opencode": ("bash", "command"),
}


def shell(agent, command):
    tool, key = SHELLS[agent]
    return {"tool": tool, "input": {key: command}}


def aim(world, agent, url):
    """At the scripted model, with telemetry and updates off."""
    if agent == "claude":
        world.env.update(
            ANTHROPIC_BASE_URL=url, ANTHROPIC_API_KEY="dummy", CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC="1"
        )
    elif agent == "codex":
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
            "model": "anthropic/claude-sonnet-5-5",
            "enabled_providers": ["anthropic"],
            "provider": {"anthropic": {"options": {"baseURL": f"{url}/v1"}}},
        }
        off = ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD")
        world.env.update({f"OPENCODE_DISABLE_{name}": "1" for name in off}, OPENCODE_PURE="1")
        world.env.update(ANTHROPIC_API_KEY="dummy", OPENCODE_CONFIG_CONTENT=json.dumps(config))
