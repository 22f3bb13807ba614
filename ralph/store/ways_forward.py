"""What a person can do about stories that landed and are gone."""

import shlex

from ralph.git.command import Git
from ralph.git.log import Log, existing
from ralph.landing.ledger import Ledger
from ralph.store.status import missing
from ralph.store.view import View


def ways_forward(view: View) -> dict[str, str]:
    """Each with its command. Empty if nothing is missing."""
    gone = [each for name in missing(view.document, view.state) for each in view.state.histories[name].commits.missing]
    if not gone:
        return {}
    ledger, name = view.ledger, view.project.argument
    stored = existing(view.git, (commit for each in gone for commit in each.hashes))
    newest = [next(filter(None, map(stored.get, reversed(each.hashes))), "") for each in gone]
    ways = {}
    if ledger.tips.remote and any(each.change in ledger.only_on_remote for each in gone):
        ways["Pull it"] = _onto_the_branch(view.git, ledger, ledger.tips.remote.name)
    elif all(newest):
        ways["Restore it"] = _restoring(view.git, ledger, set(newest))
    if all(newest) and (other := _branch_with(view.git, newest)):
        ways["Go on where it is"] = f"ralph start {name} --branch {shlex.quote(other)}"
    if not all(newest) or not ledger.tips.local:
        ways["Fetch it"] = "git fetch"
    return ways | {
        "Build it again": f"ralph start {name} --rebuild",
        "Say that it was merged": f"ralph start {name} --merged",
    }


def _branch_with(git: Git, commits: list[str]) -> str | None:
    """As after a renaming."""
    listing = ("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads")
    holders = [set(git(*listing, f"--contains={commit}").split()) for commit in {commits[0], commits[-1]}]
    return min(set.intersection(*holders), default=None)


def _restoring(git: Git, ledger: Ledger, commits: set[str]) -> str:
    tip = ledger.tips.own
    ordered = [commit for commit in Log(git, commits, filter(None, [tip])).in_order() if commit in commits]
    last = ordered[-1][:12] if ordered else min(commits)[:12]
    if not tip or (git.is_ancestor(tip, last) and all(git.is_ancestor(each, last) for each in ordered[:1])):
        return _onto_the_branch(git, ledger, last)
    return _in_the_branch(ledger, f"git cherry-pick {' '.join(commit[:12] for commit in ordered)}")


def _onto_the_branch(git: Git, ledger: Ledger, revision: str) -> str:
    branch, tip, name = shlex.quote(ledger.tips.branch), ledger.tips.local, shlex.quote(revision)
    if not tip:
        return f"git branch {branch} {name}"
    is_checked_out = git("for-each-ref", "--format=%(worktreepath)", f"refs/heads/{ledger.tips.branch}")
    if git.is_ancestor(tip, revision) and not is_checked_out:
        return f"git branch -f {branch} {name}"
    return _in_the_branch(ledger, f"git merge {name}")


def _in_the_branch(ledger: Ledger, command: str) -> str:
    return f"git switch {shlex.quote(ledger.tips.branch)} && {command}"
