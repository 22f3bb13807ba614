"""Real runs with a scripted agent, each held in a state worth looking at."""

import json
import time

from tests.support.world import BLOCKED, CRASH, WORK, act, block, limit, story, until

TITLES = [
    "Store signals in SQLite",
    "Fetch prices from the feed",
    "Compute moving averages",
    "Send alerts by email",
    "Detect crossovers",
    "List signals in the web page",
    "Filter the list by symbol",
    "Export signals as CSV",
    "Document the alert rules",
]
NEEDS = {3: [2], 5: [3], 6: [1], 7: [6], 8: [7], 9: [4, 5]}
WAIT = 'touch "$NOTES/busy-$RALPH_STORY_ID"; until [ -e "$NOTES/go" ]; do sleep 0.2; done'


def working(words, *tools):
    said = [{"type": "text", "text": words}]
    used = [{"type": "tool_use", "name": name, "input": {"path": subject}} for name, subject in tools]
    events = [{"type": "assistant", "message": {"content": [content]}} for content in said + used]
    return act(f"{WAIT}; {WORK}", events=events, quiet=True)


def stage(world, scene, name="signals"):
    """Returns when the project is in that scene: running, waiting, blocked, halted or complete."""
    stories = [
        story(f"US-00{n}", *(f"US-00{need}" for need in NEEDS.get(n, [])), title=title, priority=n)
        for n, title in enumerate(TITLES, 1)
    ]
    acts = {f"US-00{n}": [act(f"sleep 0.{n}; {WORK}", cost=0.3 + n * 0.13)] for n in range(1, 10)}
    acts["US-003"].insert(0, act("mkdir -p work; echo BROKEN > work/US-003.txt", cost=0.41))
    asks = {**BLOCKED, "say": block("BLOCKED", recommendation="Which SMTP server should alerts go through?")}
    if scene in ("running", "blocked"):
        acts["US-004"] = [asks]
    if scene == "running":
        acts["US-005"] = [
            working(
                "The averages exist, so a crossover is a change of sign.",
                ("Read", "signals/averages.py"),
                ("Write", "signals/crossovers.py"),
                ("Write", "tests/test_crossovers.py"),
                ("Bash", "pytest tests/test_crossovers.py"),
            )
        ]
        acts["US-007"] = [
            working("I will add a query parameter.", ("Grep", "def list_signals"), ("Edit", "signals/web/views.py"))
        ]
    elif scene == "waiting":
        acts["US-005"] = [limit(time.time() + 5000)]
    elif scene == "halted":
        acts |= {f"US-00{n}": [CRASH] for n in range(4, 10)}
    world.project(acts=acts, jobs=2, files={f"projects/{name}/prd.json": json.dumps({"userStories": stories})})
    world.git("rm", "-qr", "projects/p")
    world.git("commit", "-qm", "Keep only the project of the scene")
    world.prd = world.repo / "projects" / name / "prd.json"
    run = world.spawn("start", name)
    if scene == "running":
        until(lambda: len(list(world.notes.glob("busy-*"))) == 2)
    elif scene == "waiting":
        until(lambda: world.saved_status()["status"] == "waiting")
    else:
        run.wait()
