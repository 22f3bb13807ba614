"""`start --dry-run`: what a run would do, worked out without changing anything."""

from dataclasses import dataclass

from ralph.build.prompt import story_prompt
from ralph.prd.story import Story
from ralph.run.briefing import brief
from ralph.run.outline import Outline, outline
from ralph.run.plan import Plan
from ralph.run.scheduler import Scheduler
from ralph.run.specs import Specs
from ralph.store.status import story_state
from ralph.store.status_models import StoryState


@dataclass
class Preview:
    order: list[Story]
    outline: Outline
    prompt: str


def preview(plan: Plan) -> Preview:
    document, state = plan.view.document, plan.view.state
    scheduler = Scheduler(document.stories, plan.settings.jobs)
    order = scheduler.forecast(lambda story: story_state(story, state, live=False) == StoryState.PENDING)
    tip = plan.starting_point() or plan.repository.git("hash-object", "-t", "tree", "--stdin")
    specs = Specs(plan.repository, plan.settings, plan.project.name, wall=None)
    planned = outline(specs, plan.settings, tip, plan.required_checks())
    prompt = ""
    if order:
        test_first = order[0].is_test_first(plan.settings.tdd)
        companions = plan.project.companions()
        prompt = story_prompt(brief(plan, document, state, order[0], planned.checks, companions, test_first))
    return Preview(order, planned, prompt)
