"""A small process that runs one command at a time for Ralph and leaves nothing of it behind.

Agents put each command in its own session, so signalling a process group misses them. On Linux the
supervisor adopts every orphan, so all stay its descendants. When its socket closes, as it does however
Ralph dies, it ends them all. This file runs as a script and imports nothing of Ralph's.
"""

import contextlib
import marshal
import os
import select
import signal
import socket
import subprocess
import sys
import time
lazy import ctypes

lazy import psutil

MARKER = "RALPH_OWNER"
GRACE_SECONDS = 5
HEADER = 8
_LINUX = sys.platform == "linux"
_PR_SET_CHILD_SUBREAPER = 36
_CANNOT_RUN = 127  # as a shell has it
_SURVIVED = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def marked(prefix: str) -> list[int]:
    """The processes that carry this marker in their environment."""
    found = []
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error, OSError):
            if process.pid != os.getpid() and process.environ().get(MARKER, "").startswith(prefix):
                found.append(process.pid)
    return found


def send(pids: list[int], number: int) -> None:
    for pid in pids:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.kill(pid, number)


def _is_wall(pid: int) -> bool:
    """Bubblewrap passes on no signal. It dies of one, and all inside it is killed before it can say a word."""
    with contextlib.suppress(psutil.Error):
        return psutil.Process(pid).name() == "bwrap"
    return False


class Command:
    def __init__(self, process: subprocess.Popen[bytes], grace: float) -> None:
        self._process = process
        self._grace = grace

    @property
    def code(self) -> int | None:
        return self._process.returncode

    def reap(self) -> bool:
        """Whether any child is left."""
        try:
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] == self._process.pid:
                    self._process.returncode = os.waitstatus_to_exitcode(ended[1])
        except ChildProcessError:
            return False
        return True

    def survivors(self) -> list[int]:
        if not self.reap() and _LINUX:
            return []
        descendants = [child.pid for child in psutil.Process().children(recursive=True)]
        return descendants if _LINUX else descendants + marked(os.environ[MARKER])

    def end(self) -> None:
        """INT lets an agent report its cost. What it leaves gets TERM, and whatever ignores both, KILL."""
        deadline = time.monotonic() + self._grace
        if self.code is None:
            send([pid for pid in self.survivors() if not _is_wall(pid)], signal.SIGINT)
        told: set[int] = set()
        while (pids := self.survivors()) and time.monotonic() < deadline + GRACE_SECONDS:
            if time.monotonic() > deadline:
                send(pids, signal.SIGKILL)
            elif self.code is not None:
                send([pid for pid in pids if pid not in told], signal.SIGTERM)
                told.update(pids)
            time.sleep(0.02)


def serve(channel: socket.socket, child_ended: int) -> None:
    while True:
        header, streams, _, _ = socket.recv_fds(channel, HEADER, 3)
        if not header:
            return
        if not streams:
            continue  # a request to stop that came too late
        command = spawn(marshal.loads(channel.recv(int(header), socket.MSG_WAITALL)), streams)
        code = follow(command, channel, child_ended) if command else _CANNOT_RUN
        channel.sendall(b"%*d" % (HEADER, code))


def spawn(request: tuple[list[str], str, dict[str, str], float], streams: list[int]) -> Command | None:
    argv, folder, env, grace = request
    stdin, stdout, stderr = streams
    try:
        return Command(
            subprocess.Popen(
                argv, cwd=folder, env=env, stdin=stdin, stdout=stdout, stderr=stderr, start_new_session=True
            ),
            grace,
        )
    except (OSError, ValueError) as error:
        os.write(stderr, f"{argv[0]}: {error}\n".encode(errors="replace"))
        return None
    finally:
        for stream in streams:
            os.close(stream)


def follow(command: Command, channel: socket.socket, child_ended: int) -> int:
    """Until the command ends or Ralph asks for that. Returns its exit code."""
    while command.code is None:
        readable, _, _ = select.select([channel.fileno(), child_ended], [], [])
        if channel.fileno() in readable:
            break
        os.read(child_ended, 4096)
        command.reap()
    command.end()
    return -signal.SIGKILL if command.code is None else command.code


def main() -> None:
    for number in (*_SURVIVED, signal.SIGCHLD):
        signal.signal(number, lambda *_: None)  # not SIG_IGN, which the commands would inherit
    if _LINUX:
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    child_ended, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
    with contextlib.suppress(ConnectionError, EOFError):
        serve(socket.socket(fileno=0), child_ended)


if __name__ == "__main__":
    main()
