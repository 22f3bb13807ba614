"""Any other CLI: the prompt on standard input, the answer as text on standard output."""

from collections.abc import Iterator
from pathlib import Path

from ralph import agents
from ralph.agents.base import Agent, Mode, Reply, Request
from ralph.agents.home import Home
from ralph.errors import RalphError
from ralph.process.command_line import placed_commands

KEPT_CHARACTERS = 200_000


class Command(Agent):
    name = "command"
    program = "sh"
    install = "correct agent_command"
    login = "check the login of the program in agent_command"
    modes = (Mode.SANDBOX, Mode.FULL)

    def __init__(self, command: str | None) -> None:
        if not command:
            raise RalphError('agent = "command" needs the command too. Set agent_command = "..." in ralph.toml.')
        self._command = command

    def launch(self, request: Request) -> tuple[list[str], dict[str, str]]:
        return ["sh", "-c", self._command], {"RALPH_MODEL": request.model or ""}

    def home(self, request: Request) -> Home | None:
        """That of a known agent which the command starts."""
        programs = (Path(word).name for _, words in placed_commands(self._command) for word in words)
        known = next((name for name in programs if name in agents.AGENTS and name != self.name), None)
        return agents.load(known).home(request) if known else None

    def read(self, line: bytes, reply: Reply) -> Iterator[str]:
        text = line.decode(errors="replace")
        reply.text += text
        if len(reply.text) > 2 * KEPT_CHARACTERS:
            reply.text = reply.text[-KEPT_CHARACTERS:]
        yield text.rstrip()

    def conclude(self, reply: Reply, exit_code: int) -> None:
        reply.finished = exit_code == 0
