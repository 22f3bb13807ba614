"""Claude Code."""

import json
import os
import re
import time
from collections.abc import Iterator
from pathlib import Path

from ralph.agents import claude_setup
from ralph.agents.base import Fault, FaultKind, Json, JsonAgent, Mode, Reply, Request, tool_line
from ralph.agents.faults import classify
from ralph.agents.home import Home
from ralph.text import one_line

TOOLS = ("Bash", "Read", "Edit", "Write", "Glob", "Grep")
READ_TOOLS = ("Read", "Glob", "Grep")
DENIED = ("Bash(git stash *)", "Bash(git push *)")
_ERRORS = {
    "authentication_failed": FaultKind.UNAVAILABLE,
    "billing_error": FaultKind.UNAVAILABLE,
    "model_not_found": FaultKind.UNAVAILABLE,
    "server_error": FaultKind.TRANSIENT,
    "overloaded": FaultKind.TRANSIENT,
}


class Claude(JsonAgent):
    name = program = "claude"
    install = "npm install -g @anthropic-ai/claude-code"
    login = "run `claude` and type /login, or set ANTHROPIC_API_KEY"
    modes = tuple(Mode)
    reports_cost = True
    sandbox_programs = ("bwrap", "socat")
    key_variables = claude_setup.KEY_VARIABLES

    def launch(self, request: Request) -> tuple[list[str], dict[str, str]]:
        argv = [self.program, "-p", "--output-format", "stream-json", "--verbose"]
        milliseconds = str(int(request.command_seconds * 1000))
        env = {
            "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",
            "BASH_DEFAULT_TIMEOUT_MS": milliseconds,
            "BASH_MAX_TIMEOUT_MS": milliseconds,
        }
        if request.mode == Mode.READ:
            argv += ["--permission-mode", "dontAsk", "--tools", ",".join(READ_TOOLS), "--strict-mcp-config"]
        else:
            mode = "bypassPermissions" if request.mode == Mode.FULL else "acceptEdits"
            tools = request.tools or _default_tools(request.folder)
            argv += ["--permission-mode", mode, "--tools", ",".join(tools)]
            argv += ["--allowedTools", *_allowed(request, "Skill" in tools), "--disallowedTools", *DENIED]
        if request.mode == Mode.FULL and os.geteuid() == 0:
            env["IS_SANDBOX"] = "1"  # without it, Claude refuses to bypass permissions as root
        if request.mode == Mode.SANDBOX:
            argv += ["--settings", json.dumps({"sandbox": _sandbox(request)})]
        if request.context:
            argv += ["--add-dir", str(request.context)]
        if request.cache and request.mode == Mode.EDITS:
            argv += ["--add-dir", str(request.cache)]  # it has the screenshots and the services' logs
        if request.model:
            argv += ["--model", request.model]
        if request.budget is not None:
            argv += ["--max-budget-usd", f"{max(request.budget, 0.0001):.4f}"]
        return argv, env

    def take(self, event: Json, reply: Reply) -> Iterator[str]:
        match event.get("type"), event.get("subtype"):
            case "assistant", _:
                yield from _assistant(event, reply)
            case "result", _ if not event.get("parent_tool_use_id"):
                _result(event, reply)
            case "rate_limit_event", _:
                _rate_limit(event["rate_limit_info"], reply)
            case "system", "api_retry":
                problem = f"API error {event.get('error_status') or ''} ({event.get('error')})"
                reply.hopeless = event.get("error_status") == 401
                if reply.hopeless or not (reply.fault and reply.fault.resets_at):
                    reply.fault = Fault(
                        kind=FaultKind.UNAVAILABLE if reply.hopeless else FaultKind.TRANSIENT, message=problem
                    )
                yield f"{problem}, try {event.get('attempt')} of {event.get('max_retries')}"
            case "system", "permission_denied":
                yield f"Denied: {one_line(str(event.get('message')))}"

    def home(self, request: Request) -> Home:
        return claude_setup.home(request.checkout)

    def too_old(self) -> str | None:
        return claude_setup.too_old()

    def bills_per_token(self, folder: Path) -> bool:
        return claude_setup.bills_per_token(folder)

    def logged_in(self, folder: Path) -> bool | None:
        return claude_setup.auth_status(folder).get("loggedIn")


