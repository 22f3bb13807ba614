"""A sync or an undo. Git goes first, and an agent is called only for what conflicts or breaks."""

import asyncio

from ralph.checks.results import Result
from ralph.git.log import existing
from ralph.git.patch import Patch, changes, make_merge, make_patch, unresolved
from ralph.git.refs import Tip
from ralph.landing.carried import text_left
from ralph.landing.ledger import Ledger
from ralph.landing.marks import STORY, marks_in
from ralph.landing.message import merge_message, undo_message
from ralph.landing.replay import ChoreSpec, Replayed, replay
from ralph.proof.evidence import Evidence, listed
from ralph.proof.resolutions import dropped_tests, resolved
from ralph.run.approval import Approver, markers_left
from ralph.run.attempt import Attempt, AttemptFailed, Candidate
from ralph.run.builder import Builder, refusal
from ralph.run.plan import Plan
from ralph.run.specs import Specs
from ralph.store import events as e
from ralph.store.backlog import Backlog
from ralph.store.event_store import EventStore
from ralph.store.events import Outcome
from ralph.store.story_commits import StoryCommit
from ralph.text import some


class Chores:
    def __init__(
        self, plan: Plan, store: EventStore, backlog: Backlog, specs: Specs, builder: Builder, approver: Approver
    ) -> None:
        self._repository = plan.repository
        self._git = plan.repository.git
        self._branch = plan.branch
        self._store = store
        self._backlog = backlog
        self._specs = specs
        self._builder = builder
        self._approver = approver

    async def candidate(self, attempt: Attempt, tip: str) -> Candidate | None:
        """None if git shows it as done already."""
        history = attempt.history
        ledger = self._backlog.follow_git()
        base = _to_merge(history.chore, ledger)
        merges = base.commit if base else ""
        if not self._to_undo(attempt) and (not merges or self._git.is_ancestor(merges, tip)):
            return None
        begun, work = history.chore_begun, history.work
        was_asked_anew = begun and history.chore and history.chore.at > begun.at and begun.merges != merges
        if not (begun and work and work.base == tip and self._git.resolve(work.ref)) or was_asked_anew:
            begun = await self._begin(attempt, tip, merges, ledger.squashed if base and base == ledger.base else "")
        patch, claim = await self._builder.finished_work(attempt, tip)
        evidence = await self._judge(attempt, patch, begun) if history.briefed or history.accepted else Evidence()
        summary = claim.get("SUMMARY", "")
        if base:
            message = merge_message(base.name, self._branch, summary, ledger.undone_since if begun.squashed else ())
        else:
            subject = attempt.story.title.removeprefix("Take out ")
            message = undo_message(subject, summary, [commit.change for commit in self._to_undo(attempt)])
        commit = await asyncio.to_thread(self._commit, patch, message, begun.merges)
        return Candidate(patch.model_copy(update={"commit": commit}), claim, [], evidence=evidence)

    async def _begin(self, attempt: Attempt, tip: str, merges: str, squashed: str) -> e.ChoreBegun:
        done = await self._by_git(attempt, tip, merges, squashed)
        lacks_a_commit = len(self._revertible(attempt)) < len(self._to_undo(attempt))
        if done.conflicts:
            attempt.worker.log.say(f"Conflicts for the agent: {some(done.conflicts)}")
        self._builder.start_from(attempt.story.id, done.patch, is_finished=not (done.conflicts or lacks_a_commit))
        begun = e.ChoreBegun(story=attempt.story.id, merges=merges, squashed=squashed, conflicts=done.conflicts)
        self._store.record(begun)
        return begun

    async def _by_git(self, attempt: Attempt, tip: str, merges: str, squashed: str) -> Replayed:
        room = self._specs.room(tip, attempt.story.id, with_setup=False)
        spec = ChoreSpec(room=room, merges=merges, squashed=squashed, reverts=self._revertible(attempt))
        done = await asyncio.to_thread(replay, spec, attempt.worker)
        if isinstance(done, Result):
            raise refusal([done.output])
        return done

    async def _judge(self, attempt: Attempt, work: Patch, begun: e.ChoreBegun) -> Evidence:
        """Only what the agent has added to git's result, since each side was judged when it was made."""
        by_git = (await self._by_git(attempt, work.base, begun.merges, begun.squashed)).patch
        if marked := [path for path in unresolved(self._git, work) if path in begun.conflicts]:
            raise markers_left(marked)
        if not (begun.merges or attempt.history.accepted) and self._is_still_there(attempt, work):
            feedback = "Most of the lines that the story added are still there. Take them out, or answer BLOCKED."
            raise AttemptFailed(Outcome.UNCHANGED, "the story is still there", feedback)
        added = make_patch(self._git, work.tree, by_git.commit)
        beyond = make_patch(self._git, work.tree, resolved(self._git, by_git, begun.conflicts, work.tree).commit)
        doubts = list(dropped_tests(self._git, by_git, begun.conflicts, work.tree)) if begun.merges else []
        proof = await self._approver.prove_addition(attempt, added, beyond, changes(self._git, beyond.base, work.tree))
        doubts += proof.doubts
        allowed_by = await self._approver.settle(attempt, added, doubts, proof.judges)
        return Evidence(doubts=listed(map(str, doubts)), allowed_by=allowed_by)

    def _is_still_there(self, attempt: Attempt, work: Patch) -> bool:
        commits = self._revertible(attempt)
        before = sum(text_left(self._git, commit, work.base) for commit in commits)
        after = sum(text_left(self._git, commit, work.commit) for commit in commits)
        return work.tree == self._git.tree_of(work.base) or after > before / 2

    def _commit(self, work: Patch, message: str, merges: str) -> str:
        """With no hook, as git's own merge and revert run no pre-commit hook."""
        signed = self._repository.commit_habits.signs
        if merges:
            return make_merge(self._git, work.tree, (work.base, merges), message, signed=signed)
        return make_patch(self._git, work.tree, work.base, message, signed=signed).commit

    def _to_undo(self, attempt: Attempt) -> list[StoryCommit]:
        """The newest first."""
        chore = attempt.history.chore
        return self._store.state.histories[chore.story].commits.present[::-1] if isinstance(chore, e.Undo) else []

    def _revertible(self, attempt: Attempt) -> list[str]:
        """The commits as Ralph made them. One that a person has made from them may hold other work too."""
        firsts = {each.hashes[0]: each for each in self._to_undo(attempt)}
        stored = existing(self._git, firsts)
        return [commit for name, commit in stored.items() if firsts[name].landing or self._is_no_squash(commit)]

    def _is_no_squash(self, commit: str) -> bool:
        """For one that was landed elsewhere. A squash has a subject of its own, or quotes the trailers."""
        fields = f"--format=%s%x00%(trailers:key={STORY},valueonly)%x00%B"
        subject, story, message = self._git("log", "-1", "--no-show-signature", fields, commit).split("\0")
        return bool(story.strip()) and story.strip() in subject and len(marks_in(message).stories) == 1


def _to_merge(chore: e.Sync | e.Undo | None, ledger: Ledger) -> Tip | None:
    if not isinstance(chore, e.Sync):
        return None
    return ledger.tips.remote if chore.with_remote else ledger.base
