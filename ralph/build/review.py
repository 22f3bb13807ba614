"""The second opinion: a fresh, read-only agent judges a diff against its story."""

import glob
import tempfile
from collections.abc import Sequence
from string import Template

from ralph import files
from ralph.build.call import Answer, CallSpec, call_agent
from ralph.build.prompt import describe
from ralph.checks.clean_room import CleanRoom, RoomSpec
from ralph.git.command import Git
from ralph.model import Model
from ralph.prd.story import Story
from ralph.process.wall.rules import Access
from ralph.process.worker import Worker
from ralph.proof.doubts import Doubt, explained
from ralph.text import clip, fenced

MAX_DIFF_BYTES = 80_000
MAX_DOUBT_BYTES = 16_000


class ReviewSpec(Model):
    room: RoomSpec
    call: CallSpec


def review(spec: ReviewSpec, worker: Worker) -> Answer | None:
    """None if no call is allowed after all. Whatever the reviewer may have touched is thrown away."""
    with CleanRoom(spec.room, worker, worker.agent_folder) as room:
        room.prepare()
        if not worker.may_call():
            return None
        call = spec.call.placed(room.worktree.path)
        wall = room.worktree.wall and room.worktree.wall.granting(Access.READ, [room.worktree.path])
        return call_agent(call, worker.shell, wall, room.env(), worker.log, worker.stop, "review")


def review_prompt(story: Story, its_hints: str, diff: str) -> str:
    return Template(files.template("review.md")).substitute(story=_wanted(story, its_hints), diff=shown_diff(diff))


def doubt_prompt(story: Story, its_hints: str, diff: str, doubts: Sequence[Doubt]) -> str:
    return Template(files.template("doubt.md")).substitute(
        doubts=explained(doubts, MAX_DOUBT_BYTES), story=_wanted(story, its_hints), diff=shown_diff(diff)
    )


def diff_of(git: Git, old: str, new: str, first: Sequence[str] = ()) -> str:
    """The files named `first` come before any cut."""
    with tempfile.NamedTemporaryFile("w", errors="surrogateescape") as order:
        order.writelines(f"{glob.escape(path)}\n" for path in first)
        order.flush()
        return git("diff-tree", "-r", "--find-renames", "--stat=200", "--patch", f"-O{order.name}", old, new)


def shown_diff(diff: str) -> str:
    shown = clip(diff, MAX_DIFF_BYTES)
    change = fenced(shown or "(nothing changed; judge the code as it is)", "diff")
    if shown != diff:
        change += "\n\nThe diff is cut short here. Read the other files that its first lines list."
    return change


def _wanted(story: Story, its_hints: str) -> str:
    return "\n\n".join(filter(None, [describe(story, "The story"), its_hints]))
