"""The second opinion: a fresh, read-only agent judges the diff against the criteria."""

from collections.abc import Sequence
from string import Template

from ralph import files
from ralph.build.call import Answer, CallSpec, call_agent
from ralph.build.prompt import describe, hints
from ralph.checks.clean_room import CleanRoom, RoomSpec
from ralph.model import Model
from ralph.prd.story import Story
from ralph.process.wall.rules import Access
from ralph.process.worker import Worker
from ralph.text import clip, fenced

MAX_DIFF_BYTES = 80_000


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


def review_prompt(story: Story, diff: str, project_hints: Sequence[str], story_hints: Sequence[str]) -> str:
    shown = clip(diff, MAX_DIFF_BYTES)
    change = fenced(shown or "(nothing changed; judge the code as it is)", "diff")
    if shown != diff:
        change += "\n\nThe diff is cut short here. Read the other files that its first lines list."
    wanted = "\n\n".join(filter(None, [describe(story, "The story"), hints(project_hints, story_hints)]))
    return Template(files.template("review.md")).substitute(story=wanted, diff=change)
