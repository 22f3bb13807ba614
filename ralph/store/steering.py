"""Steering: a request is checked, then appended to the journal, whether or not a run is live."""

import shlex
from collections.abc import Sequence

from ralph.errors import RalphError, did_you_mean
from ralph.git.repository import Repository
from ralph.prd import graph
from ralph.prd.story import Story
from ralph.store import events as e
from ralph.store import locks, quota, status
from ralph.store.backlog import Backlog
from ralph.store.event_store import EventStore
from ralph.store.journal import Journal
from ralph.store.status_models import StoryState
from ralph.store.view import View, learn_secrets_of
from ralph.text import some

MAX_HINT_BYTES = 1000
MAX_REVISION_BYTES = 20_000
_PARKED = (StoryState.PARKED, StoryState.BLOCKED)


def story_named(view: View, name: str) -> Story:
    stories = view.stories
    if story := stories.get(name) or next((s for s in stories.values() if s.id.lower() == name.lower()), None):
        return story
    raise RalphError(
        f"{view.project.name} has no story {name!r}.{did_you_mean(name, stories)} "
        f"`ralph status {view.project.argument}` lists them."
    )


def send(view: View, request: e.Request) -> str:
    """Returns what will happen, in words for the person who asked."""
    view.refresh()
    project = view.project
    if isinstance(request, e.Stop) and not view.live:
        if not locks.is_followed(project):
            return f"{project.name} is not running."
        deliver(view, [request])
        return "Its pull request is no longer followed."
    if isinstance(request, e.Hint | e.Revise):
        learn_secrets_of(project)
        request = type(request).model_validate(request.model_dump())  # which masks them
    if isinstance(request, e.Accept) and view.state_of(story_named(view, request.story)) == StoryState.MISSING:
        request = e.Merged(story=request.story)
    answer = _answer(view, request)
    deliver(view, [request])
    if isinstance(request, e.Reset):
        quota.forget()  # the person may have changed plan or account
    if view.live or isinstance(request, e.Pause | e.Skip | e.Accept | e.Sync | e.Undo):
        return answer
    return f"{answer} Go on with `ralph start {project.argument}`."


def deliver(view: View, requests: Sequence[e.Request]) -> None:
    """With no run to obey them, the PRD's flags are changed here."""
    project = view.project
    project.make_runtime()
    if view.live or not any(_concerns_a_flag(view, request) for request in requests):
        _append(view, requests)
    else:
        with locks.hold_project(project):
            store = EventStore(project)
            backlog = Backlog(project, Repository(view.git), store, view.branch)
            backlog.follow_git()
            _append(view, requests)
            backlog.obey(store.requests())
            backlog.close()
    view.refresh()
    if not view.live:
        status.save(project, view.status())


def _append(view: View, requests: Sequence[e.Request]) -> None:
    for request in requests:
        Journal(view.project.journal).append(request, durable=request is requests[-1])


def _concerns_a_flag(view: View, request: e.Request) -> bool:
    story = view.document.by_id.get(getattr(request, "story", None) or "")
    return bool(story and (view.is_ahead or story.done or view.state.histories[story.id].commits.all))


def _answer(view: View, request: e.Request) -> str:
    name = view.project.argument
    match request:
        case e.Pause():
            when = "after the calls in flight" if view.live else "when it next starts"
            return f"{view.project.name} pauses {when}, until `ralph resume {name}`."
        case e.Resume():
            return f"{view.project.name} is no longer paused."
        case e.Stop(now=now):
            return f"Stopping {'now; the work so far is kept' if now else 'after the calls in flight'}."
        case e.Reset():
            return "The breaker is closed and parked stories are queued again."
        case e.Hint(text=text) if not text.strip():
            raise RalphError("The hint is empty. Say what the agent should know.")
        case e.Hint(text=text, story=None) if len(text.encode(errors="replace")) > MAX_HINT_BYTES:
            raise RalphError(f"A hint for every story may have {MAX_HINT_BYTES} bytes. Use --story, or PROMPT.md.")
        case e.Hint(story=None):
            return "The hint goes into every prompt from now on."
        case e.Sync():
            return _about_a_sync(view)
    return _about_a_story(view, request, story_named(view, getattr(request, "story", "")))


