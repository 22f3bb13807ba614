"""How long a person waits: every command and every dashboard screen, from small projects to huge ones."""

import contextlib
import os
import shlex
import statistics
import subprocess
import time

import psutil

from ralph.store import events as e
from ralph.store.journal import Journal
from tests.benchmarks.projects import project_of
from tests.support.world import BRANCH, HELD, RALPH

SIZES = (10, 1000, 10_000)
_MOVE = "for n in $(seq 200); do echo $n > hotfix; git add hotfix; git commit -qm Hotfix; done"
_SQUASH = f"{_MOVE}; git merge -q --squash {BRANCH}; git commit -qm Squashed; git branch -qD {BRANCH}"
AFTERWARDS = {
    "Nothing": ("", False),
    "200 new commits on the base": (_MOVE, False),
    "A rebase onto those": (f"{_MOVE}; git worktree add -q ../mine {BRANCH}; git -C ../mine rebase -q main", False),
    "A squash without the messages": (_SQUASH, False),
    "A fresh clone, with no journal": ("", True),
}
COMMANDS = (
    "--help",
    "status p",
    "status p --json",
    "status",
    "lint p",
    "logs p S-1",
    "report p",
    "report p --markdown",
    "report p --html",
    "start p --dry-run",
    "pause p",
    "resume p",
    "hint p words",
    "skip p S-{last}",
    "retry p S-{last}",
    "stop p",
    "convert plan.md",
    "new q{n}",
    "doctor p",
    "clean",
    "skills install",
    "start p --once",
)


def row(label, milliseconds):
    print(f"| {label} | {' | '.join(f'{value:.0f}' for value in milliseconds)} |", flush=True)


def commands():
    with contextlib.ExitStack() as stack:
        worlds = [stack.enter_context(project_of(size)) for size in SIZES]
        for command in COMMANDS:
            times = (median_time(world, command, size) for world, size in zip(worlds, SIZES, strict=True))
            row(f"`{command.format(n='', last='N')}`", times)


def median_time(world, command, size):
    times = []
    for number in range(5):
        began = time.monotonic()
        output = world.ralph(*command.format(n=number, last=size - 1).split(), code=None)
        times.append(1000 * (time.monotonic() - began))
        assert world.code in (0, 3), output
    return statistics.median(times)


def history():
    """`status`, with 800 of 1,000 stories done, after what a person may have done since."""
    for label, (line, is_cloned) in AFTERWARDS.items():
        with project_of(1000, commits=50_000) as world:
            world.sh(line)
            world = world.clone() if is_cloned else world
            assert len(world.states("done")) == 800
            row(label, [median_time(world, command, 1000) for command in ("status p", "status p --json")])


def dashboard():
    results = [screens(size) for size in SIZES]
    for label in results[0]:
        print(f"| {label} | {' | '.join(f'{result[label]:g}' for result in results)} |")


def screens(size):
    """In real tmux at 200x50, on a live run whose current log holds 1 GB."""
    with project_of(size) as world, contextlib.ExitStack() as stack:

        def tmux(*args):
            return subprocess.run(["tmux", "-u", *args], env=world.env, capture_output=True, text=True).stdout

        def until_shown(text, *args):
            began = time.monotonic()
            if args:
                tmux(*args)
            while text not in tmux("capture-pane", "-p"):
                assert time.monotonic() < began + 30, tmux("capture-pane", "-p")
                time.sleep(0.01)
            return round(1000 * (time.monotonic() - began))

        def idle():
            process = psutil.Process(int(tmux("display", "-p", "#{pane_pid}")))
            time.sleep(2)
            return process.cpu_percent(20), process.memory_info().rss // 10**6

        world.script({"*": [HELD]})
        run = world.spawn_until_busy()
        log = max((world.prd.parent / "logs").glob("*-S-*.log"))
        with log.open("ab") as file:
            file.writelines([b"12:00:00 " + b"words " * 15 + b"\n"] * 10**7)
        os.sync()
        tmux("new-session", "-d", "-x", "200", "-y", "50", "-c", str(world.repo), "cat")
        stack.callback(tmux, "kill-server")
        monitor = f"exec {shlex.join(RALPH)} monitor"
        result = {"Open a project, ms": until_shown("▶ running", "respawn-pane", "-k", f"{monitor} p")}
        result["Idle on a live run, % of a core"], result["Memory, MB"] = idle()
        result["Open a story, ms"] = until_shown("esc Back", "send-keys", "Enter")
        result["Open its log, ms"] = until_shown(log.name, "send-keys", "l")
        until_shown("Criteria", "send-keys", "q")
        until_shown("Stories", "send-keys", "q")
        result["Go to the last story, ms"] = until_shown(f"• S-{size - 1} works", "send-keys", "End")
        result["Move the cursor, ms"] = until_shown(f"• S-{size - 2} works", "send-keys", "Up")
        result["Filter, ms"] = until_shown(f" of {size}", "send-keys", "/7")
        result["Clear the filter, ms"] = until_shown("Stories ─", "send-keys", "BSpace")
        journal = Journal(world.prd.with_name("journal.jsonl"))
        changes = []
        for _ in range(5):
            journal.append(e.Pause())
            changes.append(until_shown("is paused"))
            journal.append(e.Resume())
            time.sleep(0.61)
        result["A change shows (worst of 5), ms"] = max(changes)
        result["Open all projects, ms"] = until_shown("other1", "respawn-pane", "-k", monitor)
        result["Idle on all projects, % of a core"] = idle()[0]
        world.ralph("stop", "p", "--now")
        run.wait()
        return result
