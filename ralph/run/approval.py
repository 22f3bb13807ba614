"""From an agent's COMPLETE to a candidate for the merge queue: the commit, the proof and the review."""

import contextlib
from dataclasses import replace

from ralph.git.patch import Change, Patch, changes, unresolved
from ralph.proof.doubts import Doubt
from ralph.run.attempt import Attempt, AttemptFailed, Candidate, Claim
from ralph.run.checker import Checker
from ralph.run.committer import Committer
from ralph.run.plan import Plan
from ralph.run.prover import Proof, Prover
from ralph.run.reviewer import Reviewer
from ralph.store.event_store import EventStore
from ralph.store.events import Outcome, WorkAccepted
from ralph.text import some

A_PERSON = "a person"


class Approver:
    def __init__(
        self,
        plan: Plan,
        store: EventStore,
        committer: Committer,
        checker: Checker,
        prover: Prover,
        reviewer: Reviewer,
    ) -> None:
        self._settings = plan.settings
        self._git = plan.repository.git
        self._store = store
        self._committer = committer
        self._checker = checker
        self._prover = prover
        self._reviewer = reviewer

    async def approve(self, attempt: Attempt, work: Patch, claim: Claim) -> Candidate:
        is_accepted = attempt.history.accepted
        self._require_resolved(attempt, work)
        changed = changes(self._git, work.base, work.tree)
        if not (changed or is_accepted):
            await self._require_proof_without_change(attempt, work)
        patch, change = await self._committer.commit(attempt, work, claim)
        if patch.tree != work.tree:  # a hook has reformatted it
            changed = changes(self._git, patch.base, patch.tree)
        paths = [change.path for change in changed]
        if is_accepted:
            return await self._on_a_persons_word(attempt, Candidate(patch, claim, paths, change), changed)
        proof = await self._prover.prove(attempt, patch, changed)
        is_proven = bool(proof.evidence.proving)
        if changed and not is_proven and attempt.original.is_test_first(self._settings.tdd):
            await self._checker.require_passing(attempt, patch)
            raise _not_test_driven(proof.why_unproven)
        allowed_by = await self.settle(attempt, patch, proof.doubts, proof.judges)
        evidence = proof.evidence.model_copy(update={"allowed_by": allowed_by})
        approval = ""
        if self._settings.review is True or (self._settings.review == "unproven" and not is_proven):
            await self._checker.require_passing(attempt, patch)
            approval = await self._reviewer.review(attempt, patch)
        return Candidate(patch, claim, paths, change, approval, evidence, proof.flaky, proof.gained)

    async def prove_addition(self, attempt: Attempt, added: Patch, beyond: Patch, changed: list[Change]) -> Proof:
        """`added` is all that an agent did to git's merge or revert, and `beyond` is that less the conflicts."""
        self._committer.refuse_secrets(added)
        return await self._prover.prove(attempt, beyond, changed) if changed else Proof()

    async def _on_a_persons_word(self, attempt: Attempt, candidate: Candidate, changed: list[Change]) -> Candidate:
        proof = Proof()
        with contextlib.suppress(AttemptFailed):  # it may pass with what the person has put on the branch since
            proof = await self._prover.prove(attempt, candidate.patch, changed)
        self._store.record(WorkAccepted(story=attempt.story.id, findings=list(map(str, proof.doubts))))
        evidence = proof.evidence.model_copy(update={"allowed_by": A_PERSON if proof.doubts else ""})
        return replace(candidate, evidence=evidence, flaky=proof.flaky, gained=proof.gained)

    async def settle(self, attempt: Attempt, patch: Patch, doubts: list[Doubt], judges: list[str]) -> str:
        """Returns who or what allows the doubts, and otherwise ends the attempt."""
        if not doubts:
            return ""
        if attempt.history.accepted:
            return A_PERSON
        if attempt.original.allow_test_changes:
            return "the story's allowTestChanges"
        if self._settings.allow_test_changes:
            return "allow_test_changes"
        accepted = set(attempt.history.acceptance.findings if attempt.history.acceptance else ())
        if unseen := [doubt for doubt in doubts if str(doubt) not in accepted]:
            return await self._reviewer.settle(attempt, patch, unseen, judges)
        return A_PERSON

    def _require_resolved(self, attempt: Attempt, patch: Patch) -> None:
        if attempt.history.had_conflict and (marked := unresolved(self._git, patch)):
            raise markers_left(marked)

    async def _require_proof_without_change(self, attempt: Attempt, patch: Patch) -> None:
        feedback = (
            "The last call said COMPLETE but changed nothing. If the story is already implemented, add a test "
            "that proves it. If it is not, implement it."
        )
        if attempt.history.revisions:
            feedback = (
                "The last call said COMPLETE but changed nothing. Make the change, or answer BLOCKED and say why."
            )
        if attempt.history.revisions or not attempt.own_checks:
            raise AttemptFailed(Outcome.UNCHANGED, "the agent says COMPLETE but changed nothing", feedback)
        if fault := (await self._checker.verify_alone(attempt, patch)).fault:
            reason = f"the agent changed nothing, and {fault.summary}"
            raise AttemptFailed(Outcome.UNCHANGED, reason, f"{feedback}\n\n{fault.explanation}")


def markers_left(paths: list[str]) -> AttemptFailed:
    reason = f"conflict markers are left in {some(paths)}"
    return AttemptFailed(Outcome.REJECTED, reason, f"The work cannot land: {reason}. Resolve them, keeping both sides.")


def _not_test_driven(why: str) -> AttemptFailed:
    return AttemptFailed(
        Outcome.REJECTED,
        f'not test-driven: {why} (a story opts out with "tdd": false)',
        f"Ralph rejected the work, because {why}. Add a test that fails without this story's code and passes "
        "with it. If the story cannot have one, answer BLOCKED and say why.",
    )
