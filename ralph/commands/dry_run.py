"""`start --dry-run`: what a run would do, worked out without changing anything."""

from dataclasses import dataclass

from ralph.build.prompt import story_prompt
from ralph.prd.story import Story
from ralph.run.briefing import brief
from ralph.run.plan import Plan
from ralph.run.scheduler import Scheduler
from ralph.run.specs import Specs
from ralph.store.status import story_state
from ralph.store.status_models import StoryState


@dataclass
class Preview:
    order: list[Story]
    setup: list[str]
    checks: list[str]
    prompt: str


def preview(plan: Plan) -> Preview:
    document, state = plan.view.document, plan.view.state
    scheduler = Scheduler(document.stories, plan.settings.jobs)
    order = scheduler.forecast(lambda story: story_state(story, state, live=False) == StoryState.PENDING)
    git = plan.repository.git
    tip = git.resolve(f"refs/heads/{plan.branch}") or git.resolve("HEAD") or git("hash-object", "-t", "tree", "--stdin")
    specs = Specs(plan.repository, plan.settings, plan.project.name, wall=None)
    required = state.required.for_new_run(plan.settings.checks, document.proposed_checks)
    checks = [check.command for check in specs.checks(tip, required)]
    prompt = ""
    if order:
        test_first = order[0].is_test_first(plan.settings.tdd)
        prompt = story_prompt(brief(plan, document, state, order[0], checks, plan.project.companions(), test_first))
    return Preview(order, specs.setup(tip), checks, prompt)
