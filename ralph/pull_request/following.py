"""`ralph pr --follow`: what the pull request asks for becomes revisions, which are built, pushed and answered."""

import contextlib
import math
import time
from collections.abc import Callable, Collection
from typing import Any

import tenacity

from ralph.errors import Exit, RalphError
from ralph.git.branch import Branch
from ralph.git.repository import Repository
from ralph.pull_request.feedback import Feedback, Wish, ci_source
from ralph.pull_request.github import Pull, RemoteError
from ralph.pull_request.owners import story_for
from ralph.pull_request.publishing import Publisher
from ralph.run.budget import Budget
from ralph.run.plan import Plan, plan_as_before
from ralph.store import locks, steering
from ralph.store.chores import SYNC
from ralph.store.events import Revise, Sync
from ralph.store.project import worktrees_home
from ralph.store.status_models import StoryState
from ralph.text import clip, count, one_line, some
from ralph.ui.terminal import echo

_MOST_FAILED_LOOKS = 30
_BY_A_SIGNAL = 128


class Follower:
    def __init__(self, publisher: Publisher, every: float, flags: dict[str, Any], run: Callable[[Plan], int]) -> None:
        """`run` carries out a plan, and returns its exit code."""
        self._publisher = publisher
        self._github = publisher.github
        self._view = publisher.view
        self._git = publisher.view.git
        self._every = every
        self._flags = flags
        self._run = run
        self._settings = plan_as_before(self._view, (), flags).settings
        self._budget = Budget(self._settings, self._view.state)
        self._passed_over: set[str] = set()
        self._red_runs: list[Wish] = []
        """The failed CI runs that were taken up and are not answered yet."""
        self._reds_in_a_row = 0

    def follow(self) -> None:
        if pull := self._github.pull_from(self._view.branch):
            self._take_in_their_commits(pull)
        pull = self._publisher.publish()
        echo("Following it until it is merged or closed. Ctrl-C ends that.")
        patiently = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(RemoteError),
            wait=tenacity.wait_fixed(self._every),
            stop=tenacity.stop_after_attempt(_MOST_FAILED_LOOKS),
            before_sleep=_tell_of_outage,
            reraise=True,
        )
        while (pull := patiently(self._look, pull.number)).state == "open":
            self._require_budget()
            time.sleep(max(0, min(self._every, self._budget.left(self._view.state).get("max_time", math.inf) * 60)))
        echo(f"{pull.url} is {pull.state}.")

    def _look(self, number: int) -> Pull:
        pull = self._github.pull(number)
        if pull.state != "open":
            return pull
        self._view.refresh()
        self._take_in_their_commits(pull)
        feedback = Feedback(self._github, pull)
        wishes = feedback.comments()
        self._note_failures(feedback, pull)
        self._tell_of_strangers(feedback.passed_over)
        for wish in (*wishes, *self._red_runs):
            self._queue(wish)
        due = self._due()
        code = self._build(due)
        self._hand_in(pull, feedback, wishes, has_news=bool(due))
        if left := [] if self._view.live else self._due():
            self._require_budget()
            raise RalphError(f"No longer following: the run ended before {some(left)}.", code or Exit.STORIES_LEFT)
        return pull

    def _note_failures(self, feedback: Feedback, pull: Pull) -> None:
        is_new = pull.head == self._tip() and ci_source(pull.head) not in self._view.state.sources
        failures = feedback.failures() if is_new else None
        if failures is None:
            return
        if failures and self._reds_in_a_row >= self._settings.max_attempts:
            tried = count(self._reds_in_a_row, "revision")
            raise RalphError(f"CI still fails after {tried}. See {pull.url}", Exit.STORIES_LEFT)
        self._reds_in_a_row = self._reds_in_a_row + 1 if failures else 0
        if failures:
            self._red_runs.append(feedback.wish_to_mend(failures))

    def _tell_of_strangers(self, logins: set[str]) -> None:
        if new := sorted(logins - self._passed_over):
            echo(f"Not following the comments of {some(new)}, who may not write to {self._github.name}.")
        self._passed_over |= logins

    def _queue(self, wish: Wish) -> None:
        if wish.source in self._view.state.sources or not (story := story_for(self._view, wish.path, wish.line)):
            return
        text = clip(wish.text, steering.MAX_REVISION_BYTES)
        steering.deliver(self._view, [Revise(story=story, text=text, source=wish.source)])
        echo(f"Revising {story}: {one_line(text.splitlines()[0], 100)}")

    def _due(self) -> list[str]:
        view = self._view
        revised = (each for each in view.document.stories if view.state.histories[each.id].revisions)
        return [story.id for story in revised if view.state_of(story) == StoryState.PENDING]

    def _build(self, stories: Collection[str]) -> int:
        """A run that is live does that itself."""
        if not stories or self._view.live:
            return Exit.OK
        self._require_budget()
        plan = plan_as_before(self._view, stories, self._flags)
        plan.settings = plan.settings.model_copy(update=self._budget.left(self._view.state))
        code = self._run(plan)
        if code > _BY_A_SIGNAL:
            raise RalphError("No longer following.", code)
        self._view.refresh(look_at_git=True)
        return code

    def _hand_in(self, pull: Pull, feedback: Feedback, wishes: list[Wish], has_news: bool) -> None:
        """Only a tip that has passed the checks is pushed, and only what is pushed is answered."""
        tip, state = self._tip(), self._view.state
        if tip != pull.head and tip != state.verified_tip:
            return
        if tip != pull.head:
            self._publisher.publish()
        elif has_news:
            self._publisher.describe(pull)
        commits = (commit for history in state.histories.values() for commit in history.commits.present)
        made_in = {revision.source: commit.last_seen for commit in commits for revision in commit.revisions}
        for wish in (*wishes, *self._red_runs):
            if wish.source in made_in:
                what = "what failed in CI" if wish in self._red_runs else "this" if wish.thread else "the review"
                feedback.answer(wish, f"Ralph has dealt with {what} in {made_in[wish.source]}.")
                with contextlib.suppress(ValueError):
                    self._red_runs.remove(wish)

    def _take_in_their_commits(self, pull: Pull) -> None:
        """Such as a reviewer's suggestion, or the branch as someone has rebased it."""
        tip = self._tip()
        if pull.head == tip or (tip and self._view.live):
            return
        tracking = self._publisher.fetch()
        theirs = self._git("rev-parse", tracking)
        was_pushed = tip and self._git.ask("merge-base", "--fork-point", tracking, tip) == tip
        if not tip or was_pushed or self._git.is_ancestor(tip, theirs):
            self._move_to(theirs)
        elif not self._git.is_ancestor(theirs, tip):
            self._merge_theirs()

    def _move_to(self, commit: str) -> None:
        project = self._view.project
        repository = Repository(self._git)
        branch = Branch(repository, self._view.branch, worktrees_home(), echo)
        with locks.hold_branch(project, repository.common_dir, branch.name):
            if branch.look() == commit:
                return
            if command := branch.busy_with():
                raise branch.in_use(command)
            branch.advance(commit)
        echo(f"Took in what others have pushed to {branch.name}.")
        self._view.refresh(look_at_git=True)

    def _merge_theirs(self) -> None:
        steering.deliver(self._view, [Sync(with_remote=True)])
        code = self._build([SYNC])
        if SYNC in self._view.state.chores:
            problem = f"No longer following: what others have pushed to {self._view.branch} is not merged yet."
            raise RalphError(problem, code or Exit.STORIES_LEFT)

    def _require_budget(self) -> None:
        if limit := self._budget.spent(self._view.state):
            raise RalphError(f"No longer following: {limit} is reached.", Exit.STORIES_LEFT)

    def _tip(self) -> str | None:
        return self._git.resolve(f"refs/heads/{self._view.branch}")


def _tell_of_outage(tries: tenacity.RetryCallState) -> None:
    error = tries.outcome and tries.outcome.exception()
    if tries.attempt_number == 1 and isinstance(error, RemoteError):
        echo(f"{one_line(error.problem)} Trying again.", "yellow")
