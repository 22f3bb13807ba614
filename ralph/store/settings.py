"""Every setting, with its default and its meaning. docs/settings.md is generated from here.

Values are validated by pydantic's core. A BaseModel would do the same, and add 90 ms to every start.
"""

import difflib
import json
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from pydantic_core import SchemaValidator, ValidationError
from pydantic_core import core_schema as schema

from ralph.errors import RalphError, did_you_mean
from ralph.store import config


def _as_list(value: Any) -> Any:
    """One string is a list of one; a variable can hold a longer list as JSON."""
    if not isinstance(value, str):
        return value
    return json.loads(value) if "".join(value.split())[:2] in ('["', "[]") else [value]


def _setting(kind: schema.CoreSchema, default: object, meaning: str) -> Any:
    return field(default=default, metadata={"kind": kind, "meaning": meaning})


TEXT = schema.str_schema(strip_whitespace=True, pattern=r"^[^\x00]+$")
TEXTS = schema.no_info_before_validator_function(_as_list, schema.list_schema(TEXT))
COUNT = schema.int_schema(ge=1)
AMOUNT = schema.float_schema(gt=0, allow_inf_nan=False)
SWITCH = schema.bool_schema()
MODE = schema.literal_schema(["sandbox", "edits", "full"])


@dataclass(frozen=True)
class Settings:
    checks: Sequence[str] | None = _setting(TEXTS, None, "Commands that every story must pass. Default: detected.")
    setup: Sequence[str] | None = _setting(TEXTS, None, "Commands that prepare a worktree. Default: detected.")
    check_timeout: float = _setting(AMOUNT, 15, "Minutes that a check, hook or setup command may take.")
    serial_checks: bool = _setting(SWITCH, False, "Never run two checks at once: they share a port or database.")
    allow_red: bool = _setting(SWITCH, False, "Start although checks fail. Each counts from its first pass.")
    tdd: bool = _setting(SWITCH, False, "Ask for tests first, and prove that they fail without the code.")
    review: bool = _setting(SWITCH, False, "Have a read-only agent judge each story against its criteria.")
    review_agent: str | None = _setting(TEXT, None, "The agent that reviews. Default: the one that works.")
    review_model: str | None = _setting(TEXT, None, "The model that reviews.")

    agent: str = _setting(TEXT, "claude", "`claude`, `codex`, `gemini`, `opencode` or `command`.")
    agent_command: str | None = _setting(TEXT, None, "For `command`: a shell command, prompt in, text out.")
    model: str | None = _setting(TEXT, None, "The model. A story's own `model` comes first.")
    escalate: Sequence[str] = _setting(TEXTS, (), "Models to use in turn, the next after each failed attempt.")
    fallback: str | None = _setting(TEXT, None, "An agent that works while the first waits for its limit.")
    fallback_model: str | None = _setting(TEXT, None, "The fallback agent's model.")
    tools: Sequence[str] | None = _setting(TEXTS, None, "Claude's tools. Default: six, and Skill where skills exist.")

    permissions: str = _setting(MODE, "sandbox", "What the agent may do: `sandbox`, `edits` or `full`.")
    allow: Sequence[str] = _setting(TEXTS, (), "More permission rules, such as `Bash(docker compose *)`.")
    allow_hosts: Sequence[str] = _setting(TEXTS, (), "The only hosts that the sandbox may reach. Default: all.")
    protect: Sequence[str] = _setting(TEXTS, (), "Paths, as in .gitignore, where the agent's changes are undone.")
    allow_files: Sequence[str] = _setting(
        TEXTS, (), "Symlinks, large files and secret-like files that may be committed."
    )
    allow_test_changes: bool = _setting(SWITCH, False, "Let stories delete or skip tests and rewrite check scripts.")
    max_file_mb: float = _setting(AMOUNT, 5, "New files larger than this are not committed.")

    jobs: int = _setting(schema.int_schema(ge=1, le=64), 1, "Stories worked on at once.")
    branch: str | None = _setting(TEXT, None, "Default: the PRD's `branchName`, else `ralph/NAME`.")
    commit_subject: str = _setting(TEXT, "feat: [{id}] {title}", "The subject of a story's commit.")

    calls: int = _setting(COUNT, config.DEFAULT_CALLS, "Most agent calls in any hour.")
    timeout: float = _setting(AMOUNT, 15, "Minutes that one agent call may take.")
    max_iterations: int | None = _setting(COUNT, None, "Stop after this many attempts.")
    max_time: float | None = _setting(AMOUNT, None, "Stop after this many minutes.")
    max_cost: float | None = _setting(AMOUNT, None, "Stop when this run has cost this many dollars.")
    max_story_cost: float | None = _setting(AMOUNT, None, "Park a story at this cost. With an API key: 10.")
    max_usage: float | None = _setting(
        schema.float_schema(gt=0, le=1), None, "Wait when this share of the plan's quota is used."
    )
    max_attempts: int = _setting(COUNT, 3, "Failed attempts after which a story is parked.")
    max_story_calls: int = _setting(COUNT, 8, "Calls after which a story is parked.")
    breaker_no_progress: int = _setting(COUNT, 3, "Calls in a row without progress that open the breaker.")
    breaker_same_error: int = _setting(COUNT, 5, "Times the same error may occur before the breaker opens.")
    breaker_parked: int = _setting(COUNT, 3, "Stories in a row parked as failed that open the breaker.")
    retry_seconds: float = _setting(AMOUNT, 1, "First pause after a server or network fault. It doubles.")
    cooldown_seconds: float = _setting(AMOUNT, 30, "First pause in an outage. It doubles, up to 15 minutes.")
    max_log_mb: float = _setting(AMOUNT, 500, "Size of logs/. The oldest go first; one file gets a 25th.")

    notify: Sequence[str] = _setting(TEXTS, (), "Apprise URLs that are told when a run ends, waits or needs you.")
    notify_hooks: Sequence[str] = _setting(TEXTS, (), "Shell commands that get those events as JSON on standard input.")
    notify_desktop: bool = _setting(SWITCH, True, "Ring the terminal bell and show a desktop notice.")


def load(root: Path, folder: Path, flags: dict[str, Any] | None = None) -> Settings:
    kinds = {setting.name: setting.metadata["kind"] for setting in fields(Settings)}
    values = {}
    for key, (value, source) in config.gather(root, folder, flags).items():
        if key in kinds:
            values[key] = _validated(value, kinds[key], f"{source}: {key}")
        # Other tools set RALPH_* variables too, so only a near miss is an error there.
        elif not source.startswith("RALPH_") or difflib.get_close_matches(key, kinds, 1, 0.88):
            hint = did_you_mean(key, kinds) or " Remove it; docs/settings.md lists the settings."
            raise RalphError(f"{source}: there is no setting {key!r}.{hint}")
    return Settings(**values)


def _validated(value: object, kind: schema.CoreSchema, place: str) -> Any:
    try:
        return SchemaValidator(kind).validate_python(value)
    except ValidationError as error:
        problem = error.errors()[0]
        wanted = "it must not be empty" if problem["type"] == "string_pattern_mismatch" else problem["msg"]
        raise RalphError(f"{place} is not valid: {wanted[0].lower()}{wanted[1:]}. Correct or remove it.") from error
