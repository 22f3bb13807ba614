"""`ralph review`: a read-only agent judges the whole branch against the PRD, and its findings become stories."""

import re
from collections.abc import Iterator
from string import Template
from typing import Any

from ralph import files
from ralph.agents.blocks import review_block
from ralph.build.prompt import describe, hints
from ralph.build.review import diff_of, shown_diff
from ralph.checks.clean_room import CleanRoom
from ralph.commands.author import Author, Say
from ralph.errors import Exit, RalphError
from ralph.model import Model, Prose
from ralph.run.plan import Plan, make_plan
from ralph.run.reviewer import READINGS
from ralph.run.scratch import scratch_worker
from ralph.run.specs import Specs
from ralph.store.project import Project, digest
from ralph.store.trust import is_template
from ralph.text import clip, one_line

MAX_DOCUMENT_BYTES = 30_000
MAX_STORY_BYTES = 60_000
_BULLET = re.compile(r"(?m)^ ?(?:[-*•]|\d+[.)])\s+")


class Finding(Model):
    title: Prose
    criterion: Prose


class _Kept(Model):
    """The last review, so that adding its findings later costs no second call."""

    question: str
    findings: list[Finding]


def review_branch(project: Project, flags: dict[str, Any], say: Say) -> list[Finding]:
    plan = make_plan(project, {f"review_{key}": value for key, value in flags.items()}, calls_agents=False)
    base, tip = _span(plan)
    prd = "\n\n".join(filter(None, _prd(plan)))
    diff = shown_diff(diff_of(plan.repository.git, base, tip))
    prompt = Template(files.template("branch-review.md")).substitute(prd=prd, diff=diff)
    agent = plan.reviewers[0].name
    model = plan.settings.model_for_reviews(agent)
    question = digest(repr((tip, agent, model, prompt)))
    kept = project.state / "review.json"
    if kept.exists() and (last := _Kept.from_json(kept.read_bytes())).question == question:
        say(f"Neither {plan.branch} nor the PRD has changed since the last review.")
        return _unknown(last.findings, plan)
    say(f"Asking {agent} to judge {plan.branch} against {project.shown(project.prd)}.")
    project.make_runtime()
    settings = plan.settings.model_copy(update={"agent": agent, "model": model})
    room_spec = Specs(plan.repository, settings, project.name, plan.wall).reviewers_room(tip, "")
    with scratch_worker(plan.repository, "review") as worker, CleanRoom(room_spec, worker, worker.check_folder) as room:
        room.prepare()
        author = Author(project.root, project.name, settings, project.logs, say, folder=room.worktree.path)
        findings = _ask(author, prompt)
    files.write_atomically(kept, _Kept(question=question, findings=findings).to_json().encode())
    return _unknown(findings, plan)


def _unknown(findings: list[Finding], plan: Plan) -> list[Finding]:
    waiting = {story.title for story in plan.view.document.stories if not story.done}
    return [finding for finding in findings if finding.title not in waiting]


def _span(plan: Plan) -> tuple[str, str]:
    """Where the branch began, and its tip."""
    tip, began = plan.view.ledger.tips.own, plan.view.beginning()
    base = began and tip and plan.repository.git.ask("merge-base", began, tip)
    if not (base and tip) or base == tip:
        name = plan.project.argument
        raise RalphError(f"No story of {plan.project.name} is on {plan.branch} yet. Run `ralph start {name}` first.")
    return base, tip


def _prd(plan: Plan) -> Iterator[str]:
    document, state = plan.view.document, plan.view.state
    written = (
        files.read_leniently(path) for path in plan.project.companions(document.documents()) if path.suffix == ".md"
    )
    texts = [text for text in written if not is_template(text)]
    yield "## The PRD"
    yield clip("\n\n".join([document.header("description"), *texts]).strip(), MAX_DOCUMENT_BYTES)
    share = MAX_STORY_BYTES // len(document.stories)
    for story in document.stories:
        heading = "Built" if story.done else "Not built yet"
        told = [f"Also from the person who runs this: {hint}" for hint in state.histories[story.id].wishes]
        yield clip("\n\n".join([describe(story, heading), *told]), max(share, 100))
    yield hints(state.hints, [])


def _ask(author: Author, prompt: str) -> list[Finding]:
    for _ in range(READINGS):
        verdict, text = review_block(*author.messages(prompt))
        if verdict == "APPROVE":
            return []
        if verdict and (findings := list(_findings(text))):
            return findings
    raise RalphError("The reviewer gave no readable verdict. Nothing has changed; try again.", Exit.STORIES_LEFT)


def _findings(text: str) -> Iterator[Finding]:
    lead, *items = _BULLET.split(text)
    for line in filter(None, (one_line(item, 1000) for item in items or [lead])):
        title, _, criterion = line.replace("**", "").partition(": ")
        if " " not in title or not criterion:  # a place such as `app.py:3` is no title
            title = criterion = line
        yield Finding(title=one_line(title, 100), criterion=criterion)
