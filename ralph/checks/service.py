"""A dev server or a database that runs for as long as its clean room does."""

import contextlib
import re
import socket
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path

from pydantic import ConfigDict

from ralph.checks.results import Excerpt
from ralph.git.worktree import Worktree
from ralph.logs import CappedFile
from ralph.model import Amount, Model, Text
from ralph.process.shell import Shell
from ralph.process.supervisor import GRACE_SECONDS
from ralph.process.worker import Worker

STOP_SECONDS = 60
MAX_LOG_BYTES = 5_000_000
_STOP_FAILED = "`stop` has failed with exit code"
# `stop` runs in this shell, so that it sees the service's processes inside the wall, and runs even if Ralph is killed.
# A command such as `docker compose up -d` ends at once, and what it has started must stay.
_KEEPER = f"""
finish() {{
    trap "" INT TERM
    if [ "$1" ]; then sh -c "$1" || echo '{_STOP_FAILED}' $?; else kill $! 2>/dev/null; wait; fi
}}
trap exit INT TERM
trap 'finish "$2"' EXIT
sh -c "$1" &
wait $! && sleep 999999999
"""
_LOCAL_ADDRESS = re.compile(r"http://(?:localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1?\]):(\d{2,5})")


class Service(Model):
    model_config = ConfigDict(extra="forbid")

    run: Text
    ready: Text | None = None
    """An address that answers, or a command that succeeds. Without one, the port must accept a connection."""
    stop: Text | None = None
    timeout: Amount = 60
    """Seconds that it may take to be ready."""

    def argv(self) -> list[str]:
        return ["sh", "-c", _KEEPER, "sh", self.run, self.stop or ""]


def port_variable(name: str) -> str:
    return f"RALPH_PORT_{name.upper().replace('-', '_')}"


def free_ports(count: int) -> list[int]:
    with contextlib.ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in sockets]


class ServiceProcess:
    """It has a supervisor and a thread of its own, since the worker's run one command at a time."""

    def __init__(self, name: str, service: Service, log: Path, worker: Worker) -> None:
        self.name = name
        self.service = service
        self.log = log
        self.excerpt = Excerpt()
        self.printed_ports: list[int] = []
        self.exit_code: int | None = None
        self._worker = worker
        self._file = CappedFile(log, MAX_LOG_BYTES)
        self._ending = threading.Event()
        self._shell: Shell | None = None
        self._thread: threading.Thread | None = None

    def start(self, worktree: Worktree, env: Mapping[str, str]) -> None:
        self._shell = shell = Shell(f"{self._worker.shell.marker.removesuffix(':')}-{self.name}:")
        arguments = (shell, worktree.confined(self.service.argv()), worktree.path, env)
        self._thread = threading.Thread(target=self._run, args=arguments, daemon=True)
        self._thread.start()

    def held_ports(self) -> set[int]:
        return self._shell.ports() if self._shell else set()

    def announced_ports(self) -> list[int]:
        """Those that it has printed and also holds. Another may be that of the user's own back end."""
        held = self.held_ports() if self.printed_ports else set()
        return [port for port in self.printed_ports if port in held]

    def end(self) -> None:
        if self._ending.is_set():
            return
        self._ending.set()
        if self._thread:
            self._thread.join()
        self._file.close()

    def _run(self, shell: Shell, argv: Sequence[str], folder: Path, env: Mapping[str, str]) -> None:
        grace = STOP_SECONDS if self.service.stop else GRACE_SECONDS
        with contextlib.closing(shell):
            ended = shell.run(
                argv, folder, env, self._read, seconds=float("inf"), stop=self._ending.is_set, grace=grace
            )
        self.exit_code = ended.code
        if not ended.stopped:
            self._worker.log.say(
                f"The service {self.name} has ended by itself (exit {ended.code}): {self.excerpt.gist()}"
            )

    def _read(self, raw: bytes) -> None:
        line = self.excerpt.add(raw)
        self._file.write(f"{line}\n".encode())
        show = self._worker.log.say if _STOP_FAILED in line else self._worker.log.note
        show(f"  {self.name} | {line}")
        if len(self.printed_ports) < 10:
            self.printed_ports += map(int, _LOCAL_ADDRESS.findall(line))
