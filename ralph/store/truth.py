"""Git is the truth about what is done. This is the one place where the journal is brought in line with it."""

from collections.abc import Callable, Iterator

from ralph.errors import RalphError
from ralph.git.command import Git
from ralph.git.log import Log, shared_log
from ralph.git.refs import Refs
from ralph.landing.ledger import Ledger, read_ledger
from ralph.landing.marks import marks_in
from ralph.landing.timeline import Place, Sought
from ralph.prd.document import Document
from ralph.store import events as e
from ralph.store import flags, identity
from ralph.store.cleared import Cleared
from ralph.store.discovery import Discovery
from ralph.store.project import Project
from ralph.store.state import State
from ralph.store.story_commits import change_of

type Record = Callable[[e.Event], None]
"""Applies an event to the state. A run also stores it, and a reader does not."""
_NOWHERE = Place("")


def forget_replaced(document: Document, state: State, record: Record) -> None:
    """Between runs only: during one, new words are a rewording."""
    for old, new in list(identity.renamed(document, state)):
        record(e.Renamed(story=old, to=new))
    for story in identity.replaced(document, state):
        record(e.Replaced(story=story))


def follow_git(project: Project, branch: str, refs: Refs, document: Document, state: State, record: Record) -> Ledger:
    """Changes neither the PRD nor the repository."""
    were_done = {story for story, history in state.histories.items() if history.landed}
    were_known = {story for story, history in state.histories.items() if history.commits.all}
    git = Git(project.root)
    began = state.first_ready if state.run and state.run.branch == branch else None
    tips = refs.tips(branch, began.target if began else "")
    log = shared_log(project.root, tuple(tips.commits), (state.floor,) if state.floor else ())
    discovery = Discovery(project, git, log, tips)
    unknown = discovery.unknown(document, state)
    sought = [
        *_known(document, state, discovery),
        *(Sought(each.change, each.title, [each.commit]) for each in unknown),
    ]
    ledger = read_ledger(git, log, tips, sought, state.verified_tip)

    _require_the_whole_branch(git, log, tips.own if unknown and not state.floor else None)
    for found in unknown:
        is_claimed = flags.noted_commit(document.by_id[found.story])
        if is_claimed or found.change in ledger.places or found.change in ledger.only_on_remote:
            record(found)
    for event in _differences(document, state, ledger):
        record(event)
    for story in Cleared(project, document, state).on_purpose(were_done, were_known):
        record(e.Reopened(story=story))
    return ledger


def _known(document: Document, state: State, discovery: Discovery) -> Iterator[Sought]:
    for story, history in state.histories.items():
        if story not in document.by_id:
            continue
        for commit in history.commits.all:
            if not commit.is_vouched_for:
                is_only_one = len(history.commits.all) == 1 and not history.commits.given_up
                namesakes = discovery.by_title(story, history.title) if is_only_one and "/" in commit.change else []
                yield Sought(commit.change, history.title, [*commit.hashes, *namesakes], commit.reverts)
        if history.landing:  # a crash came just before or just after the branch moved
            yield Sought(change_of(story, history.landing), history.title, [history.landing.commit])


def _differences(document: Document, state: State, ledger: Ledger) -> Iterator[e.Event]:
    for story, history in state.histories.items():
        if story not in document.by_id:
            continue
        if history.landing and change_of(story, history.landing) in ledger.places:
            yield e.Landed(story=story)
        for commit in history.commits.all:
            place = ledger.places.get(commit.change, _NOWHERE)
            if not commit.is_vouched_for and place != (commit.commit, commit.reverted_by):
                yield e.Located(story=story, change=commit.change, **place._asdict())


def _require_the_whole_branch(git: Git, log: Log, tip: str | None) -> None:
    """A shallow clone that ends at one of Ralph's commits hides those before it, which would be built again."""
    roots = (commit for commit in log.ancestry(tip).values() if not commit.parents)
    if any(marks_in(root.message).stories for root in roots) and git("rev-parse", "--is-shallow-repository") == "true":
        raise RalphError(
            "This clone is shallow, so Ralph cannot see which stories are done. Run `git fetch --unshallow`."
        )
