"""The runner's side of building: it writes the spec, and saves the work that comes back."""

import asyncio
import functools
import shutil
import time
from pathlib import Path

from ralph.agents.runners import allowed_commands
from ralph.build.agent_worktree import Work
from ralph.build.build import BuildSpec, build, release
from ralph.build.commit_rules import CommitRules
from ralph.build.prompt import story_prompt
from ralph.checks.browser import COMMAND as BROWSER_COMMAND
from ralph.checks.browser import Browser
from ralph.checks.results import Result
from ralph.git.branch import AGENT
from ralph.git.patch import Patch, make_patch, unresolved
from ralph.git.work_refs import WorkRefs, ref_part
from ralph.landing.replay import Replayed, ReplaySpec, replay
from ralph.prd.browser import browser_criteria
from ralph.run.attempt import Attempt, AttemptFailed, Claim
from ralph.run.briefing import brief
from ralph.run.browsers import Browsers
from ralph.run.calls import AgentCalls, Call
from ralph.run.plan import Plan
from ralph.run.specs import Specs
from ralph.store import events as e
from ralph.store.backlog import Backlog
from ralph.store.event_store import EventStore
from ralph.store.events import Outcome, Phase, Purpose
from ralph.text import one_line, some


class Builder:
    def __init__(
        self, plan: Plan, store: EventStore, backlog: Backlog, specs: Specs, calls: AgentCalls, browsers: Browsers
    ) -> None:
        self._plan = plan
        self._project = plan.project
        self._git = plan.repository.git
        self._store = store
        self._backlog = backlog
        self._specs = specs
        self._calls = calls
        self._browsers = browsers
        self.rules = _commit_rules(plan)
        self.refs = WorkRefs(plan.repository, plan.project.name)

    async def finished_work(self, attempt: Attempt, tip: str) -> tuple[Patch, Claim]:
        """The story's work once the agent says COMPLETE. If an earlier call did, no new one is made."""
        history = attempt.history
        if history.claim is not None:
            saved = self._saved_work(attempt)
            if saved or history.accepted:
                attempt.progress = True
                return saved or make_patch(self._git, self._git.tree_of(tip), tip), history.claim
            if history.work:  # a person has deleted its ref, so the runner must know that it needs a call again
                self._store.record(history.work.model_copy(update={"claim": None, "at": time.time()}))
        return await self._calls.retrying(attempt, functools.partial(self._build, attempt, tip))

    def save(self, story: str, work: Work, claim: Claim | None, had_conflict: bool = False) -> None:
        """Without a patch, the work that was saved before stands, and only what was left out is new."""
        earlier = self._store.state.histories[story].work
        if work.patch:
            ref, base = self.refs.save(story, work.patch.commit), work.patch.base
        elif earlier:
            ref, base = earlier.ref, earlier.base
        else:
            return
        self._store.record(
            e.WorkSaved(story=story, ref=ref, base=base, claim=claim, left_out=work.left_out, had_conflict=had_conflict)
        )

    def start_from(self, story: str, patch: Patch, *, is_finished: bool) -> None:
        """For work that git has done. If that is finished, no call is made unless it fails."""
        self.save(story, Work(patch=patch), {} if is_finished else None)

    def aside(self, story: str) -> Path:
        return self._project.left_out / ref_part(story)

    async def _build(self, attempt: Attempt, tip: str) -> tuple[Patch, Claim]:
        self._store.set_phase(attempt.story.id, Phase.SETUP)
        browser = None
        if browser_criteria(attempt.story):
            browser = await self._browsers.provide([attempt.story.id], attempt.worker)
        with self._calls.granted(attempt, Purpose.WORK) as call:
            start = await self._starting_point(attempt, tip)
            spec = self._spec(call, start, browser)
            work = await asyncio.to_thread(build, spec, self._calls.worker(call), self._calls.on_answer(call))
        block = work.block
        is_complete = block.get("STATUS") == "COMPLETE" and not work.refused
        if work.answer:
            self.save(attempt.story.id, work, block if is_complete else None)
        await asyncio.to_thread(release, spec, attempt.worker)
        self._tell_of_leftovers(attempt, work)
        if work.refused:
            attempt.progress = bool(work.answer)
            raise refusal(work.refused)
        if work.patch and work.patch.tree != start.tree:
            attempt.progress = True
        self._calls.require_answer(call, work.answer)
        if not (is_complete and work.patch):
            raise _unfinished(block)
        return work.patch, block

    def _saved_work(self, attempt: Attempt) -> Patch | None:
        """Whatever the story's ref holds now, so that a person can fix parked work there by hand."""
        saved = attempt.history.work
        tree = saved and self._git.resolve(f"{saved.ref}^{{tree}}")
        return make_patch(self._git, tree, saved.base) if saved and tree else None

    async def _starting_point(self, attempt: Attempt, tip: str) -> Patch:
        """The work so far, on top of the tip. With none, its commit is the tip itself."""
        earlier = self._saved_work(attempt)
        if not earlier:
            return Patch(commit=tip, tree=self._git.tree_of(tip), base=tip)
        if earlier.base == tip:
            return earlier
        replayed = await replay_onto(self._specs, attempt, earlier, tip)
        if replayed.conflicts:
            self._record_conflict(attempt.story.id, earlier, replayed)
        return replayed.patch

    def _record_conflict(self, story: str, earlier: Patch, replayed: Replayed) -> None:
        """Before the call, whose work takes the place of the story's side on the work ref."""
        repository = self._plan.repository
        has_markers = set(replayed.conflicts) <= set(unresolved(self._git, replayed.patch))
        ref = self.refs.save_conflict(story, earlier.commit, earlier.tree, has_markers)
        landed = repository.commits_between(earlier.base, replayed.patch.base, replayed.conflicts)
        self._store.record(e.Conflicted(story=story, paths=replayed.conflicts, ref=ref, landed=landed))

    def _spec(self, call: Call, start: Patch, browser: Browser | None) -> BuildSpec:
        attempt = call.attempt
        story = attempt.story
        state = self._store.state
        room = self._specs.agents_room(start.commit, story, browser)
        checks = [check.command for check in self._specs.checks(start.base, state.required)]
        context = self._project.state / "context" / str(attempt.worker.number)
        companions = self._copy_companions(context)
        document = self._backlog.document
        briefing = brief(self._plan, document, state, story, attempt.original, room.setup, checks, companions)
        briefing.has_work = start.commit != start.base and start.tree != self._git.tree_of(start.base)
        briefing.has_browser = bool(browser)
        briefing.progress = self._backlog.progress().digest()
        commands = []
        if self._plan.settings.permissions == "edits":
            lines = [*checks, *attempt.own_checks, *room.setup, *([BROWSER_COMMAND] if browser else [])]
            commands = allowed_commands(lines, self._plan.settings.allow)
        return BuildSpec(
            story=story.id,
            base=start.base,
            room=room,
            call=self._calls.spec(call, story_prompt(briefing), context, commands),
            rules=self.rules,
            aside=self.aside(story.id),
            committer=f"{AGENT} {self._project.name} {attempt.worker.log.path.name.partition('-')[0]}",
        )

    def _copy_companions(self, folder: Path) -> list[Path]:
        """Copies, because the agent may not write to the project folder and some cannot even read it."""
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        copies = []
        for path in self._project.companions(self._backlog.document.documents()):
            is_beside = path.is_relative_to(self._project.folder)
            copies.append(folder / (path.relative_to(self._project.folder) if is_beside else path.name))
            copies[-1].parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, copies[-1])
        return copies

    def _tell_of_leftovers(self, attempt: Attempt, work: Work) -> None:
        log = attempt.worker.log
        aside = self.aside(attempt.story.id)
        if work.generated:
            log.say(
                f"Not committed, as build output or dependencies: {some(work.generated)}. Any copies are in {aside}"
            )
        if work.left_out:
            log.say(f"Undone or left out: {some(work.left_out)}. Copies are in {aside}")


