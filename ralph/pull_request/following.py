"""`ralph pr --follow`: what the pull request asks for becomes revisions, which are built, pushed and answered."""

import time
from collections.abc import Callable, Collection
from typing import Any

import tenacity

from ralph.errors import Exit, RalphError
from ralph.github import Pull, RemoteError
from ralph.pull_request import ci, wishes
from ralph.pull_request.comments import Comments
from ralph.pull_request.owners import story_for
from ralph.pull_request.publishing import Publisher
from ralph.pull_request.their_commits import take_in
from ralph.pull_request.wishes import CI, Wish
from ralph.run.budget import Budget
from ralph.run.plan import Plan, plan_as_before
from ralph.run.scheduler import Scheduler
from ralph.store import locks, steering
from ralph.store.chores import SYNC_WITH_REMOTE
from ralph.store.events import Revise, Skip, Sync
from ralph.store.status_models import StoryState
from ralph.text import count, one_line, some
from ralph.ui.terminal import echo

_MOST_FAILED_LOOKS = 30
_BY_A_SIGNAL = 128
_TICK_SECONDS = 0.5


class Follower:
    def __init__(self, publisher: Publisher, every: float, flags: dict[str, Any], run: Callable[[Plan], int]) -> None:
        """`run` carries out a plan, and returns its exit code."""
        self._publisher = publisher
        self._github = publisher.github
        self._view = publisher.view
        self._every = every
        self._flags = flags
        self._run = run
        self._settings = plan_as_before(self._view, (), flags).settings
        self._budget = Budget(self._settings, self._view.state)
        self._began = time.time()
        self._reds_in_a_row = 0
        self._told: set[str] = set()

    def follow(self) -> None:
        patiently = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(RemoteError),
            wait=tenacity.wait_fixed(self._every),
            sleep=self._sleep,
            stop=tenacity.stop_after_attempt(_MOST_FAILED_LOOKS),
            before_sleep=_tell_of_outage,
            reraise=True,
        )
        with locks.hold_pull_request(self._view.project):
            if pull := self._publisher.open_pull():
                self._take_in_their_commits(pull)
            pull = self._publisher.publish(pull)
            echo(f"Following it until it is merged or closed, or until `ralph stop {self._view.project.argument}`.")
            while (pull := patiently(self._look, pull.number)).state == "open":
                self._sleep(self._every)
            self._call_off(lambda _: True)
        echo(f"{pull.url} is {pull.state}.")

    def _look(self, number: int) -> Pull:
        pull = self._github.pull(number)
        if pull.state != "open":
            return pull
        self._view.refresh()
        self._take_in_their_commits(pull)
        wanted = self._queue_what_is_wanted(pull)
        code: int = Exit.OK
        if due := self._due():
            code = self._build(due)
            pull = self._github.pull(number)  # it may have been edited or closed meanwhile
        if pull.state == "open":
            self._hand_in(pull, wanted, has_news=bool(due))
        if left := self._due():
            self._require_leave_to_go_on()
            raise RalphError(f"No longer following: the run ended before {some(left)}.", code or Exit.STORIES_LEFT)
        return pull

    def _queue_what_is_wanted(self, pull: Pull) -> list[Wish]:
        """Returns all that has no answer yet."""
        comments = Comments(self._github, pull.number)
        for login in sorted(comments.passed_over):
            self._tell_once(f"Not following the comments of {login}, who may not write to {self._github.name}.")
        failures = ci.failures_of(self._github, pull.head) if pull.head == self._tip() else None
        if failures == []:
            self._reds_in_a_row = 0
        wanted = list(comments.wishes)
        if failures and CI + pull.head not in comments.answered:
            wanted.append(self._wish_to_mend(pull, failures))
        for wish in wanted:
            self._queue(wish)
        self._call_off(lambda source: failures == [] if source.startswith(CI) else source not in comments.still_open)
        return wanted

    def _wish_to_mend(self, pull: Pull, failures: list[ci.Failure]) -> Wish:
        source = CI + pull.head
        if source in self._view.state.sources:
            return Wish(source, "")
        if self._reds_in_a_row >= self._settings.max_attempts:
            tried = count(self._reds_in_a_row, "revision")
            raise RalphError(f"CI still fails after {tried}. See {pull.url}", Exit.STORIES_LEFT)
        self._reds_in_a_row += 1
        return Wish(source, ci.described(self._github, failures))

    def _queue(self, wish: Wish) -> None:
        if wish.source in self._view.state.sources or not (story := story_for(self._view, wish.path, wish.line)):
            return
        text = wish.text(steering.MAX_REVISION_BYTES)
        steering.deliver(self._view, [Revise(story=story, text=text, source=wish.source)])
        echo(f"Revising {story}: {one_line(text.splitlines()[0], 100)}")

    def _call_off(self, is_settled: Callable[[str], bool]) -> None:
        """The revisions of a parked story, if all came from the pull request and are settled there."""
        for name, history in list(self._view.state.histories.items()):
            sources = [revision.source for revision in history.revisions]
            if history.parked and sources and all(source and is_settled(source) for source in sources):
                echo(steering.send(self._view, Skip(story=name)))

    def _due(self) -> list[str]:
        """A run that is live makes the revisions itself."""
        view = self._view
        revised = {name for name, history in view.state.histories.items() if history.revisions}
        if view.live or not revised:
            return []
        scheduler = Scheduler(view.document.stories, view.state, jobs=1)
        due = scheduler.forecast(lambda story: story.id in revised and view.state_of(story) == StoryState.PENDING)
        return [story.id for story in due]

    def _build(self, stories: Collection[str]) -> int:
        self._require_leave_to_go_on()
        plan = plan_as_before(self._view, stories, self._flags)
        plan.settings = plan.settings.model_copy(update=self._budget.left(self._view.state))
        code = self._run(plan)
        if code > _BY_A_SIGNAL:
            raise RalphError("No longer following.", code)
        self._view.refresh(look_at_git=True)
        return code

    def _hand_in(self, pull: Pull, wanted: list[Wish], has_news: bool) -> None:
        """Only a tip that has passed the checks is pushed, and only what is pushed is answered."""
        tip = self._tip()
        if tip not in (pull.head, self._view.state.verified_tip):
            return
        if tip != pull.head:
            self._take_in_their_commits(pull)
            self._publisher.publish(pull)
        elif has_news:
            self._publisher.describe(pull)
        outcomes = wishes.outcomes(self._view.state)
        for wish in (wish for wish in wanted if wish.source in outcomes):
            try:
                wishes.answer(self._github, pull.number, wish, outcomes[wish.source])
            except RemoteError as error:  # as while the same account has a review in draft
                self._tell_once(f"An answer has to wait. {one_line(error.problem)}")

    def _take_in_their_commits(self, pull: Pull) -> None:
        if pull.head == self._tip() or self._view.live or take_in(self._publisher):
            return
        steering.deliver(self._view, [Sync(with_remote=True)])
        code = self._build([SYNC_WITH_REMOTE])
        if SYNC_WITH_REMOTE in self._view.state.chores:
            problem = f"No longer following: what others have pushed to {self._view.branch} is not merged yet."
            raise RalphError(problem, code or Exit.STORIES_LEFT)

    def _sleep(self, seconds: float) -> None:
        until = time.monotonic() + seconds
        while (left := until - time.monotonic()) > 0:
            self._view.refresh()
            self._require_leave_to_go_on()
            time.sleep(min(left, _TICK_SECONDS))

    def _require_leave_to_go_on(self) -> None:
        state = self._view.state
        if state.stop and state.stop.at > self._began:
            raise RalphError("No longer following: stopped on request.", Exit.STORIES_LEFT)
        if limit := self._budget.spent(state):
            raise RalphError(f"No longer following: {limit} is reached.", Exit.STORIES_LEFT)

    def _tell_once(self, text: str) -> None:
        if text not in self._told:
            self._told.add(text)
            echo(text, "yellow")

    def _tip(self) -> str | None:
        return self._view.git.resolve(f"refs/heads/{self._view.branch}")


def _tell_of_outage(tries: tenacity.RetryCallState) -> None:
    error = tries.outcome and tries.outcome.exception()
    if tries.attempt_number == 1 and isinstance(error, RemoteError):
        echo(f"{one_line(error.problem)} Trying again.", "yellow")
