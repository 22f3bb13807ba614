"""The runner's side of a review: of a doubt about the tests, or of the whole story."""

import asyncio
import functools
from typing import NamedTuple

from ralph.agents.blocks import review_block
from ralph.build.prompt import hints
from ralph.build.review import ReviewSpec, diff_of, doubt_prompt, review, review_prompt
from ralph.git.command import Git
from ralph.git.patch import Patch
from ralph.proof.doubts import Doubt, explained
from ralph.run.attempt import Attempt, AttemptFailed
from ralph.run.calls import AgentCalls
from ralph.run.specs import Specs
from ralph.store.event_store import EventStore
from ralph.store.events import Outcome, Phase, Purpose
from ralph.text import clip, one_line, some

READINGS = 2


class _Opinion(NamedTuple):
    approves: bool
    findings: str
    agent: str


class Reviewer:
    def __init__(self, git: Git, store: EventStore, specs: Specs, calls: AgentCalls) -> None:
        self._git = git
        self._store = store
        self._specs = specs
        self._calls = calls
        self._settled: dict[tuple[str, ...], _Opinion] = {}
        """An agent that insists gets no second chance at the same question."""

    async def settle(self, attempt: Attempt, patch: Patch, doubts: list[Doubt], judges: list[str]) -> str:
        """Returns who says that the story calls for these, and otherwise ends the attempt."""
        story, its_hints = attempt.story, self._hints(attempt)
        question = (patch.tree, repr(story), its_hints, *map(str, doubts))
        opinion = self._settled.get(question) if attempt.history.tries or attempt.history.awaits_review else None
        if not opinion:
            attempt.worker.log.say(f"A doubt for the reviewer: {some(map(str, doubts), 3, '; ')}")
            diff = diff_of(self._git, patch.base, patch.commit, first=judges)
            opinion = await self._ask(attempt, patch, doubt_prompt(story, its_hints, diff, doubts))
        if opinion:
            self._settled[question] = opinion
        if opinion and opinion.approves:
            return f"the reviewer ({opinion.agent})"
        raise _suspicion(doubts, opinion)

    async def review(self, attempt: Attempt, patch: Patch) -> str:
        """Returns a line for the record if the reviewer approves, and otherwise ends the attempt."""
        diff = diff_of(self._git, patch.base, patch.commit)
        opinion = await self._ask(attempt, patch, review_prompt(attempt.story, self._hints(attempt), diff))
        if not opinion:
            feedback = "The checks pass, but the review gave no verdict. Go over the criteria once more."
            raise AttemptFailed(Outcome.REJECTED, "the review gave no readable verdict", feedback)
        if not opinion.approves:
            feedback = f"The checks pass, but a reviewer found criteria that are not met:\n\n{opinion.findings}"
            reason = f"the review rejected it: {one_line(opinion.findings, 200)}"
            raise AttemptFailed(Outcome.REJECTED, reason, feedback)
        return f"approved by {opinion.agent}"

    def _hints(self, attempt: Attempt) -> str:
        return hints(self._store.state.hints, attempt.history.wishes)

    async def _ask(self, attempt: Attempt, patch: Patch, prompt: str) -> _Opinion | None:
        """None if the verdict is unreadable each time."""
        self._store.set_phase(attempt.story.id, Phase.REVIEW)
        read_once = functools.partial(self._read_once, attempt, patch, prompt)
        for _ in range(READINGS):
            if opinion := await self._calls.retrying(attempt, read_once):
                return opinion
        return None

    async def _read_once(self, attempt: Attempt, patch: Patch, prompt: str) -> _Opinion | None:
        with self._calls.granted(attempt, Purpose.REVIEW) as call:
            room = self._specs.reviewers_room(patch.commit, attempt.story.id)
            spec = ReviewSpec(room=room, call=self._calls.spec(call, prompt))
            answer = await asyncio.to_thread(review, spec, self._calls.worker(call))
            self._calls.record(call, answer)
        verdict, findings = review_block(*self._calls.require_answer(call, answer).messages)
        return _Opinion(verdict == "APPROVE", findings, call.agent.name) if verdict else None


def _suspicion(doubts: list[Doubt], opinion: _Opinion | None) -> AttemptFailed:
    said = "the reviewer gave no readable verdict"
    finding = "A reviewer could not confirm that the story calls for that."
    if opinion:
        said = f"the reviewer says: {one_line(opinion.findings, 200) or 'the story does not call for that'}"
        finding = f"A reviewer found that the story does not call for that: {clip(opinion.findings, 1200)}"
    parts = [
        f"The checks pass, but no longer judge as they did. {finding}",
        "Put back what judged, and make the code pass it. If the story really needs the change, leave it and say "
        "COMPLETE again: a person then decides.",
        explained(doubts, 1800),
    ]
    reason = f"it weakens the checks: {some(map(str, doubts), 3, '; ')}; {said}"
    return AttemptFailed(Outcome.SUSPECT, reason, "\n\n".join(parts))
