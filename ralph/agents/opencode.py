"""opencode. It has permission rules, but no sandbox."""

import json
import time
from collections.abc import Iterator

from ralph.agents.base import FaultKind, Json, JsonAgent, Mode, Reply, Request, tool_line
from ralph.agents.faults import classify


class Opencode(JsonAgent):
    name = program = "opencode"
    install = "npm install -g opencode-ai"
    login = "run `opencode auth login`"
    modes = (Mode.READ, Mode.EDITS, Mode.FULL)
    reports_cost = True
    key_variables = ("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "OPENROUTER_API_KEY")

    def launch(self, request: Request) -> tuple[list[str], dict[str, str]]:
        argv = [self.program, "run", "--format", "json", "--dir", str(request.folder)]
        if request.model:
            argv += ["--model", request.model]
        if request.mode == Mode.FULL:
            return [*argv, "--auto"], {}
        # "deny" and not "ask": a question that nobody answers ends the whole call.
        outside = {"*": "deny", f"{request.context}/*": "allow"} if request.context else "deny"
        rules: Json = {"edit": "deny", "bash": "deny", "task": "deny", "external_directory": outside}
        if request.mode == Mode.EDITS:
            allowed = {f"{command} *": "allow" for command in request.commands}
            rules |= {"edit": "allow", "bash": {"*": "deny", **allowed}}
        return argv, {"OPENCODE_PERMISSION": json.dumps(rules)}

    def take(self, event: Json, reply: Reply) -> Iterator[str]:
        part = event.get("part") or {}
        match event.get("type"):
            case "step_start":
                reply.finished = False
                reply.fault = None
            case "text":
                reply.add_message(part["text"])
                yield reply.text
            case "tool_use":
                reply.forget_messages()
                yield tool_line(part["tool"], part["state"].get("input") or {})
            case "step_finish":
                reply.finished = part.get("reason") == "stop"
                reply.cost = (reply.cost or 0) + part["cost"]
                reply.input_tokens += part["tokens"]["input"] + sum(part["tokens"]["cache"].values())
                reply.output_tokens += part["tokens"]["output"]
            case "error":
                data = event["error"].get("data") or {}
                fault = classify(data.get("message") or event["error"]["name"], time.time(), data.get("statusCode"))
                wait = str((data.get("responseHeaders") or {}).get("retry-after"))
                if fault.kind == FaultKind.LIMIT and wait.isdecimal():
                    fault = fault.model_copy(update={"resets_at": time.time() + int(wait)})
                reply.finished, reply.fault = True, fault
                yield fault.message
