"""Every setting, with its default and its meaning. docs/settings.md is generated from here."""

import difflib
import json
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, ConfigDict, Field, StringConstraints, ValidationError
from pydantic_core import ErrorDetails

from ralph.checks.service import Service
from ralph.errors import RalphError, did_you_mean
from ralph.model import Amount, Model, Text
from ralph.store import config


def _as_list(value: Any) -> Any:
    """One string is a list of one; a variable can hold a longer list as JSON."""
    if not isinstance(value, str):
        return value
    return json.loads(value) if "".join(value.split())[:2] in ('["', "[]") else [value]


Texts = Annotated[list[Text], BeforeValidator(_as_list)]
Name = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_-]{1,40}$")]
Count = Annotated[int, Field(ge=1)]


class Settings(Model):
    model_config = ConfigDict(extra="forbid")

    checks: Texts | None = Field(default=None, description="Commands that every story must pass. Default: detected.")
    setup: Texts | None = Field(
        default=None, description="Commands that prepare each fresh checkout. Default: detected."
    )
    unchecked: Texts = Field(default=[], description="Code, as in .gitignore, that your `checks` do not cover.")
    services: dict[Name, Service] = Field(
        default={}, description="[Servers and databases](services.md) that each checkout gets, by name."
    )
    check_timeout: Amount = Field(default=15, description="Minutes that a check, hook, setup or git command may take.")
    serial_checks: bool = Field(
        default=False, description="Never run two checks at once: they share a port or database."
    )
    allow_red: bool = Field(default=False, description="Start although checks fail. Each is enforced once it passes.")
    tdd: bool = Field(default=False, description="Ask for tests first, and land only stories that they prove.")
    review: bool | Literal["unproven"] = Field(
        default=False, description='Have a read-only agent judge each story, or with `"unproven"` those without proof.'
    )
    review_agent: Text | None = Field(default=None, description="The agent that reviews. Default: the one that works.")
    review_model: Text | None = Field(default=None, description="The model that reviews.")

    agent: Text = Field(default="claude", description="`claude`, `codex`, `gemini`, `opencode` or `command`.")
    agent_command: Text | None = Field(default=None, description="For `command`: a shell command, prompt in, text out.")
    model: Text | None = Field(default=None, description="The model. A story's own `model` comes first.")
    escalate: Texts = Field(default=[], description="Models to use in turn, the next after each failed attempt.")
    fallback: Text | None = Field(default=None, description="An agent that works while the first waits for its limit.")
    fallback_model: Text | None = Field(default=None, description="The fallback agent's model.")
    tools: Texts | None = Field(default=None, description="Claude's tools. Default: six, and Skill where skills exist.")

    permissions: Literal["sandbox", "edits", "full"] = Field(
        default="sandbox", description="`sandbox` is the [wall](safety.md). `edits` and `full` have none."
    )
    writable: Texts = Field(default=[], description="Further paths that the wall opens, such as `~/.my-tool`.")
    readable: Texts = Field(default=[], description="Hidden paths and sockets that it shows, such as `~/.aws`.")
    allow: Texts = Field(default=[], description="More permission rules, such as `Bash(docker compose *)`.")
    allow_hosts: Texts = Field(default=[], description="The only hosts that an agent's shell may reach. Default: all.")
    protect: Texts = Field(default=[], description="Paths, as in .gitignore, where the agent's changes are undone.")
    allow_files: Texts = Field(
        default=[], description="Files that may be committed though they are large, secret, setup's or links out."
    )
    allow_test_changes: bool = Field(
        default=False, description="Let any story change what judges it, with no reviewer."
    )
    max_file_mb: Amount = Field(default=5, description="New files larger than this are not committed.")

    jobs: Annotated[Count, Field(le=64)] = Field(default=1, description="Stories worked on at once.")
    branch: Text | None = Field(default=None, description="Default: the PRD's `branchName`, else `ralph/NAME`.")
    commit_subject: Text = Field(default="feat: [{id}] {title}", description="The subject of a story's commit.")

    wait: bool = Field(default=False, description="Stay up while a question is open, and go on when it is answered.")
    calls: Count = Field(default=config.DEFAULT_CALLS, description="Most agent calls in any hour.")
    timeout: Amount = Field(default=15, description="Minutes that one agent call may take.")
    max_iterations: Count | None = Field(default=None, description="Stop after this many attempts.")
    max_time: Amount | None = Field(default=None, description="Stop after this many minutes.")
    max_cost: Amount | None = Field(default=None, description="Stop when this run has cost this many dollars.")
    max_story_cost: Amount | None = Field(
        default=None, description="Park a story at this cost. If billed per token: 10."
    )
    max_usage: Annotated[Amount, Field(le=1)] | None = Field(
        default=None, description="Wait when this share of the plan's quota is used."
    )
    max_attempts: Count = Field(default=3, description="Failed attempts after which a story is parked.")
    max_story_calls: Count = Field(default=8, description="Calls after which a story is parked.")
    breaker_no_progress: Count = Field(default=3, description="Calls in a row without progress that open the breaker.")
    breaker_same_error: Count = Field(default=5, description="Times the same error may occur before the breaker opens.")
    breaker_parked: Count = Field(default=3, description="Stories in a row parked as failed that open the breaker.")
    retry_seconds: Amount = Field(default=1, description="First pause after a server or network fault. It doubles.")
    cooldown_seconds: Amount = Field(default=30, description="First pause in an outage. It doubles, up to 15 minutes.")
    max_log_mb: Amount = Field(default=500, description="Size of logs/. The oldest go first; one file gets a 25th.")

    notify: Texts = Field(default=[], description="Apprise URLs that are told when a run ends, waits or needs you.")
    notify_hooks: Texts = Field(
        default=[], description="Shell commands that get those events as JSON on standard input."
    )
    notify_desktop: bool = Field(default=True, description="Ring the terminal bell and show a desktop notice.")

    def model_for_reviews(self, agent: str) -> str | None:
        return self.review_model or (self.model if agent == self.agent else None)


