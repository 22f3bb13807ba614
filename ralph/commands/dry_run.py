"""`start --dry-run`: what a run would do, worked out without changing anything."""

from dataclasses import dataclass

from ralph.build.prompt import story_prompt
from ralph.prd.browser import asking_for_a_browser
from ralph.prd.story import Story
from ralph.run.briefing import brief
from ralph.run.browsers import what_is_lacking, without_a_browser
from ralph.run.outline import Outline, outline
from ralph.run.plan import Plan
from ralph.run.scheduler import Scheduler
from ralph.run.specs import Specs
from ralph.store.status import story_state
from ralph.store.status_models import StoryState
from ralph.text import some


@dataclass
class Preview:
    order: list[Story]
    outline: Outline
    browser: str = ""
    prompt: str = ""


def preview(plan: Plan) -> Preview:
    document, state = plan.view.document, plan.view.state
    scheduler = Scheduler(document.stories, state, plan.settings.jobs)
    order = scheduler.forecast(lambda story: story_state(story, state, live=False) == StoryState.PENDING)
    tip = plan.starting_point() or plan.repository.git("hash-object", "-t", "tree", "--stdin")
    specs = Specs(plan.repository, plan.settings, plan.project.name, wall=None)
    planned = outline(specs, plan.settings, tip, plan.required_checks())
    preview = Preview(order, planned)
    if asking := asking_for_a_browser(order):
        preview.browser = _about_the_browser(plan, asking, specs.app(tip, document.by_id[asking[0]]))
    if order:
        first = order[0]
        companions = plan.project.companions(document.documents())
        briefing = brief(plan, document, state, first, first, planned.setup, planned.checks, companions)
        briefing.has_browser = not what_is_lacking(plan.settings)
        preview.prompt = story_prompt(briefing)
    return preview


def _about_the_browser(plan: Plan, stories: list[str], app: str) -> str:
    if lacking := what_is_lacking(plan.settings):
        return without_a_browser(stories, lacking)
    if app:
        return f"Browser: for {some(stories)}, on `{app}`"
    return f"Browser: for {some(stories)}" + ("" if plan.settings.services else ", with no dev server found")
