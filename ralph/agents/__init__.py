"""One module per agent CLI, behind the protocol in base.py."""

import importlib
from pathlib import Path

from ralph.agents.base import Agent, Mode, Request
from ralph.errors import RalphError, did_you_mean

AGENTS = {
    "claude": "ralph.agents.claude.Claude",
    "codex": "ralph.agents.codex.Codex",
    "gemini": "ralph.agents.gemini.Gemini",
    "opencode": "ralph.agents.opencode.Opencode",
    "command": "ralph.agents.command.Command",
}


def load(name: str, command: str | None = None) -> Agent:
    if name not in AGENTS:
        raise RalphError(f"There is no agent {name!r}.{did_you_mean(name, AGENTS)} Use one of: {', '.join(AGENTS)}.")
    module, _, attribute = AGENTS[name].rpartition(".")
    kind = getattr(importlib.import_module(module), attribute)
    agent: Agent = kind(command) if name == "command" else kind()
    return agent


def logins() -> list[Path]:
    """Every known agent's, whichever is in use."""
    homes = (load(name).home(Request(mode=Mode.READ)) for name in AGENTS if name != "command")
    return [home.folder / login for home in homes if home for login in home.logins]