def load(root: Path, folder: Path, flags: dict[str, Any] | None = None) -> Settings:
    given = config.gather(root, folder, flags)
    for key, (_, source) in given.items():
        _refuse_unknown(key, source)
    try:
        return Settings(**{key: value for key, (value, _) in given.items() if key in Settings.model_fields})
    except ValidationError as error:
        problem = error.errors()[0]
        key = str(problem["loc"][0])
        raise RalphError(f"{given[key].source}: {_in_words(problem)}") from error


def _in_words(problem: ErrorDetails) -> str:
    place = [part for part in problem["loc"] if isinstance(part, str)]
    key = ".".join(place).removesuffix(".[key]")
    if problem["type"] == "missing":
        return f"{key} is missing. Add it."
    if problem["type"] == "extra_forbidden":
        return f"there is no setting {key!r}. A service has {', '.join(Service.model_fields)}."
    wanted = problem["msg"]
    if problem["type"] in ("model_type", "dict_type"):
        wanted = 'write [services.NAME], and run = "COMMAND" below it'
    elif place[0] == "review":
        key, wanted = "review", 'write true, false or "unproven"'
    elif problem["type"] == "string_pattern_mismatch":
        wanted = "use letters, digits, - and _" if place[-1] == "[key]" else "it must not be empty"
    return f"{key} is not valid: {wanted[0].lower()}{wanted[1:]}. Correct or remove it."


def _refuse_unknown(key: str, source: str) -> None:
    known = Settings.model_fields
    if key in known:
        return
    # Other tools set RALPH_* variables too, so only a near miss is an error there.
    if source.startswith("RALPH_") and not difflib.get_close_matches(key, known, 1, 0.88):
        return
    hint = did_you_mean(key, known) or " Remove it; docs/settings.md lists the settings."
    raise RalphError(f"{source}: there is no setting {key!r}.{hint}")
