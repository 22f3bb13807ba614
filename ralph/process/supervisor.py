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
import sys
import time

MARKER = "RALPH_OWNER"
GRACE_SECONDS = 5
HEADER = 8
_LINUX = sys.platform == "linux"
_PR_SET_CHILD_SUBREAPER = 36
_IGNORED = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGPIPE, signal.SIGXFSZ)


def marked(prefix: str) -> list[int]:
    """The processes that carry this marker in their environment."""
    import psutil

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


class Job:
    def __init__(self, pid: int) -> None:
        self.pid = pid
        self.code: int | None = None

    def reap(self) -> bool:
        """Whether any child is left."""
        try:
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] == self.pid:
                    self.code = os.waitstatus_to_exitcode(ended[1])
        except ChildProcessError:
            return False
        return True

    def survivors(self) -> list[int]:
        if not self.reap() and _LINUX:
            return []
        import psutil

        descendants = [child.pid for child in psutil.Process().children(recursive=True)]
        return descendants if _LINUX else descendants + marked(os.environ[MARKER])

    def end(self) -> None:
        """INT lets an agent report its cost. What it leaves gets TERM, and whatever ignores both, KILL."""
        deadline = time.monotonic() + GRACE_SECONDS
        if self.code is None:
            send(self.survivors(), signal.SIGINT)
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
        job = spawn(marshal.loads(channel.recv(int(header), socket.MSG_WAITALL)), streams)
        while job.code is None and channel.fileno() not in select.select([channel.fileno(), child_ended], [], [])[0]:
            os.read(child_ended, 4096)
            job.reap()
        job.end()
        channel.sendall(b"%*d" % (HEADER, -signal.SIGKILL if job.code is None else job.code))


def spawn(request: tuple[str, list[str], str, dict[str, str]], streams: list[int]) -> Job:
    program, argv, folder, env = request
    try:
        for stream in streams:
            os.set_inheritable(stream, False)
        os.chdir(folder)
        actions = [(os.POSIX_SPAWN_DUP2, stream, number) for number, stream in enumerate(streams)]
        return Job(os.posix_spawn(program, argv, env, file_actions=actions, setsid=True, setsigdef=_IGNORED))
    except (OSError, ValueError) as error:
        os.write(streams[2], f"{argv[0]}: {error}\n".encode(errors="replace"))
        job = Job(0)
        job.code = 127
        return job
    finally:
        for stream in streams:
            os.close(stream)


def main() -> None:
    for number in _IGNORED:
        signal.signal(number, signal.SIG_IGN)
    if _LINUX:
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    child_ended, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    with contextlib.suppress(ConnectionError, EOFError):
        serve(socket.socket(fileno=0), child_ended)


if __name__ == "__main__":
    main()