def _about_a_story(view: View, request: e.Request, story: Story) -> str:
    history, state = view.state.histories[story.id], view.state_of(story)
    again = f"`ralph retry {view.project.argument} {shlex.quote(story.id)}`"
    match request:
        case e.Retry():
            return f"{story.id} is queued with fresh attempts."
        case e.Merged():
            return f"{story.id} counts as done, on your word that it was merged."
        case _ if history.commits.undone_by:
            raise RalphError(f"{story.id} was taken out by {history.commits.undone_by[:12]}. {again} builds it again.")
        case e.Hint() | e.Skip() | e.Accept() if state == StoryState.DONE:
            raise RalphError(f"{story.id} is done. {again} runs it again; `ralph revise` and `ralph undo` change it.")
        case e.Skip() if history.chore:
            return f"{story.id} is called off."
        case e.Skip() if history.revisions and history.commits.present:
            return f"The revision of {story.id} is called off, and the story is done as it was."
        case e.Skip():
            return f"{story.id} is skipped; its work is kept. {again} brings it back."
        case e.Hint():
            return f"The hint goes into the next prompt for {story.id}."
        case e.Revise():
            return _about_a_revision(view, story, request.text)
        case e.Undo():
            return _about_an_undo(view, story)
    if state not in _PARKED and not history.accepted:
        raise RalphError(f"{story.id} is {state}. Only a parked story can be accepted.")
    return f"{story.id} lands if it passes the checks."


def _about_a_revision(view: View, story: Story, text: str) -> str:
    history, state = view.state.histories[story.id], view.state_of(story)
    if not text.strip():
        raise RalphError("The revision is empty. Say what should change.")
    if len(text.encode(errors="replace")) > MAX_REVISION_BYTES:
        raise RalphError(f"A revision may have {MAX_REVISION_BYTES:,} bytes. Shorten it, or add a story.")
    if state != StoryState.DONE and not history.revisions:
        raise RalphError(f"{story.id} is {state}, so there is nothing to revise. `ralph hint` reaches its next call.")
    if not history.commits.all:
        raise RalphError(f"Ralph did not land {story.id}, so it has nothing to revise. `ralph add` asks for a change.")
    if view.state.is_being_undone(story.id):
        raise RalphError(f"{story.id} is being taken out. After that, `ralph retry` and `ralph hint` build it anew.")
    return f"The change to {story.id} is queued."


def _about_an_undo(view: View, story: Story) -> str:
    history, state = view.state.histories[story.id], view.state_of(story)
    if history.revisions:
        skip = f"ralph skip {view.project.argument} {shlex.quote(story.id)}"
        raise RalphError(f"A revision of {story.id} is queued. Call that off first, with `{skip}`.")
    if not history.landed:
        why = "Ralph did not land it" if state == StoryState.DONE else f"it is {state}"
        raise RalphError(f"{story.id} cannot be taken out, since {why}. `ralph skip` leaves out what is not built.")
    dependents = [view.document.by_id[name] for name in graph.all_dependents(view.document.stories, story.id)]
    groups = {
        "are built on it, and stay": [each.id for each in dependents if each.done],
        "depend on it, and will not start": [each.id for each in dependents if not each.done],
    }
    named = "".join(f" These {what}: {some(ids, 20)}." for what, ids in groups.items() if ids)
    return f"Taking out {story.id}{_when(view)}.{named}"


def _about_a_sync(view: View) -> str:
    if not view.ledger.base:
        raise RalphError(f"{view.branch} has no base to merge. Merge what you want into it yourself.")
    if not (view.ledger.tips.own or view.ledger.places):
        raise RalphError(f"There is no branch {view.branch} yet. Run `ralph start {view.project.argument}` first.")
    return f"Merging {view.ledger.base.name} into {view.branch}{_when(view)}."


def _when(view: View) -> str:
    return " after the calls in flight" if view.live and view.state.active else ""