async def replay_onto(specs: Specs, attempt: Attempt, patch: Patch, onto: str) -> Replayed:
    spec = ReplaySpec(room=specs.room(onto, attempt.story.id, with_setup=False), patch=patch)
    replayed = await asyncio.to_thread(replay, spec, attempt.worker)
    if isinstance(replayed, Result):
        attempt.progress = True
        raise refusal([replayed.output])
    return replayed


def _commit_rules(plan: Plan) -> CommitRules:
    settings = plan.settings
    return CommitRules(
        own=plan.project.protected(),
        protect=settings.protect,
        allow=settings.allow_files,
        borrowed=plan.repository.untracked.instructions,
        max_file_mb=settings.max_file_mb,
    )


def refusal(problems: list[str]) -> AttemptFailed:
    feedback = "\n- ".join(["Git refused this, so it is not part of the work. Write it another way:", *problems[:10]])
    return AttemptFailed(Outcome.REJECTED, f"git refuses its files: {one_line(problems[0], 200)}", feedback)


def _unfinished(block: Claim) -> AttemptFailed:
    advice = one_line(block.get("RECOMMENDATION", ""), 600)
    if block["STATUS"] == "BLOCKED":
        reason = advice or "the agent gave no reason"
        return AttemptFailed(Outcome.BLOCKED, reason, f"The last call said that it was blocked: {reason}")
    if block["STATUS"]:
        feedback = f"The last call left this next step: {advice}"
        return AttemptFailed(Outcome.UNFINISHED, f"in progress: {advice}", feedback)
    feedback = "The last answer had no readable status block, so it counted as not done."
    return AttemptFailed(Outcome.UNFINISHED, "the answer had no readable status block", feedback)
