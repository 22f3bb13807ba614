"""The protocol: an agent turns a Request into a command line, and its output into a Reply."""

import json
import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from enum import StrEnum
from pathlib import Path
from typing import Any

from pydantic import ConfigDict

from ralph.agents.home import Home
from ralph.model import Model
from ralph.redaction import mask
from ralph.text import one_line

type Json = dict[str, Any]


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


class Fault(Model):
    kind: FaultKind
    message: str
    resets_at: float | None = None


class Sandbox(Model):
    """For an agent's own sandbox, which alone can narrow the network."""

    hosts: list[str]
    writable: list[Path] = []
    hidden: list[Path] = []


class Request(Model):
    mode: Mode
    folder: Path = Path()
    checkout: Path = Path()
    """The user's. Only settings there can open the wall, since those in a worktree may be an agent's."""
    context: Path | None = None
    """A folder outside the worktree that the agent may read."""
    cache: Path | None = None
    """One that its commands must be able to write to."""
    model: str | None = None
    commands: list[str] = []
    """In `edits` mode, the commands that may run, with any arguments."""
    allow: list[str] = []
    tools: list[str] | None = None
    is_walled: bool = False
    """Ralph's wall stands around the call. Another sandbox would not start inside it everywhere."""
    sandbox: Sandbox | None = None
    budget: float | None = None
    command_seconds: float = 900


class Reply(Model):
    model_config = ConfigDict(frozen=False)

    text: str = ""
    """The main agent's last message."""
    earlier: list[str] = []
    """Its other messages since its last tool call. A user's Stop hook can have it speak again after its answer."""
    finished: bool = False
    fault: Fault | None = None
    hopeless: bool = False
    """The CLI is still trying, but cannot succeed."""
    cost: float | None = None
    input_tokens: int = 0
    output_tokens: int = 0
    denied: list[str] = []
    """Rules that would have allowed what was refused."""
    usage: tuple[float, float] | None = None
    """The share of the quota that is used, and when it resets."""

    @property
    def messages(self) -> list[str]:
        return [*self.earlier, self.text]

    def add_message(self, text: str) -> None:
        if self.text and self.text != text:
            self.earlier.append(self.text)
        self.text = text

    def mask(self) -> None:
        self.earlier = list(map(mask, self.earlier))
        self.text = mask(self.text)

    def forget_messages(self) -> None:
        """What was said before a tool call, or before a failure, is no answer."""
        self.earlier = []
        self.text = ""


class Agent(ABC):
    name: str
    program: str
    install: str
    login: str
    modes: Sequence[Mode]
    reports_cost = False
    sandbox_programs: Sequence[str] | None = None
    """What its own sandbox needs on Linux. None if it has no sandbox."""
    key_variables: Sequence[str] = ()

    @abstractmethod
    def launch(self, request: Request) -> tuple[list[str], dict[str, str]]:
        """The command line, and variables to add. The prompt goes to standard input."""

    @abstractmethod
    def read(self, line: bytes, reply: Reply) -> Iterator[str]:
        """Takes one line of output into the reply, and yields what a person would want to see of it."""

    def conclude(self, reply: Reply, exit_code: int) -> None:
        """Called when the program has ended by itself."""

    def is_fragment(self, line: bytes) -> bool:
        """Whether it is a piece of a message. Pieces are not logged raw, as half a secret cannot be masked."""
        return False

    def home(self, request: Request) -> Home | None:
        """What the wall must open for the call."""
        return None

    def too_old(self) -> str | None:
        """What is wrong with the installed version, where a call would not say so at no cost."""
        return None

    def bills_per_token(self, folder: Path) -> bool:
        return any(map(os.environ.get, self.key_variables))

    def logged_in(self, folder: Path) -> bool | None:
        """None where only a call can tell."""
        return None


class JsonAgent(Agent):
    """An agent that prints one JSON event a line."""

    @abstractmethod
    def take(self, event: Json, reply: Reply) -> Iterator[str]: ...

    def read(self, line: bytes, reply: Reply) -> Iterator[str]:
        try:
            yield from self.take(json.loads(line.decode(errors="replace")), reply)
        except ValueError, TypeError, AttributeError, LookupError, RecursionError:
            return  # not an event, or one of a shape that a newer version sends; the raw log has it


def tool_line(tool: str, arguments: Json) -> str:
    keys = ("command", "file_path", "filePath", "pattern", "path", "url", "description")
    subject = next((str(arguments[key]) for key in keys if arguments.get(key)), "")
    return one_line(f"{tool}: {subject}" if subject else tool, 400)
