"""One module per agent CLI, behind the protocol in base.py."""

import importlib

from ralph.agents.base import Agent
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
