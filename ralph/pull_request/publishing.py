"""Pushing the branch, and opening or updating its pull request."""

import shlex
import shutil

from ralph.errors import RalphError
from ralph.git.log import existing
from ralph.github import GitHub, Pull, RemoteError, run
from ralph.pull_request import wording
from ralph.store.status import missing
from ralph.store.view import View
from ralph.text import some
from ralph.ui.terminal import echo


class NothingToPublish(RalphError):
    pass


class Publisher:
    def __init__(self, view: View, remote: str, base: str | None, is_draft: bool) -> None:
        _require_something_new(view)
        if remote not in view.git("remote").split():
            raise RalphError(
                f"There is no remote {remote!r}. Add it with `git remote add`, or name another with --remote."
            )
        self.view = view
        self.github = GitHub(view.project.root, view.git("remote", "get-url", "--push", remote))
        self._remote = remote
        self._base = base
        self._is_draft = is_draft
        self._ref = f"refs/heads/{view.branch}"
        self.forced_push = shlex.join(["git", "push", "--force-with-lease", remote, view.branch])

    def open_pull(self) -> Pull | None:
        """Asked before any push, so that nothing is published when gh cannot go on."""
        pull = self.github.pull_from(self.view.branch)
        if pull and pull.merged_as and not existing(self.view.git, [pull.merged_as]):
            raise RalphError(f"{pull.url} has been merged. Fetch that, and run `ralph pr` again if there is more.")
        return pull if pull and pull.state == "open" else None

    def publish(self, pull: Pull | None) -> Pull:
        """Opens one if none is given."""
        view = self.view
        _refuse_missing_stories(view)
        self._push()
        if pull:
            self.describe(pull)
            echo(f"Pushed {view.branch} and updated {pull.url}")
            return pull
        words = {"title": wording.title(view), "body": wording.body(view)}
        pull = self.github.open_pull(view.branch, base=self._base or self._usual_base(), draft=self._is_draft, **words)
        echo(f"Pushed {view.branch} and opened {pull.url}")
        return pull

    def describe(self, pull: Pull) -> None:
        """A title that a person has changed stays."""
        self.github.send("PATCH", f"pulls/{pull.number}", body=wording.body(self.view, pull.body))

    def fetch(self) -> str:
        """Returns the ref that has the remote's branch."""
        tracking = f"refs/remotes/{self._remote}/{self.view.branch}"
        self._git("fetch", "--no-tags", "--no-recurse-submodules", self._remote, f"+{self._ref}:{tracking}")
        return tracking

    def _push(self) -> None:
        git = self.view.git
        if not git.resolve(self._ref):  # a fresh clone, in which the remote's counts
            return
        # A pre-push hook would run the agent's code with the user's keys. Git LFS has its work done by name.
        if git.ask("grep", "filter=lfs", self._ref, "--", ":(glob)**/.gitattributes") and shutil.which("git-lfs"):
            self._git("lfs", "push", self._remote, self._ref)
        try:
            self._git("push", "--no-verify", "--set-upstream", self._remote, f"{self._ref}:{self._ref}")
        except RemoteError as error:
            if "[rejected]" not in error.problem:
                raise
            raise RemoteError("git push", self._about_the_rejection()) from error

    def _about_the_rejection(self) -> str:
        branch = self.view.branch
        return (
            f"{self._remote} has commits that {branch} lacks, and Ralph never forces a push. If others made them, "
            f"`ralph pr --follow` takes them in. If you have rewritten the branch: {self.forced_push}"
        )

    def _usual_base(self) -> str:
        base = self.view.ledger.base
        return base.branch if base and self.github.has_branch(base.branch) else self.github.default_branch

    def _git(self, *args: str) -> None:
        run(self.view.project.root, "git", *args)


def _refuse_missing_stories(view: View) -> None:
    if gone := missing(view.document, view.state):
        name = view.project.argument
        raise RalphError(f"{view.branch} has lost {some(gone)}. `ralph status {name}` lists the ways forward.")


def _require_something_new(view: View) -> None:
    project, ledger = view.project, view.ledger
    _refuse_missing_stories(view)
    if not ledger.places:
        raise NothingToPublish(
            f"No story of {project.name} has landed yet. Run `ralph start {project.argument}` first."
        )
    base = ledger.base
    is_merged_there = base and any(tips[-1].commit == base.commit for tips in ledger.tips.bases)
    if base and ledger.is_merged and (is_merged_there or not ledger.tips.own):
        raise NothingToPublish(f"{base.name} has all that has landed, so there is nothing to ask for.")
