"""opencode. Outside the wall it has only permission rules, which its settings can overrule."""

import json
import os
import re
import time
from collections.abc import Iterator
from pathlib import Path

from ralph.agents.base import FaultKind, Json, JsonAgent, Mode, Reply, Request, tool_line
from ralph.agents.faults import classify
from ralph.agents.home import Home, cloud_logins, text_of
from ralph.files import is_real_folder
from ralph.process.wall.places import xdg_folder
from ralph.process.wall.rules import Access

_READER = "ralph-reader"
_IGNORED = "node_modules\npackage.json\npackage-lock.json\nbun.lock\n.gitignore"


class Opencode(JsonAgent):
    name = program = "opencode"
    install = "npm install -g opencode-ai"
    login = "run `opencode auth login`"
    modes = tuple(Mode)
    reports_cost = True
    key_variables = ("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "OPENROUTER_API_KEY")

    def launch(self, request: Request) -> tuple[list[str], dict[str, str]]:
        argv = [self.program, "run", "--format", "json", "--dir", str(request.folder)]
        if request.model:
            argv += ["--model", request.model]
        if request.mode in (Mode.SANDBOX, Mode.FULL):
            return [*argv, "--auto"], {}
        # "deny" and not "ask": a question that nobody answers ends the whole call.
        outside = {"*": "deny", f"{request.context}/*": "allow"} if request.context else "deny"
        rules: Json = {"edit": "deny", "bash": "deny", "task": "deny", "external_directory": outside}
        if request.mode == Mode.EDITS:
            allowed = {f"{command} *": "allow" for command in request.commands}
            rules |= {"edit": "allow", "bash": {"*": "deny", **allowed}}
        elif not request.is_walled and (config := _with_reader(rules)):
            return [*argv, "--agent", _READER], {"OPENCODE_CONFIG_CONTENT": config}
        return argv, {"OPENCODE_PERMISSION": json.dumps(rules)}

    def home(self, request: Request) -> Home:
        config = xdg_folder("CONFIG", ".config") / "opencode"
        state = xdg_folder("STATE", ".local/state") / "opencode"
        files = (place / name for place in (config, request.checkout) for name in ("opencode.json", "opencode.jsonc"))
        chosen = "".join([*map(text_of, files), os.environ.get("OPENCODE_CONFIG_CONTENT", "")])
        others = filter(is_real_folder, (Path.home() / ".opencode", request.folder / ".opencode"))
        return Home(
            folder=xdg_folder("DATA", ".local/share") / "opencode",
            logins=["auth.json", "mcp-auth.json"],
            makes={state: None, **{place / ".gitignore": _IGNORED for place in (config, *others)}},
            needs={
                state: Access.WRITE,
                **cloud_logins(request.model or " ".join(re.findall(r'"model"\s*:.*', chosen))),
            },
        )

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


def _with_reader(rules: Json) -> str | None:
    """The settings of the environment, with an agent of Ralph's. The user's rules cannot come after an agent's own."""
    try:
        config = json.loads(os.environ.get("OPENCODE_CONFIG_CONTENT") or "{}")
        config.setdefault("agent", {})[_READER] = {"mode": "primary", "permission": rules}
    except ValueError, TypeError, AttributeError:
        return None
    return json.dumps(config)
