"""The prompt for one story. All but the story and the user's own words has a fixed size limit."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from string import Template

from ralph import files
from ralph.prd.browser import browser_criteria
from ralph.prd.story import Story
from ralph.text import clip, last_that_fit, one_line, some

MAX_REMARKS = 3600
MAX_BACKGROUND = 1800


@dataclass
class Briefing:
    """All that the prompt says."""

    project: str
    description: str
    instructions: str
    story: Story
    checks: Sequence[str]
    context: Sequence[Path]
    background: Mapping[str, str] = field(default_factory=dict)
    outer_instructions: Sequence[str] = ()
    setup: Sequence[str] = ()
    failing: Sequence[str] = ()
    must_mend: Sequence[str] = ()
    """Those of the failing commands without which the run is not complete."""
    may_change_tests: bool = False
    is_chore: bool = False
    test_first: bool = False
    has_browser: bool = False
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
    parts = [
        # First, so that nothing a user wrote can be read as a slash command.
        f"# Project {briefing.project}",
        clip(briefing.description, 400),
        *_background(briefing.background),
        *briefing.outer_instructions,
        briefing.instructions.strip(),
        _contract(briefing),
        files.template("tdd.md").strip() if briefing.test_first else "",
        _browser(briefing),
        f"## From progress.txt\n\n{briefing.progress}" if briefing.progress else "",
        _parked(briefing.parked),
        describe(briefing.story, "Your story"),
        hints(briefing.project_hints, briefing.story_hints),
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


def hints(for_the_project: Sequence[str], for_the_story: Sequence[str]) -> str:
    heading = "## From the person who runs this\n\nThese are newer than the story, and override any criterion of it."
    return _listed(heading, [*last_that_fit(for_the_project, 1100), *for_the_story])


def _background(topics: Mapping[str, str]) -> list[str]:
    """The shortest take what they need, and leave the rest to the others."""
    names = sorted(topics, key=lambda name: len(topics[name]))
    shown = dict(zip(names, _sharing([topics[name] for name in names], MAX_BACKGROUND), strict=True))
    return [f"{name}:\n{shown[name]}" for name in topics]


def _contract(briefing: Briefing) -> str:
    setup = "Nothing is installed in this folder."
    if briefing.setup:
        setup = f"Before you start, Ralph runs {_commands(briefing.setup, 300)} here. Nothing else is installed."
    tests = (
        "Add tests that fail without your change. Edit or remove a test or a check only where the story calls for it: "
        "Ralph also runs the old ones on your code."
    )
    if briefing.may_change_tests:
        tests = "Add tests that fail without your change. You may change or delete tests and checks for this story."
    if briefing.is_chore:
        tests = "Edit or remove a test or a check only where this work calls for it: a reviewer then judges that."
    context = f"\n- To read, not to edit: {_files(briefing.context)}" if briefing.context else ""
    contract = Template(files.template("contract.md"))
    return contract.substitute(setup=setup, checks=_checks(briefing), tests=tests, context=context).strip()


def _checks(briefing: Briefing) -> str:
    if not briefing.checks:
        return "There are no checks yet. Ralph runs any test or lint script that you declare."
    failing = [command for command in briefing.checks if command in briefing.failing]
    sound = [command for command in briefing.checks if command not in failing]
    parts = [f"The story is done only if these pass when Ralph runs them: {_commands(sound, 500)}."] if sound else []
    if needed := [command for command in failing if command in briefing.must_mend]:
        parts.append(f"Failing already, and to be mended by the story that it concerns: {_commands(needed, 200)}.")
    if tolerated := [command for command in failing if command not in briefing.must_mend]:
        parts.append(f"Failing already, and not yours to mend: {_commands(tolerated, 200)}.")
    return " ".join(parts)


def _commands(commands: Sequence[str], size: int) -> str:
    return clip(", ".join(f"`{command}`" for command in commands), size)


def _browser(briefing: Briefing) -> str:
    if not browser_criteria(briefing.story):
        return ""
    return files.template("browser.md" if briefing.has_browser else "no-browser.md").strip()


def _files(paths: Sequence[Path]) -> str:
    if len(paths) == 1:
        return str(paths[0])
    folder = Path(os.path.commonpath([path.parent for path in paths]))
    return f"{some((str(path.relative_to(folder)) for path in paths), 12)} in {folder}"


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
        parts.append(f"{work} is in this folder, uncommitted: see `git status` and `git diff`, and go on from there.")
    if briefing.left_out:
        parts.append(f"Ralph undid or left out these changes, and will again: {clip(some(briefing.left_out), 350)}.")
    parts += _sharing(briefing.remarks, MAX_REMARKS)
    return "\n\n".join(["## Where the story stands", *parts]) if parts else ""


def _sharing(texts: Sequence[str], room: int) -> list[str]:
    """Each is cut to its share of the room that those before it have left."""
    shown = []
    for position, text in enumerate(texts):
        shown.append(clip(text, room // (len(texts) - position)))
        room -= len(shown[-1].encode(errors="replace"))
    return shown


def _listed(heading: str, lines: Sequence[str]) -> str:
    return "\n".join([heading, *(f"- {line}" for line in lines)]) if lines else ""
