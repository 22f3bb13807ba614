"""Running an agent, check, hook or setup command through a supervisor, in bounded time and memory."""

import itertools
import marshal
import os
import selectors
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

lazy import psutil

from ralph.errors import Exit, RalphError
from ralph.process import supervisor
from ralph.text import one_line

MAX_LINE = 8_000_000
LONGEST_GAP_AWAKE = 1
type LineHandler = Callable[[bytes], object]


@dataclass(frozen=True)
class Ended:
    code: int
    timed_out: bool = False
    stopped: bool = False


class Shell:
    def __init__(self, marker: str) -> None:
        self.marker = marker
        self._start_supervisor()

    def close(self) -> None:
        self._channel.close()
        self._supervisor.wait()
        self._complaints.close()

    def processes(self) -> list[list[str]]:
        """The words of each that the running command has started, its own too."""
        return list(filter(None, self._of_each_process(lambda process: process.cmdline())))

    def ports(self) -> set[int]:
        """Those on which they listen."""
        sockets = itertools.chain(*self._of_each_process(lambda process: process.net_connections("tcp")))
        return {each.laddr.port for each in sockets if each.status == "LISTEN"}

    def run(
        self,
        argv: Sequence[str],
        folder: Path,
        env: Mapping[str, str],
        on_output: LineHandler,
        *,
        seconds: float,
        stop: Callable[[], bool],
        on_error: LineHandler | None = None,
        stdin: Path = Path(os.devnull),
        grace: float = supervisor.GRACE_SECONDS,
    ) -> Ended:
        """`grace` is how long the command has for ending, once it is told to."""
        if self._supervisor.poll() is not None:
            self._recover()
        request = marshal.dumps((list(argv), str(folder), {**env, supervisor.MARKER: self.marker}, grace))
        with ExitStack() as stack:
            with ExitStack() as theirs:
                handlers = [on_output, on_error] if on_error else [on_output]
                pipes = [_Pipe(handler, stack, theirs) for handler in handlers]
                streams = [theirs.enter_context(stdin.open("rb")).fileno(), pipes[0].writer, pipes[-1].writer]
                with suppress(ConnectionError):  # a dead supervisor shows when the exit code is read
                    socket.send_fds(self._channel, [b"%*d" % (supervisor.HEADER, len(request))], streams)
                    self._channel.sendall(request)
            try:
                return self._follow(pipes, seconds, stop)
            except BaseException:
                self._replace_supervisor()  # the command must be over before anyone looks at its files
                raise

    def _of_each_process[T](self, ask: Callable[[psutil.Process], T]) -> list[T]:
        answers = []
        with suppress(psutil.Error):
            for process in psutil.Process(self._supervisor.pid).children(recursive=True):
                with suppress(psutil.Error):  # it has ended meanwhile
                    answers.append(ask(process))
        return answers

    def _follow(self, pipes: list[_Pipe], seconds: float, stop: Callable[[], bool]) -> Ended:
        last_look = time.monotonic()
        timed_out = stopped = False
        with selectors.PollSelector() as selector:
            selector.register(self._channel, selectors.EVENT_READ)
            for pipe in pipes:
                selector.register(pipe.reader, selectors.EVENT_READ, pipe)
            while True:
                for key, _ in selector.select(0.05):
                    if key.data is None:
                        code = self._exit_code()
                        for pipe in pipes:
                            pipe.drain()
                        return Ended(code, timed_out, stopped)
                    if not key.data.read():
                        selector.unregister(key.fd)
                if not (timed_out or stopped):
                    # A long gap between two looks is a machine that slept, which not every clock leaves out.
                    now = time.monotonic()
                    seconds, last_look = seconds - min(now - last_look, LONGEST_GAP_AWAKE), now
                    timed_out, stopped = seconds < 0, stop()
                    if timed_out or stopped:
                        with suppress(ConnectionError):
                            self._channel.sendall(b"0" * supervisor.HEADER)

    def _exit_code(self) -> int:
        try:
            return int(self._channel.recv(supervisor.HEADER, socket.MSG_WAITALL))
        except ValueError, ConnectionError:
            self._recover()
            return -signal.SIGKILL

    def _recover(self) -> None:
        """A supervisor that was killed is replaced. One that failed by itself is no command's fault."""
        if self._supervisor.wait() >= 0:
            cause = one_line(os.fsdecode(self._complaints.read()).strip().rpartition("\n")[2])
            raise RalphError(
                f"Ralph cannot start commands with {sys.executable}: {cause}. This is not your project's fault. "
                "Install Ralph with another Python, and please report it.",
                Exit.BUG,
            )
        self._replace_supervisor()

    def _start_supervisor(self) -> None:
        self._channel, theirs = socket.socketpair()
        with theirs:
            self._supervisor = subprocess.Popen(
                [sys.executable, "-P", "-X", "utf8", supervisor.__file__],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                cwd="/",
                env={**os.environ, supervisor.MARKER: self.marker},
                start_new_session=True,
            )
        assert self._supervisor.stderr
        self._complaints = self._supervisor.stderr

    def _replace_supervisor(self) -> None:
        self.close()
        sweep(self.marker)
        self._start_supervisor()


def sweep(marker_prefix: str) -> None:
    """Ends what a dead supervisor left. A supervisor that is still tidying up gets the time to finish."""
    deadline = time.monotonic() + supervisor.GRACE_SECONDS + 1
    supervisor.send(supervisor.marked(marker_prefix), signal.SIGTERM)
    while (pids := supervisor.marked(marker_prefix)) and time.monotonic() < deadline + supervisor.GRACE_SECONDS:
        if time.monotonic() > deadline:
            supervisor.send(pids, signal.SIGKILL)
        time.sleep(0.05)


class _Pipe:
    """Hands on whole lines, each cut to MAX_LINE."""

    def __init__(self, handler: LineHandler, ours: ExitStack, theirs: ExitStack) -> None:
        self.reader, self.writer = os.pipe()
        ours.callback(os.close, self.reader)
        theirs.callback(os.close, self.writer)
        self._handler = handler
        self._line = bytearray()

    def read(self) -> bool:
        chunk = os.read(self.reader, 1 << 16)
        *ends, rest = chunk.split(b"\n")
        for end in ends:
            self._line += end
            self._hand_on()
        if len(self._line) < MAX_LINE:
            self._line += rest
        return bool(chunk)

    def drain(self) -> None:
        os.set_blocking(self.reader, False)
        with suppress(BlockingIOError):
            while self.read():
                pass
        if self._line:
            self._hand_on()

    def _hand_on(self) -> None:
        self._line += b"\n"
        line, self._line = bytes(self._line), bytearray()
        self._handler(line)
