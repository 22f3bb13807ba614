"""`status` on plans of other tools."""

import contextlib
import json
import tempfile
from pathlib import Path

from tests.benchmarks.interfaces import median_time, row
from tests.prd.plans import TASK
from tests.support.world import World

SIZES = (30, 1000)
_CODE = "```python\n" + "value = compute(1, 2)\n" * 20 + "```\n"


def files_of(size):
    numbers = range(1, size + 1)
    tasks = [{"id": n, "title": f"Task {n}", "status": "pending", "testStrategy": _CODE} for n in numbers]
    texts = {
        "plan.md": "".join(f"### Task {n}: Build {n}\n\n- [ ] Test\n\n{_CODE}\n- [ ] Commit\n\n" for n in numbers),
        "specs/a/tasks.md": "".join(f"- [ ] T{n:03} [P] Build {n}\n" for n in numbers),
        ".kiro/specs/a/tasks.md": "".join(f"- [ ] {n}. Part\n  - [ ] {n}.1 Build\n    - How\n" for n in numbers),
        ".taskmaster/tasks/tasks.json": json.dumps({"master": {"tasks": tasks}}),
        "tasks.yaml": "".join(f"- title: Build {n}\n  completed: false\n" for n in numbers),
    }
    board = {f"backlog/tasks/task-{n}.md": TASK.format(n, "Build", "To Do", "", "How.") for n in numbers}
    return {path: {path: text} for path, text in texts.items()} | {"backlog/tasks": board}


def plans():
    for path in files_of(1):
        row(f"`{path}`", [status_time(path, size) for size in SIZES])


def status_time(path, size):
    with tempfile.TemporaryDirectory() as folder, contextlib.closing(World(Path(folder))) as world:
        world.project(files=files_of(size)[path])
        assert world.status(path)["stories_total"] == size
        return median_time(world, f"status {path}", size)
