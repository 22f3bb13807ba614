"""OpenAI's Codex CLI."""

import os
import re
import time
from collections.abc import Iterator
from pathlib import Path

from ralph.agents.base import FaultKind, Json, JsonAgent, Mode, Reply, Request, tool_line
from ralph.agents.faults import classify
from ralph.agents.home import Home, cloud_logins, keychain, text_of

_SANDBOXES = {
    Mode.READ: "read-only",
    Mode.EDITS: "workspace-write",
    Mode.SANDBOX: "workspace-write",
    Mode.FULL: "danger-full-access",
}
_SETTINGS = {
    "config.toml": "",
    "AGENTS.md": "",
    "AGENTS.override.md": "",
    "hooks.json": "{}\n",
    ".env": "",
    "skills": None,
    "rules": None,
}


class Codex(JsonAgent):
    name = program = "codex"
    install = "npm install -g @openai/codex"
    login = "run `codex login`"
    modes = tuple(Mode)
    key_variables = ("CODEX_API_KEY", "OPENAI_API_KEY")
    sandbox_programs = ()

    def launch(self, request: Request) -> tuple[list[str], dict[str, str]]:
        mode = Mode.FULL if request.is_walled and not request.sandbox else request.mode
        argv = [self.program, "exec", "--json", "--sandbox", _SANDBOXES[mode]]
        if mode in (Mode.EDITS, Mode.SANDBOX):
            folders = request.sandbox.writable if request.sandbox else filter(None, [request.cache])
            argv += [word for path in folders if path.is_dir() for word in ("--add-dir", str(path))]
            # Its network is all or nothing, so a list of hosts means nothing.
            argv += ["--config", "sandbox_workspace_write.network_access=false"]
        if request.model:
            argv += ["--model", request.model]
        return [*argv, "-"], {}

    def home(self, request: Request) -> Home:
        own = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")
        provider = re.findall(r"(?m)^model_provider\s*=.*", text_of(own / "config.toml"))
        return Home(
            folder=own,
            logins=["auth.json", ".credentials.json"],
            records=["version.json"],
            settings=_SETTINGS,
            variable=("CODEX_HOME", "."),
            needs={**cloud_logins(" ".join(provider)), **keychain()},
        )

    def take(self, event: Json, reply: Reply) -> Iterator[str]:
        item = event.get("item") or {}
        match event.get("type"), item.get("type"):
            case "item.started", "command_execution":
                reply.forget_messages()
                reply.fault = None
                yield tool_line("Shell", item)
            case "item.completed", "file_change":
                reply.forget_messages()
                yield from (tool_line("Edit", change) for change in item["changes"])
            case "item.completed", "mcp_tool_call" | "web_search":
                reply.forget_messages()
            case "item.completed", "agent_message":
                reply.add_message(item["text"])
                reply.fault = None
                yield reply.text
            case "error", _:
                reply.fault = classify(event["message"], time.time())
                reply.hopeless = reply.fault.kind == FaultKind.UNAVAILABLE
                yield reply.fault.message
            case "turn.failed", _:
                reply.finished, reply.fault = True, classify(event["error"]["message"], time.time())
            case "turn.completed", _:
                reply.finished, reply.fault = True, None
                reply.input_tokens += event["usage"]["input_tokens"]
                reply.output_tokens += event["usage"]["output_tokens"]
