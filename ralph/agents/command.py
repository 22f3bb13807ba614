"""Any other CLI: the prompt on standard input, the answer as text on standard output."""

from collections.abc import Iterator

from ralph.agents.base import Agent, Mode, Reply, Request
from ralph.errors import RalphError

KEPT_CHARACTERS = 200_000


class Command(Agent):
    name = "command"
    program = "sh"
    install = "correct agent_command"
    login = "check the login of the program in agent_command"
    modes = (Mode.FULL,)

    def __init__(self, command: str | None) -> None:
        if not command:
            raise RalphError('agent = "command" needs the command too. Set agent_command = "..." in ralph.toml.')
        self._command = command

    def launch(self, request: Request) -> tuple[list[str], dict[str, str]]:
        return ["sh", "-c", self._command], {"RALPH_MODEL": request.model or ""}

    def read(self, line: bytes, reply: Reply) -> Iterator[str]:
        text = line.decode(errors="replace")
        reply.text += text
        if len(reply.text) > 2 * KEPT_CHARACTERS:
            reply.text = reply.text[-KEPT_CHARACTERS:]
        yield text.rstrip()

    def conclude(self, reply: Reply, exit_code: int) -> None:
        reply.finished = exit_code == 0
