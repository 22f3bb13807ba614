"""Before any call: can a commit be signed, and get past the hooks?"""

import posixpath
import re
from dataclasses import dataclass

from ralph.checks.results import Result
from ralph.ecosystems.base import Kind
from ralph.ecosystems.coverage import is_product
from ralph.git.command import GitError
from ralph.git.patch import as_if_added, make_patch
from ralph.landing.commit import commit
from ralph.landing.marks import change_id
from ralph.landing.message import commit_message
from ralph.prd.story import Story
from ralph.process.worker import Worker
from ralph.run.plan import Plan
from ralph.run.specs import Specs
from ralph.store.discovery import story_key
from ralph.text import one_line

_LACKS_SOMETHING = re.compile(
    r"(?m): (command )?not found$|[Cc]an(no|')t open|\w'?: No such file|No module named|Cannot find module|` not found"
)


@dataclass
class Obstacle:
    text: str
    is_final: bool
    """No story could get past it."""


def try_committing(
    plan: Plan, specs: Specs, tip: str, story: Story, has_hooks: bool, worker: Worker
) -> Obstacle | None:
    """With a commit that bears this story's message, and that no ref ever names."""
    git = plan.repository.git
    habits = plan.repository.commit_habits
    if habits.signs:
        try:
            make_patch(git, git.tree_of(tip), tip, signed=True)
        except GitError as error:
            fix = "Unlock or correct your signing key, or run `git config commit.gpgsign false`."
            return Obstacle(f"git cannot sign a commit, so no story could land: {one_line(error.output)}\n{fix}", True)
    if not (has_hooks or habits.hooks):
        return None
    # Many hooks run only for files of their own kind.
    of_each_kind = {
        posixpath.splitext(path)[1]: path for path in specs.detection(tip).files.entries if is_product(path)
    }
    patch = as_if_added(git, tip, list(of_each_kind.values()))
    change = change_id(story_key(plan.project, story), patch.commit[:8], is_revision=False)
    message = commit_message(story, plan.settings.commit_subject, "A trial of the hooks, which is thrown away.", change)
    made = commit(specs.commit(patch, story.id, message, plan.branch), worker)
    return _obstacle(made, message, plan.settings.allow_red) if isinstance(made, Result) else None


def _obstacle(failure: Result, message: str, allow_red: bool) -> Obstacle:
    lead = f"With the repository's hooks, {failure.summary}.\n{failure.output}\n"
    way_out = " With --allow-red, Ralph starts all the same."
    if failure.opened_by:
        return Obstacle(f"{lead}Add that line if the agent may have the same access.", True)
    if _LACKS_SOMETHING.search(failure.output):
        fix = "Install what it lacks, have `setup` do so, or name the file in .worktreeinclude."
        return Obstacle(lead + fix + way_out, not allow_red)
    if failure.kind == Kind.COMMIT_MESSAGE:
        subject = message.partition("\n")[0]
        fix = f"The subject was {subject!r}. Set a `commit_subject` in ralph.toml that the hook accepts."
        return Obstacle(lead + fix + way_out, not allow_red)
    # It may want a change, or passing tests, which a story brings.
    return Obstacle(f"The hooks refuse a trial commit, and each story must get past them: {failure.last_line}", False)
