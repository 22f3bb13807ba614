"""From an agent's COMPLETE to a candidate for the merge queue: the guards, the hooks, the proof and the review."""

import asyncio
import functools

from ralph.agents.blocks import review_block
from ralph.build.commit_rules import CommitRules
from ralph.build.review import ReviewSpec, review, review_prompt
from ralph.checks import guards
from ralph.checks.check import CheckSpec
from ralph.checks.results import Result
from ralph.ecosystems.base import Check, Kind
from ralph.ecosystems.testfiles import is_test_path
from ralph.errors import Exit, RalphError
from ralph.git.patch import Change, Patch, changes, make_patch, part_of, unresolved
from ralph.landing.commit import Draft
from ralph.landing.message import commit_message
from ralph.run.attempt import Attempt, AttemptFailed, Candidate, Claim, rejection
from ralph.run.calls import AgentCalls
from ralph.run.checker import Checker
from ralph.run.plan import Plan
from ralph.run.specs import Specs
from ralph.secrets.leaks import leaks
from ralph.store.event_store import EventStore
from ralph.store.events import Outcome, Phase, Purpose, WorkAccepted
from ralph.text import one_line, some

REVIEW_READINGS = 2


class Approver:
    def __init__(self, plan: Plan, store: EventStore, specs: Specs, checker: Checker, calls: AgentCalls) -> None:
        self._branch = plan.branch
        self._settings = plan.settings
        self._repository = plan.repository
        self._git = plan.repository.git
        self._store = store
        self._specs = specs
        self._checker = checker
        self._calls = calls
        self._is_allowed = CommitRules(allow=plan.settings.allow_files).allows

    async def approve(self, attempt: Attempt, patch: Patch, claim: Claim) -> Candidate:
        changed = changes(self._git, patch.base, patch.tree)
        paths = [change.path for change in changed]
        self._require_resolved(attempt, patch)
        self._refuse_secrets(patch)
        if attempt.history.accepted:
            self._store.record(WorkAccepted(story=attempt.story.id, findings=self._weakenings(attempt, changed)))
            return Candidate(await self._commit(attempt, patch, claim), claim, paths, review="")
        self._refuse_weakening(attempt, changed)
        if not changed:
            await self._require_proof_without_change(attempt, patch)
        patch = await self._commit(attempt, patch, claim)
        if changed and attempt.original.is_test_first(self._settings.tdd):
            await self._require_tests_fail_first(attempt, patch, changed)
        approval = await self._review(attempt, patch) if self._settings.review else ""
        return Candidate(patch, claim, paths, approval)

    def _require_resolved(self, attempt: Attempt, patch: Patch) -> None:
        if attempt.history.had_conflict and (marked := unresolved(self._git, patch)):
            reason = f"conflict markers are left in {some(marked)}"
            feedback = f"The work cannot land: {reason}. Resolve them, keeping both sides."
            raise AttemptFailed(Outcome.REJECTED, reason, feedback)

    def _refuse_secrets(self, patch: Patch) -> None:
        if places := leaks(self._git, patch, self._is_allowed):
            feedback = "\n- ".join(["Ralph rejected the work, because it puts a secret into a file:", *places[:15]])
            feedback += "\n\nRalph has masked it there. Take the mask out, and have the code read the value from "
            feedback += "the environment or from an ignored file. A test or an example needs a made-up value."
            reason = f"it holds a secret: {some(places, 3, '; ')} (`allow_files` lets one through that is none)"
            raise AttemptFailed(Outcome.REJECTED, reason, feedback)

    def _weakenings(self, attempt: Attempt, changed: list[Change]) -> list[str]:
        if self._settings.allow_test_changes or attempt.original.allow_test_changes:
            return []
        return guards.weakenings(self._git, changed, self._store.state.required.enforced)

    def _refuse_weakening(self, attempt: Attempt, changed: list[Change]) -> None:
        acceptance = attempt.history.acceptance
        findings = guards.beyond(self._weakenings(attempt, changed), acceptance.findings if acceptance else [])
        if findings:
            feedback = "\n- ".join(["Ralph rejected the work, because it weakens the checks:", *findings[:15]])
            feedback += "\n\nUndo that. If the story really needs it, leave it and say COMPLETE again: "
            feedback += "a person then decides."
            raise AttemptFailed(Outcome.SUSPECT, f"it weakens the checks: {some(findings, 3)}", feedback)

    async def _require_proof_without_change(self, attempt: Attempt, patch: Patch) -> None:
        feedback = (
            "The last call said COMPLETE but changed nothing. If the story is already implemented, add a test "
            "that proves it. If it is not, implement it."
        )
        if not attempt.own_checks:
            raise AttemptFailed(Outcome.UNCHANGED, "the agent says COMPLETE but changed nothing", feedback)
        if fault := (await self._checker.verify_alone(attempt, patch)).fault:
            reason = f"the agent changed nothing, and {fault.summary}"
            raise AttemptFailed(Outcome.UNCHANGED, reason, f"{feedback}\n\n{fault.explanation}")

    async def _commit(self, attempt: Attempt, patch: Patch, claim: Claim) -> Patch:
        story = attempt.story
        message = commit_message(story, self._settings.commit_subject, claim.get("SUMMARY", ""))
        habits = self._repository.commit_habits
        draft = Draft(tree=patch.tree, message=message)
        if habits.hooks or self._checker.setup_installs_hooks:
            draft = await self._run_hooks(attempt, patch, message)
        if draft.tree != patch.tree:
            self._refuse_secrets(patch.model_copy(update={"tree": draft.tree}))
        make = functools.partial(make_patch, self._git, draft.tree, patch.base, draft.message, signed=habits.signs)
        return await asyncio.to_thread(make)  # a signer may wait for a passphrase

    async def _run_hooks(self, attempt: Attempt, patch: Patch, message: str) -> Draft:
        self._store.set_phase(attempt.story.id, Phase.COMMIT)
        made = await self._show_to_hooks(attempt, patch, message)
        if isinstance(made, Draft):
            return made
        if made.opened_by:
            await self._require_room_for_hooks(attempt, patch.base, message)
        raise rejection(made)

    async def _require_room_for_hooks(self, attempt: Attempt, base: str, message: str) -> None:
        """If the wall is in their way even for an empty commit, no story could mend that."""
        made = await self._show_to_hooks(attempt, make_patch(self._git, self._git.tree_of(base), base), message)
        if isinstance(made, Result) and made.opened_by:
            advice = "Add that line and start again; no work is lost."
            raise RalphError(
                f"With the repository's hooks, {made.summary}.\n{made.output}\n{advice}", Exit.STORIES_LEFT
            )

    async def _show_to_hooks(self, attempt: Attempt, patch: Patch, message: str) -> Draft | Result:
        spec = self._specs.commit(patch, attempt.story.id, message, self._branch)
        return await self._checker.commit(spec, attempt.worker)

    async def _require_tests_fail_first(self, attempt: Attempt, patch: Patch, changed: list[Change]) -> None:
        verdict = await self._checker.require_passing(attempt, patch)
        tests = {change.path for change in changed if change.kind != "D" and is_test_path(change.path)}
        if not tests:
            raise _not_test_driven("it changes no test file")
        # A linter that trips over a missing import proves nothing about the tests.
        passed = [result for result in verdict.results.checks if result.passed and result.kind != Kind.LINT]
        if not passed:
            raise _not_test_driven("no check runs its tests")
        self._store.set_phase(attempt.story.id, Phase.RED_PROOF)
        attempt.worker.log.say("Checking the tests alone, which must fail.")
        spec = CheckSpec(
            room=self._specs.room(part_of(self._git, patch, tests).commit, attempt.story.id),
            checks=[Check(command=result.command, kind=result.kind) for result in passed],
        )
        results = await self._checker.run(spec, attempt.worker)
        if not results.setup_failure and all(result.passed for result in results.checks):
            raise _not_test_driven("its tests pass without its code")

    async def _review(self, attempt: Attempt, patch: Patch) -> str:
        """Returns a line for the record if the reviewer approves, and otherwise ends the attempt."""
        await self._checker.require_passing(attempt, patch)
        diff = self._git("diff-tree", "-r", "--find-renames", "--stat=200", "--patch", patch.base, patch.commit)
        prompt = review_prompt(attempt.story, diff, self._store.state.hints, attempt.history.hints)
        read_once = functools.partial(self._read_once, attempt, patch, prompt)
        for _ in range(REVIEW_READINGS):
            if approval := await self._calls.retrying(attempt, read_once):
                return approval
        feedback = "The checks pass, but the review gave no verdict. Go over the criteria once more."
        raise AttemptFailed(Outcome.REJECTED, "the review gave no readable verdict", feedback)

    async def _read_once(self, attempt: Attempt, patch: Patch, prompt: str) -> str | None:
        with self._calls.granted(attempt, Purpose.REVIEW) as call:
            room = self._specs.reviewers_room(patch.commit, attempt.story.id)
            spec = ReviewSpec(room=room, call=self._calls.spec(call, prompt))
            answer = await asyncio.to_thread(review, spec, self._calls.worker(call))
            self._calls.record(call, answer)
        verdict, findings = review_block(*self._calls.require_answer(call, answer).messages)
        if verdict == "REJECT":
            feedback = f"The checks pass, but a reviewer found criteria that are not met:\n\n{findings}"
            raise AttemptFailed(Outcome.REJECTED, f"the review rejected it: {one_line(findings, 200)}", feedback)
        return f"approved by {call.agent.name}" if verdict == "APPROVE" else None


def _not_test_driven(why: str) -> AttemptFailed:
    return AttemptFailed(
        Outcome.REJECTED,
        f'not test-driven: {why} (a story opts out with "tdd": false)',
        f"Ralph rejected the work, because {why}. Add a test that fails without this story's code and passes "
        "with it. If the story cannot have one, answer BLOCKED and say why.",
    )
