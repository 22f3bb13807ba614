"""`build(spec) -> Work`: has an agent turn a commit and a prompt into a commit and an answer.

The agent starts in a clean room of its own, so that nothing of another story can reach it.
"""

from collections.abc import Callable
from pathlib import Path

from ralph.agents.blocks import status_block
from ralph.build.agent_worktree import AgentWorktree, Lease, Work
from ralph.build.call import Answer, CallSpec, call_agent
from ralph.build.commit_rules import CommitRules
from ralph.build.extras import SetupFiles
from ralph.build.surroundings import about_failures, about_services
from ralph.checks.clean_room import CleanRoom, RoomSpec
from ralph.checks.results import Results
from ralph.git.command import GitError
from ralph.model import Model
from ralph.process.worker import Worker

SEEN_IN_A_BROWSER = "SEEN_IN_A_BROWSER"
"""A key that Ralph adds to a status block. An agent cannot write it."""


class BuildSpec(Model):
    story: str
    base: str
    room: RoomSpec
    """Its commit is `base`, or the story's work so far on top of that."""
    call: CallSpec
    rules: CommitRules
    aside: Path
    """Where copies go of what is left out."""
    committer: str
    """Tells this call's commits from anyone else's."""


def build(spec: BuildSpec, worker: Worker, on_answer: Callable[[Answer], None] = lambda _: None) -> Work:
    """The worktree keeps the agent's files until `release`, so that a crash before they are saved loses nothing."""
    room = CleanRoom(spec.room, worker, worker.agent_folder)
    worktree = AgentWorktree(room.worktree)
    try:
        try:
            call = _telling_of(room.prepare(), room, spec.call)
            lease = Lease(story=spec.story, base=spec.base, committer=spec.committer, setup=_ready(room, spec))
        except GitError as error:
            return Work(refused=[room.as_failure(error).output])
        if not worker.may_call():
            return Work()
        lease = worktree.begin(lease)
        env = room.env() | {"GIT_COMMITTER_NAME": spec.committer}
        answer = call_agent(call, worker.shell, room.worktree.wall, env, worker.log, worker.stop)
        on_answer(answer)
        block = status_block(*answer.reply.messages)
        if spec.room.browser and room.has_pictures():
            block[SEEN_IN_A_BROWSER] = "yes"
        if block["STATUS"] == "COMPLETE":
            lease = worktree.amend(lease, claim=block)
    finally:
        room.quieten()
    return worktree.collect(lease, spec.rules, spec.aside).model_copy(update={"answer": answer, "block": block})


def release(spec: BuildSpec, worker: Worker) -> None:
    """Empties the agent's worktree, once its work is safe. A path into it then cannot make a check pass."""
    AgentWorktree(CleanRoom(spec.room, worker, worker.agent_folder).worktree).end()


def _ready(room: CleanRoom, spec: BuildSpec) -> SetupFiles:
    """Has the work so far stand as uncommitted changes, and returns what lies beside it."""
    worktree = room.worktree
    setup = SetupFiles()
    if spec.room.setup or spec.room.included or room.services.ports or worktree.links():
        room.undo_setups_edits()
        setup = SetupFiles.of(worktree, room.unlinked)
    worktree.start_private_at(spec.base)
    if spec.room.commit != spec.base:
        worktree.private.unstage()
    return setup


def _telling_of(prepared: Results, room: CleanRoom, call: CallSpec) -> CallSpec:
    """Adds what is known only once the room stands."""
    parts = [call.prompt, *filter(None, [about_services(room.services), about_failures(prepared)])]
    return call.model_copy(update={"prompt": "\n".join(parts)}).placed(room.worktree.path, room.worktree.cache)
