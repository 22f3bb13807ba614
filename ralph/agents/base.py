"""The protocol: an agent turns a Request into a command line, and its output into a Reply."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any

from ralph.text import one_line

Json = dict[str, Any]


class Mode(StrEnum):
    READ = "read"
    EDITS = "edits"
    SANDBOX = "sandbox"
    FULL = "full"


class FaultKind(StrEnum):
    LIMIT = "limit"  # wait for the quota to reset
    TRANSIENT = "transient"  # try again soon
    UNAVAILABLE = "unavailable"  # a person must log in, pay or correct a setting
    BUDGET = "budget"
    CRASH = "crash"


@dataclass(frozen=True)
class Fault:
    kind: FaultKind
    message: str
    resets_at: float | None = None


@dataclass(frozen=True)
class Sandbox:
    writable: Sequence[Path] = ()
    read_only: Sequence[Path] = ()
    hosts: Sequence[str] = ()
    """Empty means every host."""
    masked_proc: bool = False


@dataclass(frozen=True)
class Request:
    mode: Mode
    folder: Path
    context: Path | None = None
    """A folder outside the worktree that the agent may read."""
    model: str | None = None
    commands: Sequence[str] = ()
    """In `edits` mode, the commands that may run, with any arguments."""
    allow: Sequence[str] = ()
    tools: Sequence[str] | None = None
    sandbox: Sandbox = Sandbox()
    budget: float | None = None
    command_seconds: float = 900


@dataclass
class Reply:
    text: str = ""
    """The final answer, and nothing that came before it."""
    finished: bool = False
    fault: Fault | None = None
    hopeless: bool = False
    """The CLI is still trying, but cannot succeed."""
    cost: float | None = None
    input_tokens: int = 0
    output_tokens: int = 0
    denied: list[str] = field(default_factory=list)
    """Rules that would have allowed what was refused."""
    usage: tuple[float, float] | None = None
    """The share of the quota that is used, and when it resets."""


class Agent(ABC):
    name: str
    program: str
    install: str
    login: str
    modes: Sequence[Mode]
    reports_cost = False
    needs_sandbox_probe = False
    key_variables: Sequence[str] = ()

    @abstractmethod
    def launch(self, request: Request) -> tuple[list[str], dict[str, str]]:
        """The command line, and variables to add. The prompt goes to standard input."""

    @abstractmethod
    def read(self, line: bytes, reply: Reply) -> Iterator[str]:
        """Takes one line of output into the reply, and yields what a person would want to see of it."""

    def conclude(self, reply: Reply, exit_code: int) -> None:
        """Called when the program has ended by itself."""

    def bills_per_token(self, env: Mapping[str, str]) -> bool:
        return any(env.get(name) for name in self.key_variables)

    def logged_in(self, env: Mapping[str, str]) -> bool | None:
        """None where only a call can tell."""
        return None


class JsonAgent(Agent):
    """An agent that prints one JSON event a line."""

    @abstractmethod
    def take(self, event: Json, reply: Reply) -> Iterator[str]: ...

    def read(self, line: bytes, reply: Reply) -> Iterator[str]:
        try:
            yield from self.take(json.loads(line.decode(errors="replace")), reply)
        except (ValueError, TypeError, AttributeError, LookupError, RecursionError):
            return  # not an event, or one of a shape that a newer version sends; the raw log has it


def tool_line(tool: str, arguments: Json) -> str:
    keys = ("command", "file_path", "filePath", "pattern", "path", "url", "description")
    subject = next((str(arguments[key]) for key in keys if arguments.get(key)), "")
    return one_line(f"{tool}: {subject}" if subject else tool, 400)
