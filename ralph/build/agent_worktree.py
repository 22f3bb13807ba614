"""The worktree that an agent works in, and taking all that it did there as one commit.

A lease is written to disk before the call, and ended once the work is on a ref. A later run therefore
finds and saves the work of one that died at any moment in between.
"""

import shutil
from pathlib import Path

from ralph import files
from ralph.build.agent_git import AgentGit
from ralph.build.call import Answer
from ralph.build.commit_filter import CommitFilter
from ralph.build.commit_rules import CommitRules
from ralph.build.extras import SetupFiles
from ralph.build.left_out import free_place
from ralph.git.command import GitError
from ralph.git.patch import Patch, make_patch
from ralph.git.worktree import Status, Worktree
from ralph.model import Model


class Lease(Model):
    version: int = 1
    story: str
    base: str
    committer: str
    at: int = 0
    """When it began, by the disk's clock."""
    setup: SetupFiles | None = None
    """Release 0.1.0 wrote neither this nor `at`."""
    claim: dict[str, str] | None = None
    """The status block, once the agent has said COMPLETE."""
    left_out: list[str] = []


class Work(Model):
    patch: Patch | None = None
    """None if no call was made, or if git could take nothing of what it did."""
    left_out: list[str] = []
    generated: list[str] = []
    """Build output and dependencies that the agent made, which are not committed."""
    refused: list[str] = []
    """What git could not check out or store, and why."""
    answer: Answer | None = None
    block: dict[str, str] = {}
    """The answer's status block."""


class AgentWorktree:
    def __init__(self, worktree: Worktree) -> None:
        self._worktree = worktree
        self._git = worktree.git
        self._lease_file = worktree.git_dir / "ralph-loan.json"
        self._private = worktree.private

    def lease(self) -> Lease | None:
        """There is one for as long as the worktree may hold work that is on no ref."""
        if not (self._lease_file.exists() and self._worktree.path.is_dir()):
            return None
        return Lease.from_json(self._lease_file.read_bytes())

    def begin(self, lease: Lease) -> Lease:
        return self.amend(lease, at=(self._private.folder / "HEAD").stat().st_ctime_ns)  # the last file written

    def amend(self, lease: Lease, **news: object) -> Lease:
        lease = lease.model_copy(update=news)
        files.write_atomically(self._lease_file, lease.to_json().encode())
        return lease

    def end(self) -> None:
        self._lease_file.unlink(missing_ok=True)
        files.sync_folder(self._lease_file.parent)  # or, after a power cut, the emptied folder would count as work
        self._worktree.clear()

    def collect(self, lease: Lease, rules: CommitRules, aside: Path) -> Work:
        """What is left out of the commit is moved to `aside`. Safe to repeat after a crash."""
        self._worktree.repair()
        left_out = list(lease.left_out)

        def tell(reasons: list[str]) -> None:
            left_out.extend(reason for reason in reasons if reason not in left_out)
            self.amend(lease, left_out=left_out)

        try:
            lease = self._upgrade(lease)
            assert lease.setup
            commit_filter = CommitFilter(self._worktree, rules, lease.setup, aside, tell)
            agent_git = AgentGit(self._worktree, lease.base, lease.committer)
            agent_git.undo_sparse_checkout()
            agent_git.return_to_own_commit(commit_filter.new_files)
            for name, what, content in agent_git.stranded():
                tell([f"{name} ({what})"])
                files.write_atomically(free_place(aside, name), content)
            base = agent_git.base()
            commit_filter.stage(self._survey(commit_filter, lease.at), agent_git.added_files(), base)
        except GitError as error:
            self._worktree.require_healthy(error)
            return self._set_all_aside(error.problem, aside, left_out)
        except (PermissionError, RecursionError) as error:
            return self._set_all_aside(str(error), aside, left_out)
        patch = make_patch(self._git, self._git("write-tree"), base)
        return Work(patch=patch, left_out=left_out, generated=commit_filter.generated, refused=commit_filter.refused)

    def _upgrade(self, lease: Lease) -> Lease:
        """Release 0.1.0 let the agent use Ralph's own HEAD and index, and kept the first index beside them."""
        saved_index = self._worktree.git_dir / "ralph-index"
        if saved_index.exists():
            if not self._private.exists():
                self._worktree.make_private(self._git("rev-parse", "HEAD"))
            (self._private.folder / "logs").mkdir(exist_ok=True)
            self._worktree.detach()
            saved_index.replace(self._worktree.git_dir / "index")
        if lease.setup:
            return lease
        # Only setup's files lay beside the commit's, so their age tells them apart.
        at = self._lease_file.stat().st_mtime_ns
        return self.amend(lease, at=at, setup=SetupFiles.of(self._worktree).older_than(self._worktree.path, at))

    def _survey(self, commit_filter: CommitFilter, leased_at: int) -> Status:
        commit_filter.set_aside_submodule_changes()
        status = self._worktree.status()
        while commit_filter.unnest(status):
            status = self._worktree.status()
        status.changed = [path for path in status.changed if not self._only_seems_changed(path, leased_at)]
        return status

    def _only_seems_changed(self, path: str, leased_at: int) -> bool:
        """Git calls an untouched file changed when its line endings do not fit .gitattributes."""
        file = self._worktree.path / path
        if not file.is_file() or file.lstat().st_ctime_ns > leased_at:
            return False
        return self._git.ask("hash-object", "--no-filters", "--", path) == self._git.resolve(f":0:{path}")

    def _set_all_aside(self, problem: str, aside: Path, left_out: list[str]) -> Work:
        """Or every later run would stumble over the same files."""
        self._worktree.repair()
        copy = Path(shutil.move(self._worktree.path, free_place(aside, "whole-worktree")))
        if not files.is_real_folder(copy / ".git"):  # the private repository has the agent's commits
            files.delete(copy / ".git")
        return Work(left_out=[*left_out, "all of one call's work (git cannot read it)"], refused=[problem])
