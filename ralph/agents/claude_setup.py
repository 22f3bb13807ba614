"""How Claude Code is set up on this machine: its version, its login, its settings."""

import functools
import json
import os
import re
import subprocess
import tempfile
from pathlib import Path

from ralph.agents.base import Json
from ralph.agents.home import Home, cloud_logins, keychain
from ralph.files import read_if_there
from ralph.process.environment import clean_environment
from ralph.process.wall.rules import Access

# In 2.0.76, `auth status` is taken for a prompt and paid for.
OLDEST = (2, 1, 42)
_PROVIDERS = ("BEDROCK", "VERTEX", "FOUNDRY", "MANTLE", "ANTHROPIC_AWS", "ANTHROPIC_GOOGLE_CLOUD")
KEY_VARIABLES = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", *(f"CLAUDE_CODE_USE_{name}" for name in _PROVIDERS))
_MANAGED = (Path("/etc/claude-code"), Path("/Library/Application Support/ClaudeCode"))
_RECORDS = ("projects", "todos", "tasks", "plans", "debug", "statsig", "telemetry", "backups", "rm-guard")
_FOLDERS = ("hooks", "skills", "agents", "commands", "rules", "plugins")


def config_folder() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")


def home(checkout: Path) -> Home:
    config = config_folder()
    memories = (index.parent for index in config.glob("projects/*/memory/MEMORY.md"))
    return Home(
        folder=config,
        logins=[".credentials.json"],
        records=_RECORDS,
        settings={"settings.json": "{}\n", "CLAUDE.md": "", **dict.fromkeys(_FOLDERS)},
        variable=("CLAUDE_CONFIG_DIR", "."),
        beside={".claude.json": _global_file()},
        needs={**cloud_logins(" ".join(_keys_in_use(checkout))), **keychain(), **dict.fromkeys(memories, Access.READ)},
    )


@functools.cache
def too_old() -> str | None:
    with tempfile.TemporaryDirectory() as nowhere:
        found = re.search(r"(\d+)\.(\d+)\.(\d+) \(Claude Code", _ask(Path(nowhere), "--version"))
    if not found or tuple(map(int, found.groups())) >= OLDEST:
        return None
    return f"it is version {'.'.join(found.groups())}, and Ralph needs {'.'.join(map(str, OLDEST))} or later"


def bills_per_token(folder: Path) -> bool:
    """`auth status` calls a gateway's token a subscription, so the settings are read too."""
    if _keys_in_use(folder):
        return True
    status = auth_status(folder)
    has_key = "key" in str(status.get("authMethod")).lower() or status.get("apiKeySource", "none") != "none"
    return has_key or status.get("apiProvider", "firstParty") != "firstParty"


def auth_status(folder: Path) -> Json:
    return {} if too_old() else _parsed(_ask(folder, "auth", "status"))


def has_skills(folder: Path) -> bool:
    """The Skill tool adds 9 KB to every request. Ralph's own two skills are for people, not for stories."""
    found = [*folder.glob(".claude/skills/*/SKILL.md"), *config_folder().glob("skills/*/SKILL.md")]
    plugins = config_folder().glob("plugins/cache/*/*/*/skills/*/SKILL.md")
    return any(path.parent.name not in ("prd", "ralph") for path in found) or any(plugins)


def mcp_servers() -> list[str]:
    """The servers that the user set up for all projects. Headless, their tools need a rule to run."""
    return list(_table(_global_file(), "mcpServers"))


def _global_file() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home()) / ".claude.json"


def _keys_in_use(folder: Path) -> list[str]:
    """The variables, set here or in any settings file, by which Claude does without a subscription."""
    paths = [_global_file(), config_folder() / "settings.json"]
    paths += [folder / ".claude/settings.json", folder / ".claude/settings.local.json"]
    paths += [managed / "managed-settings.json" for managed in _MANAGED]
    env: Json = dict(os.environ)
    for path in paths:
        env |= _table(path, "env")
    return [name for name in KEY_VARIABLES if str(env.get(name) or "").lower() not in ("", "0", "false")]


def _table(path: Path, key: str) -> Json:
    table = _parsed(read_if_there(path)).get(key)
    return table if isinstance(table, dict) else {}


def _parsed(data: str | bytes) -> Json:
    try:
        return dict(json.loads(data))
    except ValueError, TypeError:
        return {}


def _ask(folder: Path, *arguments: str) -> str:
    try:
        done = subprocess.run(
            ["claude", *arguments],
            cwd=folder,
            env=clean_environment(),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=10,
        )
    except OSError, subprocess.TimeoutExpired:
        return ""
    return done.stdout.decode(errors="replace")
