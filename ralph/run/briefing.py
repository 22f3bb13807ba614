"""Gathering what a story's prompt says, from the PRD, progress.txt and the journal."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from ralph.build.prompt import Briefing
from ralph.prd.document import Document
from ralph.prd.story import Story
from ralph.run.plan import Plan
from ralph.store.events import Conflicted, Outcome, Undo
from ralph.store.history import StoryHistory
from ralph.store.state import State
from ralph.store.story_commits import StoryCommit
from ralph.text import one_line, some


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
        is_chore=bool(history.chore),
        parked=list(_parked(document, state)),
        project_hints=state.hints,
        story_hints=history.wishes,
        was_interrupted=bool(ended) and not ended[-1].counts,
        left_out=history.left_out,
        remarks=[*_what_was_built(history), *_about_the_chore(history, state), *_remarks(history)],
    )


def _parked(document: Document, state: State) -> Iterator[Story]:
    for name, history in state.histories.items():
        story = document.by_id.get(name)
        if story and not story.done and (history.parked or history.skipped):
            yield story


def _what_was_built(history: StoryHistory) -> Iterator[str]:
    if not (commits := history.commits.present):
        return
    task = "A person has reopened it: go over the criteria again, and finish or mend what falls short."
    if history.revisions:
        which = "the last point" if len(history.revisions) == 1 else f"the last {len(history.revisions)} points"
        task = f'It is reopened for a change: do what {which} under "From the person who runs this" asks, and no more.'
    yield f"This story has been built already, and that code is in this folder. {task}\n{_listed(commits)}"


def _about_the_chore(history: StoryHistory, state: State) -> Iterator[str]:
    if isinstance(history.chore, Undo):
        yield f"The story to take out:\n{_listed(state.histories[history.chore.story].commits.present)}"
    begun = history.chore_begun
    if begun and begun.conflicts:
        theirs = f"what is merged in, whose files `git show {begun.merges[:12]}:PATH` prints"
        yield (
            f"Git found conflicts in {some(begun.conflicts, 20)}. Between the markers, the HEAD side is the branch's, "
            f"and the other side is {theirs if begun.merges else 'the code without that story'}. Remove the markers. "
            "A binary, deleted or moved file has none, and needs your decision all the same."
        )


def _listed(commits: list[StoryCommit]) -> str:
    lines = []
    for commit in commits[-5:]:
        files = some(commit.landing.files, 10) if commit.landing else ""
        facts = [f"`git show {commit.last_seen[:12]}`", files, one_line(commit.claim.get("SUMMARY", ""))]
        lines.append(f"- {'; '.join(filter(None, facts))}")
    return "\n".join(lines)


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
