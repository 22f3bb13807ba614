"""The prompt for one story. All but the story and the user's own words has a fixed size limit."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from string import Template

from ralph import files
from ralph.prd.document import Document
from ralph.prd.story import Story
from ralph.store.events import Outcome
from ralph.store.progress import Progress
from ralph.store.project import Project
from ralph.store.state import State, StoryHistory
from ralph.text import clip, last_that_fit, one_line, some

MAX_FEEDBACK = 3600


@dataclass
class Briefing:
    """What is known about this one call."""

    checks: Sequence[str]
    context: Sequence[Path]
    test_first: bool = False
    has_work: bool = False
    remarks: list[str] = field(default_factory=list)


def story_prompt(
    project: Project, instructions: str, document: Document, state: State, story: Story, briefing: Briefing
) -> str:
    record = state.histories.get(story.id) or StoryHistory()
    progress = Progress(project.progress).digest()
    parts = [
        # First, so that nothing a user wrote can be read as a slash command.
        f"# Project {project.name}",
        clip(document.header("description"), 400),
        instructions.strip(),
        _contract(briefing),
        files.template("tdd.md").strip() if briefing.test_first else "",
        progress and f"## From progress.txt\n\n{progress}",
        _parked(document, state),
        describe(story),
        _listed("## From the person who runs this", last_that_fit(state.hints, 1100) + record.hints),
        _so_far(record, briefing),
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def describe(story: Story) -> str:
    extra = [
        f"{key}: {value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
        for key, value in story.extra.items()
    ]
    parts = [
        f"## Your story: {story.id} {story.title}",
        story.description,
        _listed("Preconditions:", story.preconditions),
        _listed("Steps:", story.steps),
        _listed("Acceptance criteria:", story.criteria),
        _listed("Its own checks, which must pass too:", story.checks),
        _listed("Also in the PRD:", extra),
        story.notes and f"Notes: {story.notes}",
    ]
    return "\n\n".join(filter(None, parts))


def _contract(briefing: Briefing) -> str:
    checks = "There are no checks yet. Ralph runs any test or lint script that you declare."
    if briefing.checks:
        listed = clip(", ".join(f"`{command}`" for command in briefing.checks), 400)
        checks = f"The story is done only if these pass when Ralph runs them: {listed}."
    context = "nothing more."
    if briefing.context:
        context = f"{', '.join(path.name for path in briefing.context)} in {briefing.context[0].parent}"
        context = str(briefing.context[0]) if len(briefing.context) == 1 else context
    return Template(files.template("contract.md")).substitute(checks=checks, context=context).strip()


def _parked(document: Document, state: State) -> str:
    stories = [
        one_line(f"{name} {document.by_id[name].title}", 70)
        for name, record in state.histories.items()
        if (record.parked or record.skipped) and name in document.by_id and not document.by_id[name].done
    ]
    shown = last_that_fit(stories, 450)
    return _listed(
        "## Parked stories\n\nThese are not on the branch. If your story needs one, do not build it: answer BLOCKED.",
        shown + [f"and {len(stories) - len(shown)} more"] * (len(shown) < len(stories)),
    )


def _so_far(record: StoryHistory, briefing: Briefing) -> str:
    parts = []
    ended = [attempt.end for attempt in record.attempts if attempt.end]
    if briefing.has_work:
        cut_short = ended and ended[-1].outcome in (Outcome.INTERRUPTED, Outcome.LIMITED, Outcome.OUTAGE)
        parts.append(
            ("An earlier call was interrupted. Its partial work" if cut_short else "The work of earlier calls")
            + " is in this folder, uncommitted: see `git diff HEAD`, and go on from there."
        )
    if record.left_out:
        parts.append(f"Ralph undid or left out these changes, and will again: {clip(some(record.left_out), 350)}.")
    last = record.last
    feedback = [last.feedback or f"The last call: {last.reason}"] if last and last.outcome != Outcome.LANDED else []
    remarks = list(dict.fromkeys([*briefing.remarks, *feedback]))
    parts += [clip(remark, MAX_FEEDBACK // len(remarks)) for remark in remarks]
    return "\n\n".join(["## Where the story stands", *parts]) if parts else ""


def _listed(heading: str, lines: Sequence[str]) -> str:
    return "\n".join([heading, *(f"- {line}" for line in lines)]) if lines else ""
