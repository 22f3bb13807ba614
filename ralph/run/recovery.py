"""Picking up after an earlier run, however it ended, and tidying up after this one."""

import asyncio
import difflib

from ralph.build.agent_worktree import AgentWorktree
from ralph.git.repository import CONFLICT, work_ref
from ralph.process.shell import sweep
from ralph.run.builder import Builder
from ralph.run.plan import Plan
from ralph.run.pool import worktrees_of
from ralph.store.backlog import Backlog
from ralph.store.event_store import EventStore
from ralph.store.events import Landed, Replaced
from ralph.store.progress import note_landing
from ralph.store.state import State
from ralph.text import some


async def recover(plan: Plan, store: EventStore, backlog: Backlog, builder: Builder, crashed_on: str | None) -> None:
    """`crashed_on` is the branch of the last run, if that did not end in order."""
    repository = plan.repository
    if crashed_on:
        await asyncio.to_thread(sweep, f"{plan.project.key}:")
        repository.remove_ref_locks(f"refs/heads/{crashed_on}")
    repository.remove_ref_locks(f"refs/ralph/{plan.project.name}/*")
    await _save_stranded_work(plan, store, builder)
    for branch in {plan.branch, crashed_on or plan.branch}:
        repository.remove_hook_branches(branch)
    _finish_landings(plan, store, backlog)
    _forget_replaced_stories(plan, store, backlog)


def drop_landed_work(plan: Plan, state: State) -> None:
    """Once a run, because deleting a ref takes as long as making a commit."""
    name = plan.project.name
    landed = {work_ref(name, story) for story, history in state.histories.items() if history.landed}
    present = plan.repository.refs_matching(f"refs/ralph/{name}")
    plan.repository.delete_refs(ref for ref in present if ref.partition(CONFLICT)[0] in landed)


async def _save_stranded_work(plan: Plan, store: EventStore, builder: Builder) -> None:
    for worktree in worktrees_of(plan.project, plan.repository, plan.wall):
        agent_worktree = AgentWorktree(worktree)
        if lease := agent_worktree.lease():
            aside = builder.aside(lease.story)
            work = await asyncio.to_thread(agent_worktree.collect, lease, builder.rules, aside)
            claim = None if work.refused else lease.claim or store.state.histories[lease.story].claim
            # Release 0.1.0 recorded a conflict only after the call.
            builder.save(lease.story, work, claim, had_conflict=lease.setup is None)
            agent_worktree.end()
            copies = f" What git could not take is in {aside}." if work.refused else ""
            store.notice(f"Kept the interrupted work on {lease.story}.{copies}")
        if worktree.path.name.startswith(plan.project.key):
            await asyncio.to_thread(worktree.clear)
        else:
            worktree.remove()  # from before the repository was moved


def _finish_landings(plan: Plan, store: EventStore, backlog: Backlog) -> None:
    for story, history in list(store.state.histories.items()):
        landing = history.landing
        if landing and plan.repository.git.is_ancestor(landing.commit, f"refs/heads/{plan.branch}"):
            note_landing(plan.project.progress, landing, history)
            backlog.catch_up(story, landing.notes)
            store.record(Landed(story=story))


def _forget_replaced_stories(plan: Plan, store: EventStore, backlog: Backlog) -> None:
    """A new PRD often reuses the old one's ids. Its stories must not inherit the old work."""
    kept = []
    for story in backlog.document.stories:
        history = store.state.histories.get(story.id)
        if story.done or not (history and history.attempts):
            continue
        earlier = history.attempts[-1].start.title
        if earlier == story.title or difflib.SequenceMatcher(None, earlier, story.title).ratio() >= 0.5:
            continue
        if history.work and (commit := plan.repository.git.resolve(history.work.ref)):
            kept.append(f"{history.work.ref}-{commit[:8]}")
            plan.repository.save_ref(kept[-1], commit)
        store.record(Replaced(story=story.id))
    if kept:
        store.notice(f"Some ids now name other stories. The work on the old ones is kept on {some(kept)}.")
