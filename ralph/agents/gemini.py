"""Google's Gemini CLI."""

import os
import time
from collections.abc import Iterator
from pathlib import Path

from ralph.agents.base import Fault, Json, JsonAgent, Mode, Reply, Request, tool_line
from ralph.agents.faults import classify
from ralph.agents.home import Home, cloud_logins, keychain, text_of

_APPROVALS = {Mode.READ: "default", Mode.EDITS: "auto_edit", Mode.SANDBOX: "yolo", Mode.FULL: "yolo"}
_FOLDERS = ("skills", "agents", "commands", "policies", "extensions")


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
        # Its own sandbox is a container that has none of the project's tools.
        return argv, {"GEMINI_SANDBOX": "false"} if request.is_walled else {}

    def home(self, request: Request) -> Home:
        top = Path(os.environ.get("GEMINI_CLI_HOME") or Path.home())
        settings = text_of(top / ".gemini/settings.json")
        uses_vertex = os.environ.get("GOOGLE_GENAI_USE_VERTEXAI") or "vertex-ai" in settings
        return Home(
            folder=top / ".gemini",
            logins=["oauth_creds.json", "gemini-credentials.json", "mcp-oauth-tokens.json"],
            records=["projects.json", "google_accounts.json"],
            settings={"settings.json": "{}\n", "GEMINI.md": "", **dict.fromkeys(_FOLDERS)},
            variable=("GEMINI_CLI_HOME", ".."),
            beside={f"../{name}": top / name for name in (".agents", ".env")},
            needs={**cloud_logins("vertex" if uses_vertex else ""), **keychain()},
        )

    def is_fragment(self, line: bytes) -> bool:
        return line.rstrip().endswith(b'"delta":true}')

    def take(self, event: Json, reply: Reply) -> Iterator[str]:
        kind = event.get("type")
        if kind == "message" and event["role"] == "assistant":
            reply.text += event["content"]
        elif kind in ("tool_use", "result") and reply.text:
            yield reply.text
        if kind == "tool_use":
            reply.forget_messages()
            yield tool_line(event["tool_name"], event.get("parameters") or {})
        elif kind == "error":
            yield event["message"]
            if event.get("severity") == "error":  # the result that follows has no words of its own
                reply.fault = _fault(event["message"])
        elif kind == "result":
            reply.finished = True
            if event["status"] == "success":
                reply.fault = None
            elif event.get("error") or not reply.fault:
                reply.fault = _fault((event.get("error") or {}).get("message", "error"))
            reply.input_tokens += event["stats"]["input_tokens"]
            reply.output_tokens += event["stats"]["output_tokens"]


def _fault(message: str) -> Fault:
    return classify(message, time.time(), is_googles=True)
