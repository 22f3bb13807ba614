"""Runs Ralph and strikes at one step after the agent's answer: `misfortune.py kill|full STEP ARGUMENTS`.

A step is anything with an effect outside the process: starting a program, writing, renaming or deleting
a file. `kill` is SIGKILL just before that step; `full` makes every write from then on fail.
"""

import errno
import os
import signal
import sys

from ralph.cli.main import main

KIND, STEP = sys.argv.pop(1), int(sys.argv.pop(1))
ANSWERED = os.path.expandvars("$NOTES/answered")
steps = 0


def strike(event, arguments):
    global steps
    writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR) and isinstance(arguments[0], str)
    counts = writes or event in ("subprocess.Popen", "os.rename", "os.remove")
    if not counts or not os.path.exists(ANSWERED):
        return
    if "status.json" not in str(arguments[0]):  # written by the clock, and so at no fixed step
        steps += 1
    if steps >= STEP and KIND == "kill":
        os.kill(os.getpid(), signal.SIGKILL)
    if steps >= STEP and writes:
        raise OSError(errno.ENOSPC, "No space left on device")


sys.addaudithook(strike)
main()
