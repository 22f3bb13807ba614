"""Picking up after an earlier run, however it ended, and tidying up after this one."""

import asyncio

from ralph.build.agent_worktree import AgentWorktree
from ralph.process.shell import sweep
from ralph.run.builder import Builder
from ralph.run.plan import Plan
from ralph.run.pool import worktrees_of
from ralph.store.event_store import EventStore
from ralph.store.state import State


async def recover(plan: Plan, store: EventStore, builder: Builder, crashed_on: str | None) -> None:
    """`crashed_on` is the branch of the last run, if that did not end in order."""
    repository = plan.repository
    if crashed_on:
        await asyncio.to_thread(sweep, f"{plan.project.key}:")
        repository.remove_ref_locks(f"refs/heads/{crashed_on}")
    builder.refs.remove_locks()
    await _save_stranded_work(plan, store, builder)
    for branch in {plan.branch, crashed_on or plan.branch}:
        repository.remove_hook_branches(branch)


def tidy_refs(builder: Builder, state: State) -> None:
    """Once a run, because changing a ref takes as long as making a commit."""
    ended = {chore.story for chore in state.chores_done} - state.chores.keys()
    builder.refs.drop([*ended, *(story for story, history in state.histories.items() if history.landed)])
    if state.verified_tip:
        builder.refs.keep(state.verified_tip)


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
