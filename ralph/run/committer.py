"""Making a story's commit: with the repository's hooks and signature, and without a secret."""

import asyncio
import functools
from dataclasses import replace

from ralph.build.commit_rules import CommitRules
from ralph.checks.results import Result
from ralph.errors import Exit, RalphError
from ralph.git.patch import Patch, make_patch
from ralph.landing.commit import Draft
from ralph.landing.marks import change_id
from ralph.landing.message import commit_message
from ralph.run.attempt import Attempt, AttemptFailed, Claim, rejection
from ralph.run.checker import Checker
from ralph.run.plan import Plan
from ralph.run.rounds import Rounds
from ralph.run.specs import Specs
from ralph.secrets.leaks import leaks
from ralph.store.discovery import story_key
from ralph.store.event_store import EventStore
from ralph.store.events import Outcome, Phase
from ralph.text import some


class Committer:
    def __init__(self, plan: Plan, store: EventStore, specs: Specs, checker: Checker, rounds: Rounds) -> None:
        self._project = plan.project
        self._branch = plan.branch
        self._settings = plan.settings
        self._repository = plan.repository
        self._git = plan.repository.git
        self._store = store
        self._specs = specs
        self._checker = checker
        self._rounds = rounds
        self._is_allowed = CommitRules(allow=plan.settings.allow_files).allows

    async def commit(self, attempt: Attempt, patch: Patch, claim: Claim) -> tuple[Patch, str]:
        """Returns it with its change id."""
        self.refuse_secrets(patch)
        story, history = attempt.story, attempt.history
        is_revision = bool(history.revisions and history.commits.present)
        change = change_id(story_key(self._project, story), patch.commit[:8], is_revision)
        if is_revision:
            story = replace(story, title="; ".join(each.text.strip().partition("\n")[0] for each in history.revisions))
        message = commit_message(story, self._settings.commit_subject, claim.get("SUMMARY", ""), change)
        habits = self._repository.commit_habits
        draft = Draft(tree=patch.tree, message=message)
        if habits.hooks or self._checker.on_the_tip.has_hooks:
            draft = await self._run_hooks(attempt, patch, message)
        if draft.tree != patch.tree:
            self.refuse_secrets(patch.model_copy(update={"tree": draft.tree}))
        make = functools.partial(make_patch, self._git, draft.tree, patch.base, draft.message, signed=habits.signs)
        return await asyncio.to_thread(make), change  # a signer may wait for a passphrase

    def refuse_secrets(self, patch: Patch) -> None:
        if places := leaks(self._git, patch, self._is_allowed):
            feedback = "\n- ".join(["Ralph rejected the work, because it puts a secret into a file:", *places[:15]])
            feedback += "\n\nRalph has masked it there. Take the mask out, and have the code read the value from "
            feedback += "the environment or from an ignored file. A test or an example needs a made-up value."
            reason = f"it holds a secret: {some(places, 3, '; ')} (`allow_files` lets one through that is none)"
            raise AttemptFailed(Outcome.REJECTED, reason, feedback)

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
        return await self._rounds.commit(spec, attempt.worker)
