"""One run of an agent's program, from prompt to Reply."""

import time
from collections import deque
from collections.abc import Callable, Mapping
from pathlib import Path

from ralph import agents
from ralph.agents.base import Agent, FaultKind, Reply, Request, Sandbox
from ralph.agents.faults import classify
from ralph.build.agent_access import AgentAccess
from ralph.errors import Exit, RalphError
from ralph.files import real
from ralph.logs import Log
from ralph.model import Model
from ralph.process.shell import Shell
from ralph.process.wall.places import temporary_folders
from ralph.process.wall.rules import Access
from ralph.process.wall.wall import Wall
from ralph.text import clip, one_line, printable

# How long a program that has given its result may take to exit.
LINGER_SECONDS = 5
# How often a call is made while it meets transient faults.
TRIES = 4


class CallSpec(Model):
    agent: str
    agent_command: str | None = None
    request: Request
    prompt: str
    seconds: float
    hosts: list[str] = []
    """The only ones that the agent's commands may reach. Empty means every host."""
    stand_ins: Path
    """Where a stand-in for the agent's own folder may be kept."""

    def placed(self, folder: Path, cache: Path | None = None) -> CallSpec:
        """For the worker that makes the call, which alone knows these folders."""
        return self.model_copy(update={"request": self.request.model_copy(update={"folder": folder, "cache": cache})})


class Answer(Model):
    reply: Reply
    timed_out: bool = False
    cancelled: bool = False

    def failed_with(self, kind: FaultKind) -> bool:
        return bool(self.reply.fault and self.reply.fault.kind == kind)

    @property
    def worth_retrying(self) -> bool:
        return self.failed_with(FaultKind.TRANSIENT) and not (self.timed_out or self.cancelled)


def unavailable(agent: Agent, message: str) -> RalphError:
    fix = f"To log in, {agent.login}."
    if "model" in message.lower():
        fix = "Choose another with --model."
    elif any(word in message.lower() for word in ("credit", "billing", "monthly")):
        fix = "Add credit or raise the limit, then start again."
    elif any(word in message.lower() for word in ("option", "argument", "sandbox")):
        fix = f"Update it ({agent.install}), and see `ralph doctor`."
    return RalphError(f"{agent.name} cannot run: {message.rstrip('.')}. {fix}", Exit.AGENT_UNAVAILABLE)


def call_agent(
    spec: CallSpec,
    shell: Shell,
    wall: Wall | None,
    env: Mapping[str, str],
    log: Log,
    stop: Callable[[], bool],
    purpose: str = "work",
) -> Answer:
    agent = agents.load(spec.agent, spec.agent_command)
    output = _Output(agent, log)
    reply = output.reply
    request, wall = _confinement(spec, wall)
    access = AgentAccess(agent.home(request) if wall else None, wall, spec.stand_ins)
    argv, variables = agent.launch(request)

    def is_over() -> bool:
        access.sync_logins()  # at once, since the user's own sessions have only the spent token
        return stop() or output.has_no_more_to_say()

    ended = shell.run(
        access.wall.around(argv) if access.wall else argv,
        request.folder,
        {**env, **variables, **access.variables},
        output.read,
        on_error=output.read_error,
        stdin=log.save_prompt(spec.prompt, purpose),
        seconds=spec.seconds,
        stop=is_over,
    )
    access.sync_logins()
    reply.mask()
    if not (ended.timed_out or ended.stopped):
        agent.conclude(reply, ended.code)
    if reply.finished and not reply.fault:
        return Answer(reply=reply)
    reply.forget_messages()
    if ended.timed_out or stop():
        # Being ended by Ralph is no crash, but a fault that it was fighting at the time still stands.
        if reply.fault and reply.fault.kind == FaultKind.CRASH:
            reply.fault = None
        return Answer(reply=reply, timed_out=ended.timed_out, cancelled=stop())
    if not reply.fault:
        said = " ".join(output.complaints)[-350:] or "it gave no answer"
        reply.fault = classify(f"{said} (exit {ended.code})", time.time())
    return Answer(reply=reply)


def _confinement(spec: CallSpec, wall: Wall | None) -> tuple[Request, Wall | None]:
    """The agent's own sandbox only narrows the network. Where it cannot start inside the wall, it stands alone."""
    request = spec.request
    if not wall:
        return request, None
    wall = wall.granting(Access.READ, filter(None, [request.context]))
    if not spec.hosts:
        return request.model_copy(update={"is_walled": True}), wall
    hidden = [] if wall.nests else [path for path in wall.paths(Access.HIDE) if not request.folder.is_relative_to(path)]
    writable = [path for path in wall.paths(Access.WRITE) if path not in map(real, temporary_folders())]
    sandbox = Sandbox(hosts=spec.hosts, writable=writable, hidden=hidden)
    return request.model_copy(update={"is_walled": wall.nests, "sandbox": sandbox}), wall if wall.nests else None


class _Output:
    """Takes the program's lines into a Reply, and into the log."""

    def __init__(self, agent: Agent, log: Log) -> None:
        self.reply = Reply()
        self.complaints = deque[str](maxlen=6)
        self._agent = agent
        self._log = log
        self._finished_at: float | None = None

    def read(self, line: bytes) -> None:
        if not self._agent.is_fragment(line):
            self._log.raw.write(line)
        if not line.startswith(b"{") and line.strip():
            self.complaints.append(one_line(line[:2000].decode(errors="replace")))
        for shown in self._agent.read(line, self.reply):
            for part in printable(clip(shown, 4000)).splitlines():
                if part.lstrip("*- ").startswith("RECOMMENDATION"):  # Ralph passes that on in its own words
                    self._log.note(part)
                elif part.strip() and "RALPH_STATUS---" not in part:
                    self._log.say(part)

    def read_error(self, line: bytes) -> None:
        self._log.raw.write(line)
        text = one_line(line[:2000].decode(errors="replace"))
        if text and not text.startswith("at "):  # stack frames would push out the message
            self.complaints.append(text)
            self._log.note(f"stderr: {text}")

    def has_no_more_to_say(self) -> bool:
        if not self.reply.finished:
            self._finished_at = None
            return self.reply.hopeless
        self._finished_at = self._finished_at or time.monotonic()
        return self.reply.hopeless or time.monotonic() > self._finished_at + LINGER_SECONDS