def _assistant(event: Json, reply: Reply) -> Iterator[str]:
    inner = bool(event.get("parent_tool_use_id"))
    for block in event["message"]["content"]:
        if block.get("type") == "tool_use":
            line = tool_line(block["name"], block.get("input") or {})
            if not inner:
                reply.forget_messages()
            yield f"  {line}" if inner else line
        elif block.get("type") == "text" and not inner:
            reply.add_message(block["text"])
            yield block["text"]
    if inner:
        return
    if not event.get("error"):
        reply.fault = None  # the model has answered, so an earlier retry or warning is over
    elif kind := _ERRORS.get(event["error"]):
        reply.fault = Fault(kind=kind, message=event["error"])


def _result(event: Json, reply: Reply) -> None:
    reply.finished = True
    reply.cost = None if event.get("total_cost_usd") is None else float(event["total_cost_usd"])
    usage = event.get("usage") or {}
    reply.input_tokens += sum(int(n or 0) for key, n in usage.items() if key.endswith("input_tokens"))
    reply.output_tokens += int(usage.get("output_tokens") or 0)
    reply.denied = list(dict.fromkeys(map(_rule_for, event.get("permission_denials") or [])))
    text = str(event.get("result") or "; ".join(map(str, event.get("errors") or [])))
    if not event.get("is_error"):
        reply.add_message(text)
        reply.fault = None
        return
    fault = classify(text or str(event.get("subtype")), time.time(), event.get("api_error_status"))
    known = reply.fault
    if event.get("subtype") == "error_max_budget_usd":
        fault = Fault(kind=FaultKind.BUDGET, message=fault.message)
    elif event.get("startup_failure_reason"):
        fault = Fault(kind=FaultKind.UNAVAILABLE, message=fault.message)
    elif known and (known.resets_at or fault.kind == FaultKind.CRASH or known.kind == FaultKind.UNAVAILABLE):
        interrupted = str(event.get("terminal_reason")).startswith("aborted")
        fault = known if interrupted else Fault(kind=known.kind, message=fault.message, resets_at=known.resets_at)
    reply.fault = fault


def _rate_limit(info: Json, reply: Reply) -> None:
    if info.get("status") == "rejected":
        resets_at = float(info["resetsAt"]) if info.get("resetsAt") else None
        reply.fault = Fault(
            kind=FaultKind.LIMIT,
            message=f"the {info.get('rateLimitType', 'usage')} limit is reached",
            resets_at=resets_at,
        )
    windows = [info, *(info.get("unifiedWindows") or {}).values()]
    used = [(float(w["utilization"]), float(w["resetsAt"])) for w in windows if w.get("utilization") is not None]
    reply.usage = max(used, default=reply.usage)


def _rule_for(denial: Json) -> str:
    tool = str(denial.get("tool_name"))
    if tool != "Bash":
        return tool
    command = str((denial.get("tool_input") or {}).get("command", ""))
    parts = [part.split() for part in re.split(r"&&|\|\||[;|\n]", command) if part.strip()]
    words = next((part for part in parts if part[0] != "cd"), ["cd"])
    verb = words[1:2] if words[1:] and words[1].isalpha() else []
    return f"Bash({one_line(' '.join([words[0], *verb]), 80)} *)"


def _allowed(request: Request, skills: bool) -> list[str]:
    shell = ["Bash"]
    if request.mode == Mode.EDITS:
        shell = [f"Bash({command} *)" for command in request.commands if not re.search(r"[()\n]", command)]
    servers = [f"mcp__{re.sub(r'[^A-Za-z0-9_-]', '_', name)}" for name in claude_setup.mcp_servers()]
    skill = ["Skill"] if skills else []
    anywhere = ["Read", "Edit", "Write"] if request.is_walled else []  # the wall decides, as it does for the shell
    return [*shell, *anywhere, *skill, *servers, *request.allow]


def _sandbox(request: Request) -> Json:
    sandbox = request.sandbox
    if not sandbox:
        return {"enabled": False}  # the user's settings may switch it on
    return {
        "enabled": True,
        "failIfUnavailable": True,
        "allowUnsandboxedCommands": False,
        "enableWeakerNestedSandbox": request.is_walled,
        "filesystem": {"allowWrite": [*map(str, sandbox.writable)], "denyRead": [*map(str, sandbox.hidden)]},
        "network": {"allowedDomains": sandbox.hosts, "allowLocalBinding": True},
    }


def _default_tools(folder: Path) -> list[str]:
    return [*TOOLS, "Skill"] if claude_setup.has_skills(folder) else [*TOOLS]
