"""One run of an agent's program, from prompt to Reply."""

import time
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import tenacity

from ralph.agents.base import Agent, FaultKind, Reply, Request
from ralph.agents.faults import classify
from ralph.errors import Exit, RalphError
from ralph.logs import Log
from ralph.process.shell import Shell
from ralph.text import clip, one_line, printable

# How long a program that has given its result may take to exit.
LINGER_SECONDS = 5
TRIES = 4
T = TypeVar("T", bound="Answer | None")


@dataclass
class Answer:
    agent: Agent
    reply: Reply
    timed_out: bool = False
    cancelled: bool = False

    def failed_with(self, kind: FaultKind) -> bool:
        return bool(self.reply.fault and self.reply.fault.kind == kind)

    def unavailable(self) -> RalphError:
        message = self.reply.fault.message if self.reply.fault else ""
        fix = f"To log in, {self.agent.login}."
        if "model" in message.lower():
            fix = "Choose another with --model."
        elif any(word in message.lower() for word in ("credit", "billing", "monthly")):
            fix = "Add credit or raise the limit, then start again."
        elif any(word in message.lower() for word in ("option", "argument", "sandbox")):
            fix = f"Update it ({self.agent.install}), and see `ralph doctor`."
        return RalphError(f"{self.agent.name} cannot run: {message.rstrip('.')}. {fix}", Exit.AGENT_UNAVAILABLE)


def despite_passing_faults(
    once: Callable[[], T], tries: int, first_pause: float, pause: Callable[[float], None] = time.sleep
) -> T:
    """The first answer that is no passing fault, or else the last."""

    def passing(answer: Answer | None) -> bool:
        return bool(answer and answer.failed_with(FaultKind.TRANSIENT) and not (answer.timed_out or answer.cancelled))

    return tenacity.Retrying(
        retry=tenacity.retry_if_result(passing),
        stop=tenacity.stop_after_attempt(tries),
        wait=tenacity.wait_exponential(first_pause),
        sleep=pause,
        retry_error_callback=lambda state: state.outcome and state.outcome.result(),
    )(once)


def call(
    agent: Agent,
    request: Request,
    prompt: Path,
    *,
    shell: Shell,
    env: Mapping[str, str],
    log: Log,
    seconds: float,
    stop: Callable[[], bool],
) -> Answer:
    reply, complaints = Reply(), deque[str](maxlen=6)
    finished_at = None

    def on_output(line: bytes) -> None:
        log.raw.write(line)
        if not line.startswith(b"{") and line.strip():
            complaints.append(one_line(line[:2000].decode(errors="replace")))
        for shown in agent.read(line, reply):
            for part in printable(clip(shown[:8000], 4000)).splitlines():
                if part.strip() and "RALPH_STATUS---" not in part:
                    log.say(part)

    def on_error(line: bytes) -> None:
        log.raw.write(line)
        text = one_line(line[:2000].decode(errors="replace"))
        if text and not text.startswith("at "):  # stack frames would push out the message
            complaints.append(text)
            log.note(f"stderr: {text}")

    def enough() -> bool:
        nonlocal finished_at
        finished_at = (finished_at or time.monotonic()) if reply.finished else None
        return stop() or reply.hopeless or bool(finished_at and time.monotonic() > finished_at + LINGER_SECONDS)

    argv, variables = agent.launch(request)
    ended = shell.run(
        argv,
        request.folder,
        {**env, **variables},
        on_output,
        on_error=on_error,
        stdin=prompt,
        seconds=seconds,
        stop=enough,
    )
    if not (ended.timed_out or ended.stopped):
        agent.conclude(reply, ended.code)
    if reply.finished and not reply.fault:
        return Answer(agent, reply)
    reply.forget_messages()
    if ended.timed_out or stop():
        # Being ended by Ralph is no crash, but a fault that it was fighting at the time still stands.
        reply.fault = None if reply.fault and reply.fault.kind == FaultKind.CRASH else reply.fault
        return Answer(agent, reply, ended.timed_out, stop())
    if not reply.fault:
        said = " ".join(complaints)[-350:] or "it gave no answer"
        reply.fault = classify(f"{said} (exit {ended.code})", time.time())
    return Answer(agent, reply)
