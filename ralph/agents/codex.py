"""OpenAI's Codex CLI."""

import time
from collections.abc import Iterator

from ralph.agents.base import FaultKind, Json, JsonAgent, Mode, Reply, Request, tool_line
from ralph.agents.faults import classify

_SANDBOXES = {
    Mode.READ: "read-only",
    Mode.EDITS: "workspace-write",
    Mode.SANDBOX: "workspace-write",
    Mode.FULL: "danger-full-access",
}


class Codex(JsonAgent):
    name = program = "codex"
    install = "npm install -g @openai/codex"
    login = "run `codex login`"
    modes = tuple(Mode)
    key_variables = ("CODEX_API_KEY", "OPENAI_API_KEY")

    def launch(self, request: Request) -> tuple[list[str], dict[str, str]]:
        argv = [self.program, "exec", "--json", "--sandbox", _SANDBOXES[request.mode]]
        if request.mode == Mode.SANDBOX:
            argv += [word for path in request.sandbox.writable for word in ("--add-dir", str(path))]
        if request.mode in (Mode.EDITS, Mode.SANDBOX):
            if request.cache:
                argv += ["--add-dir", str(request.cache)]
            # Its network is all or nothing, so a list of hosts means nothing.
            network = request.mode == Mode.SANDBOX and not request.sandbox.hosts
            argv += ["--config", f"sandbox_workspace_write.network_access={str(network).lower()}"]
        if request.model:
            argv += ["--model", request.model]
        return [*argv, "-"], {}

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
