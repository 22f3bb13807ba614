"""A project as long runs would have left it, with its journal and its commits."""

import contextlib
import json
import subprocess
import tempfile
import time
from pathlib import Path

from ralph.landing.marks import change_id
from ralph.landing.message import commit_message
from ralph.prd.document import Document
from ralph.store import events as e
from ralph.store.discovery import story_key
from ralph.store.journal import Journal
from ralph.store.project import Project
from tests.support.world import BRANCH, World, story

PROJECTS = 50


@contextlib.contextmanager
def project_of(size, commits=1):
    """Four fifths of the stories are done, each with two attempts in the journal, beside 49 small projects."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        world = World(Path(folder))
        world.env["TMUX_TMPDIR"] = folder
        earlier = [(f"Change number {n}\n\nWhy it was made.\n", f"src/{n % 50}/{n % 2000}.txt") for n in range(commits)]
        add_commits(world, "main", earlier)
        world.git("reset", "-q", "--hard")
        stories = [story("S-0"), *(story(f"S-{n}", f"S-{n // 2}") for n in range(1, size))]
        small = json.dumps([story(f"S-{n}") for n in range(20)])
        files = {f"projects/other{n}/prd.json": small for n in range(PROJECTS - 1)}
        files["plan.md"] = "".join(f"### US-{n}: Story {n}\n- [ ] It works\n\n" for n in range(size))
        world.project(*stories, files=files, calls=10**6)
        land(world, size * 4 // 5)
        with contextlib.closing(world):
            yield world


def land(world, number):
    document = Document.read(world.prd)
    project = Project(world.repo, world.prd)
    stories = document.stories[:number]
    changes = [change_id(story_key(project, each), "0" * 8, False) for each in stories]
    messages = [commit_message(each, "{title}", "Done", change) for each, change in zip(stories, changes, strict=True)]
    base = world.git("rev-parse", "main")
    add_commits(world, BRANCH, [(text, f"work/{n // 100}/{n}.txt") for n, text in enumerate(messages)], base)
    commits = world.git("rev-list", "--reverse", f"main..{BRANCH}").split()

    journal = Journal(project.journal)
    journal.append(e.RunStarted(pid=1, branch=BRANCH, jobs=1, max_calls=100, overrides={}))
    journal.append(e.RunReady(tip=base, target="main"))
    for position, (each, change, commit) in enumerate(zip(stories, changes, commits, strict=True)):
        note = f"{e.DONE_IN}{commit[:12]}, checked."
        landing = e.Landing(
            story=each.id, commit=commit, change=change, checks=["sh check.sh"], files=["a"], notes=note
        )
        for event in (*attempt(each, 2 * position, base, None), *attempt(each, 2 * position + 1, base, landing)):
            journal.append(event)
        document.mark(each.id, True, note)
    journal.append(e.RunEnded(status="stopped"))
    world.prd.write_bytes(document.to_bytes())


def attempt(story, number, base, landing):
    name = story.id
    yield e.AttemptStarted(story=name, title=story.title, words=story.words, worker=0, log=f"{number:04}-{name}")
    yield e.CallStarted(story=name, agent="claude")
    yield e.CallEnded(story=name, cost=0.25)
    yield e.WorkSaved(story=name, ref="ref", base=base)
    yield e.PhaseChanged(story=name, phase="checks")
    if landing:
        yield landing
        yield e.Landed(story=name)
    yield e.AttemptEnded(story=name, outcome="landed" if landing else "rejected", reason="why", feedback="x" * 300)


def add_commits(world, branch, commits, parent=None):
    """Each is a message, and the file that it writes 40 lines into."""
    stream = [f"reset refs/heads/{branch}\nfrom {parent}\n"] if parent else []
    began = int(time.time()) - (0 if parent else len(commits))
    for number, (message, path) in enumerate(commits):
        content = "".join(f"Line {line} of change {number}\n" for line in range(40))
        stream += [
            f"commit refs/heads/{branch}\ncommitter Test <test@example.com> {began + number * (not parent)} +0000\n",
            f"data {len(message)}\n{message}M 644 inline {path}\ndata {len(content)}\n{content}",
        ]
    command = ["git", "fast-import", "--quiet"]
    subprocess.run(command, cwd=world.repo, env=world.env, input="".join(stream), text=True, check=True)
