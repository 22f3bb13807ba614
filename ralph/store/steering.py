"""Steering: a request is checked, then appended to the journal, whether or not a run is live."""

from ralph.errors import RalphError, did_you_mean
from ralph.prd.story import Story
from ralph.store import events as e
from ralph.store import quota, status
from ralph.store.backlog import Backlog
from ralph.store.event_store import EventStore
from ralph.store.journal import Journal
from ralph.store.status_models import StoryState
from ralph.store.view import View, learn_secrets_of

MAX_HINT_BYTES = 1000
_PARKED = (StoryState.PARKED, StoryState.BLOCKED)


def story_named(view: View, name: str) -> Story:
    stories = view.document.by_id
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
        return f"{project.name} is not running."
    if isinstance(request, e.Hint):
        learn_secrets_of(project)
        request = e.Hint(text=request.text, story=request.story)  # which masks them
    answer = _answer(view, request)
    project.make_runtime()
    Journal(project.journal).append(request, durable=True)
    if isinstance(request, e.Reset):
        quota.forget()  # the person may have changed plan or account
    view.refresh()
    if view.live:
        return answer
    if isinstance(request, e.Retry) and view.document.by_id[request.story].done:
        _reopen(view, request.story)
    status.save(project, view.status())
    if isinstance(request, e.Pause | e.Skip | e.Accept):
        return answer
    return f"{answer} Go on with `ralph start {project.argument}`."


def _answer(view: View, request: e.Request) -> str:
    name = view.project.argument
    state = None
    if story := getattr(request, "story", None):
        state = view.state_of(story_named(view, story))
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
        case e.Hint(text=text) if not story and len(text.encode(errors="replace")) > MAX_HINT_BYTES:
            raise RalphError(f"A hint for every story may have {MAX_HINT_BYTES} bytes. Use --story, or PROMPT.md.")
        case e.Hint() | e.Skip() | e.Accept() if state == StoryState.DONE:
            raise RalphError(f"{story} is done. `ralph retry {name} {story}` runs it again.")
        case e.Hint():
            return f"The hint goes into {f'the next prompt for {story}' if story else 'every prompt from now on'}."
        case e.Retry():
            return f"{story} is queued with fresh attempts."
        case e.Skip():
            return f"{story} is skipped; its work is kept. `ralph retry {name} {story}` brings it back."
        case e.Accept(story=story) if state not in _PARKED and not view.state.histories[story].accepted:
            raise RalphError(f"{story} is {state}. Only a parked story can be accepted.")
    return f"{story} lands if it passes the checks."


def _reopen(view: View, story: str) -> None:
    store = EventStore(view.project)
    backlog = Backlog(view.project, view.document, store.state, store.record)
    backlog.reopen(story)
    backlog.close()
    view.refresh()
