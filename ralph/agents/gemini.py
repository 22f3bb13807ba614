"""Google's Gemini CLI. Its sandbox needs a container that has none of the project's tools."""

import time
from collections.abc import Iterator

from ralph.agents.base import Json, JsonAgent, Mode, Reply, Request, tool_line
from ralph.agents.faults import classify

_APPROVALS = {Mode.READ: "default", Mode.EDITS: "auto_edit", Mode.FULL: "yolo"}


class Gemini(JsonAgent):
    name = program = "gemini"
    install = "npm install -g @google/gemini-cli"
    login = "run `gemini` and sign in, or set GEMINI_API_KEY"
    modes = tuple(_APPROVALS)
    key_variables = ("GEMINI_API_KEY", "GOOGLE_API_KEY")

    def launch(self, request: Request) -> tuple[list[str], dict[str, str]]:
        argv = [self.program, "-p", "", "--output-format", "stream-json", "--skip-trust"]
        argv += ["--approval-mode", _APPROVALS[request.mode]]
        if request.mode == Mode.EDITS:
            commands = [command for command in request.commands if not set(command) & set("(),\n")]
            argv += [f"--allowed-tools=run_shell_command({command})" for command in commands]
        if request.context:
            argv.append(f"--include-directories={request.context}")
        if request.model:
            argv += ["--model", request.model]
        return argv, {}

    def take(self, event: Json, reply: Reply) -> Iterator[str]:
        kind = event.get("type")
        if kind == "message" and event["role"] == "assistant":
            reply.text += event["content"]
        elif kind in ("tool_use", "result") and reply.text:
            yield reply.text
        if kind == "tool_use":
            reply.forget_messages()
            yield tool_line(event["tool_name"], event.get("parameters") or {})
        elif kind == "result":
            reply.finished = True
            if event["status"] != "success":
                reply.fault = classify((event.get("error") or {}).get("message", "error"), time.time())
            reply.input_tokens += event["stats"]["input_tokens"]
            reply.output_tokens += event["stats"]["output_tokens"]
