"""`start --dry-run`: what a run would do, worked out without changing anything."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from ralph.build.prompt import Briefing, story_prompt
from ralph.checks.required import Policy
from ralph.ecosystems.detect import MANIFESTS, Declared
from ralph.prd.story import Story
from ralph.run.plan import Plan
from ralph.run.scheduler import Scheduler
from ralph.store.status import story_state


@dataclass
class Preview:
    order: list[Story]
    setup: list[str]
    checks: list[str]
    prompt: str


def preview(plan: Plan) -> Preview:
    settings, project = plan.settings, plan.project
    scheduler = Scheduler(plan.view.document.stories, settings.jobs)
    order = scheduler.forecast(lambda story: story_state(story, plan.view.state, live=False) == "pending")
    with tempfile.TemporaryDirectory() as scratch:
        declared = _as_committed(plan, Path(scratch))
        policy = Policy(settings.checks, settings.setup, plan.view.document.proposed_checks)
        checks = [check.command for check in policy.for_tree(declared)]
        setup = policy.setup_for(declared)
    if not order:
        return Preview(order, setup, checks, "")
    story = order[0]
    briefing = Briefing(checks, project.companions(), story.is_test_first(settings.tdd))
    return Preview(
        order,
        setup,
        checks,
        story_prompt(project, plan.instructions, plan.view.document, plan.view.state, story, briefing),
    )


def _as_committed(plan: Plan, scratch: Path) -> Declared:
    """A run sees commits and not the checkout, so the top of the commit is laid out for detection."""
    git = plan.repository.git
    tip = git.resolve(f"refs/heads/{plan.branch}") or git.resolve("HEAD")
    tracked = git.paths("ls-tree", "-r", "-z", "--name-only", tip) if tip else []
    for name in {path.partition("/")[0] for path in tracked}:
        is_read = name in (*MANIFESTS, "Makefile", "mypy.ini")
        (scratch / name).write_bytes(git.run("cat-file", "blob", f"{tip}:{name}").stdout if is_read else b"")
    return Declared(scratch, lambda: tracked)
