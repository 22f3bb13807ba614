"""The prompt for one story. All but the story and the user's own words has a fixed size limit."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from string import Template

from ralph import files
from ralph.prd.story import Story
from ralph.text import clip, last_that_fit, one_line, some

MAX_REMARKS = 3600


@dataclass
class Briefing:
    """All that the prompt says."""

    project: str
    description: str
    instructions: str
    story: Story
    checks: Sequence[str]
    context: Sequence[Path]
    test_first: bool = False
    progress: str = ""
    parked: Sequence[Story] = ()
    project_hints: Sequence[str] = ()
    story_hints: Sequence[str] = ()
    has_work: bool = False
    was_interrupted: bool = False
    left_out: Sequence[str] = ()
    remarks: list[str] = field(default_factory=list)
    """On where the story stands. They share one limit."""


def story_prompt(briefing: Briefing) -> str:
    hints = [*last_that_fit(briefing.project_hints, 1100), *briefing.story_hints]
    parts = [
        # First, so that nothing a user wrote can be read as a slash command.
        f"# Project {briefing.project}",
        clip(briefing.description, 400),
        briefing.instructions.strip(),
        _contract(briefing),
        files.template("tdd.md").strip() if briefing.test_first else "",
        f"## From progress.txt\n\n{briefing.progress}" if briefing.progress else "",
        _parked(briefing.parked),
        describe(briefing.story, "Your story"),
        _listed("## From the person who runs this", hints),
        _so_far(briefing),
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def describe(story: Story, heading: str) -> str:
    extra = [
        f"{key}: {value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
        for key, value in story.extra.items()
    ]
    parts = [
        f"## {heading}: {story.id} {story.title}",
        story.description,
        _listed("Preconditions:", story.preconditions),
        _listed("Steps:", story.steps),
        _listed("Acceptance criteria:", story.criteria),
        _listed("Its own checks, which must pass too:", story.checks),
        _listed("Also in the PRD:", extra),
        f"Notes: {story.notes}" if story.notes else "",
    ]
    return "\n\n".join(filter(None, parts))


def _contract(briefing: Briefing) -> str:
    checks = "There are no checks yet. Ralph runs any test or lint script that you declare."
    if briefing.checks:
        listed = clip(", ".join(f"`{command}`" for command in briefing.checks), 400)
        checks = f"The story is done only if these pass when Ralph runs them: {listed}."
    return Template(files.template("contract.md")).substitute(checks=checks, context=_files(briefing.context)).strip()


def _files(paths: Sequence[Path]) -> str:
    if not paths:
        return "nothing more."
    if len(paths) == 1:
        return str(paths[0])
    return f"{', '.join(path.name for path in paths)} in {paths[0].parent}"


def _parked(stories: Sequence[Story]) -> str:
    shown = last_that_fit([one_line(f"{story.id} {story.title}", 70) for story in stories], 450)
    if len(shown) < len(stories):
        shown.append(f"and {len(stories) - len(shown)} more")
    return _listed(
        "## Parked stories\n\nThese are not on the branch. If your story needs one, do not build it: answer BLOCKED.",
        shown,
    )


def _so_far(briefing: Briefing) -> str:
    parts = []
    if briefing.has_work:
        work = "The work of earlier calls"
        if briefing.was_interrupted:
            work = "An earlier call was interrupted. Its partial work"
        parts.append(f"{work} is in this folder, uncommitted: see `git diff HEAD`, and go on from there.")
    if briefing.left_out:
        parts.append(f"Ralph undid or left out these changes, and will again: {clip(some(briefing.left_out), 350)}.")
    room = MAX_REMARKS
    for position, remark in enumerate(briefing.remarks):
        parts.append(clip(remark, room // (len(briefing.remarks) - position)))
        room -= len(parts[-1].encode(errors="replace"))
    return "\n\n".join(["## Where the story stands", *parts]) if parts else ""


def _listed(heading: str, lines: Sequence[str]) -> str:
    return "\n".join([heading, *(f"- {line}" for line in lines)]) if lines else ""
