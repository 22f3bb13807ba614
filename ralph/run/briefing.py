"""Gathering what a story's prompt says, from the PRD, progress.txt and the journal."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from ralph.build.prompt import Briefing
from ralph.prd.document import Document
from ralph.prd.story import Story
from ralph.run.plan import Plan
from ralph.store.events import Conflicted, Outcome
from ralph.store.history import StoryHistory
from ralph.store.progress import Progress
from ralph.store.state import State
from ralph.text import some


def brief(
    plan: Plan,
    document: Document,
    state: State,
    story: Story,
    original: Story,
    setup: Sequence[str],
    checks: Sequence[str],
    context: Sequence[Path],
) -> Briefing:
    """`original` is the story as it stood at the run's start, which sets the rules that it is judged by."""
    history = state.histories.get(story.id) or StoryHistory()
    ended = [attempt.end for attempt in history.attempts if attempt.end]
    return Briefing(
        project=plan.project.name,
        description=document.header("description"),
        instructions=plan.instructions,
        story=story,
        background=plan.background,
        outer_instructions=plan.outer_instructions,
        setup=setup,
        checks=checks,
        failing=state.required.failing,
        must_mend=state.required.blocking,
        may_change_tests=plan.settings.allow_test_changes or original.allow_test_changes,
        context=context,
        test_first=original.is_test_first(plan.settings.tdd),
        progress=Progress(plan.project.progress).digest(),
        parked=list(_parked(document, state)),
        project_hints=state.hints,
        story_hints=history.hints,
        was_interrupted=bool(ended) and not ended[-1].counts,
        left_out=history.left_out,
        remarks=list(_remarks(history)),
    )


def _parked(document: Document, state: State) -> Iterator[Story]:
    for name, history in state.histories.items():
        story = document.by_id.get(name)
        if story and not story.done and (history.parked or history.skipped):
            yield story


def _remarks(history: StoryHistory) -> Iterator[str]:
    if acceptance := history.acceptance:
        including = f", including this: {some(acceptance.findings, 3)}" if acceptance.findings else ""
        yield (
            f"A person has accepted this story's work as it was{including}. Keep it, and change only what is "
            "needed for it to land. What you change now is judged as usual."
        )
    yield from map(_conflict_note, history.conflicts.values())
    last = history.last
    if last and last.outcome != Outcome.LANDED:
        yield last.feedback or f"The last call: {last.reason}"


def _conflict_note(conflict: Conflicted) -> str:
    return (
        f"This story's work has been put on the new tip, with conflicts in {some(conflict.paths, 10)}. "
        "Between the markers, the HEAD side is the landed code and the other side is this story's. Keep what both "
        "need, and remove the markers. A binary, deleted or moved file has no markers: get this story's version with "
        f"`git show {conflict.ref}:PATH`, and leave no file with a ~ in its name. What has landed since the story "
        f"began:\n{conflict.landed}"
    )
