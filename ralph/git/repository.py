"""Questions about the user's repository, and the refs on which Ralph keeps work."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from ralph.errors import RalphError
from ralph.git.command import CONFIG, Git, GitError
from ralph.git.config import Entry, read_config
from ralph.git.private import COMMIT_HOOKS
from ralph.git.untracked import Untracked
from ralph.text import clip, one_line

# Release 0.1.0 ran the hooks on a branch with this in its name, and a crash could leave it behind.
HOOK_BRANCH = "-ralph-worker"


@dataclass(frozen=True)
class CommitHabits:
    """What `git commit` does here beyond making a commit."""

    hooks: bool
    signs: bool


class Repository:
    def __init__(self, git: Git) -> None:
        self.git = git
        self.root = root = git.folder
        try:
            folders = self.git("rev-parse", "--path-format=absolute", "--git-dir", "--git-common-dir")
        except GitError as error:
            raise RalphError(f"git cannot open {root}: {one_line(error.output)} Fix that first.") from error
        self.own_dir, self.common_dir = map(Path, folders.split("\n"))

    def require_identity(self) -> None:
        if not all(self.git.ask("var", name) for name in ("GIT_AUTHOR_IDENT", "GIT_COMMITTER_IDENT")):
            raise RalphError(
                "git has no identity to commit with. Run `git config --global user.name NAME` and "
                "`git config --global user.email ADDRESS`."
            )

    def current_branch(self) -> str:
        return (self.git.ask("symbolic-ref", "--quiet", "HEAD") or "").removeprefix("refs/heads/")

    def default_branches(self) -> set[str]:
        heads = self.git("for-each-ref", "--format=%(symref:lstrip=3)", "refs/remotes/*/HEAD").split()
        return {*heads, "main", "master", "trunk", self.git.ask("config", "init.defaultBranch") or "main"}

    def require_usable(self, branch: str) -> None:
        if branch.startswith("-") or self.git.ask("check-ref-format", "--branch", branch) != branch:
            raise RalphError(f'{branch!r} is not a valid branch name. Correct "branchName", or use --branch.')
        for other in self.git("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads").split("\n"):
            if branch.startswith(f"{other}/") or other.startswith(f"{branch}/"):
                raise RalphError(f"git cannot have a branch {branch} beside {other}. Choose one with --branch.")

    @cached_property
    def config(self) -> list[Entry]:
        return read_config(self.git)

    @cached_property
    def commit_habits(self) -> CommitHabits:
        wanted = r"^(core\.hookspath$|commit\.gpgsign$|hook\.)"
        listed = replace(self.git, config=CONFIG).ask("config", "-z", "--type=bool-or-str", "--get-regexp", wanted)
        settings = dict(entry.partition("\n")[::2] for entry in (listed or "").split("\0")[:-1])
        signs = settings.pop("commit.gpgsign", None) == "true"
        folder = Path(settings.pop("core.hookspath", self.common_dir / "hooks")).expanduser()
        # A folder in the worktree, such as husky's, may be filled only by setup.
        may_have_hooks = not folder.is_absolute() or any(os.access(folder / name, os.X_OK) for name in COMMIT_HOOKS)
        return CommitHabits(hooks=may_have_hooks or bool(settings), signs=signs)

    def empty_commit(self) -> str:
        return self.git("commit-tree", self.git("mktree"), "-m", "Initial commit")

    def commits_between(self, base: str, tip: str, paths: Sequence[str] = ()) -> str:
        """The latest few, a line each: those that touch the paths, if any do."""
        log = ("--literal-pathspecs", "log", "-n6", "--no-show-signature", "--format=- %h %s", f"{base}..{tip}", "--")
        return clip(self.git(*log, *paths[:50]) or self.git(*log), 500)

    def uncommitted(self, apart_from: Iterable[str]) -> list[str]:
        entries = self.git.paths("--no-optional-locks", "status", "--porcelain", "-z", "--no-renames", "-uall")
        return [entry[3:] for entry in entries if not within(entry[3:], apart_from)]

    def ignored(self) -> list[str]:
        return self.git.paths("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")

    @cached_property
    def untracked(self) -> Untracked:
        return Untracked(self.git)

    @cached_property
    def hook_files(self) -> list[str]:
        """The untracked ones that a commit needs."""
        return self.untracked.hook_files(dict(self.config).get("core.hookspath", str(self.common_dir / "hooks")))

    def no_push_config(self) -> list[Entry]:
        """Makes git send any push to one of this repository's remotes nowhere, however it is typed."""
        urls = ((key, url) for key, url in self.config if re.fullmatch(r"remote\..*\.(push)?url", key))
        # pushInsteadOf does not apply to an explicit pushurl.
        rules = [("insteadOf" if key.endswith(".pushurl") else "pushInsteadOf", url) for key, url in urls]
        rules += [("pushInsteadOf", line.split("\t")[1][:-7]) for line in self._push_urls()]
        return [(f"url.ralph-forbids-pushing://.{rule}", url) for rule, url in dict.fromkeys(rules)]

    def refs(self) -> dict[str, str]:
        lines = self.git("for-each-ref", "--format=%(refname) %(objectname)", "refs/heads", "refs/tags", "refs/stash")
        return dict(line.split(" ") for line in lines.splitlines() if HOOK_BRANCH not in line)

    def moved_since(self, before: dict[str, str], apart_from: Iterable[str]) -> list[str]:
        now, ours = self.refs(), {f"refs/heads/{branch}" for branch in apart_from}
        return [
            f"{name} {'moved' if name in now else 'vanished'}; it was at {commit[:12]}"
            for name, commit in before.items()
            if now.get(name) != commit and name not in ours
        ]

    def save_ref(self, ref: str, commit: str) -> None:
        self.git("update-ref", "--no-deref", "--create-reflog", ref, commit)

    def delete_refs(self, refs: Iterable[str]) -> None:
        if commands := "".join(f"delete {ref}\n" for ref in refs):
            self.git("update-ref", "--no-deref", "--stdin", stdin=commands)

    def refs_matching(self, pattern: str) -> list[str]:
        return self.git("for-each-ref", "--format=%(refname)", pattern).splitlines()

    def remove_ref_locks(self, pattern: str) -> None:
        """Only for refs that are Ralph's alone. With reftable there are no such files, and nothing matches."""
        for lock in self.common_dir.glob(f"{pattern}.lock"):
            lock.unlink()

    def remove_hook_branches(self, branch: str) -> None:
        pattern = f"refs/heads/{branch}{HOOK_BRANCH}*"
        self.remove_ref_locks(pattern)
        self.delete_refs(self.refs_matching(pattern))

    def _push_urls(self) -> list[str]:
        return [line for line in self.git("remote", "-v").splitlines() if line.endswith(" (push)")]


def within(path: str, places: Iterable[str]) -> bool:
    return any(f"{path}/".startswith(f"{place.rstrip('/')}/") for place in places)
