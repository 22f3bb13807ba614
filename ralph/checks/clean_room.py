"""A worktree with a shell: running setup, hooks and checks there, and tidying up after them."""

import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache

from ralph.build.agent_worktree import Work
from ralph.checks.environment import Environment
from ralph.checks.results import Excerpt, Result, Verdict, judge
from ralph.ecosystems.detect import Declared
from ralph.errors import Cancelled
from ralph.git import command as git
from ralph.git.worktree import Survey, Worktree
from ralph.process.shell import Shell
from ralph.text import duration

UPDATE_SUBMODULES = "git submodule update --init --recursive --force"


@dataclass
class Workbench:
    """One attempt's use of a worker."""

    worktree: Worktree
    shell: Shell
    environment: Environment
    variables: dict[str, str]
    setup_for: Callable[[Declared], list[str]]
    seconds: float
    note: Callable[[str], None]
    stop: Callable[[], bool]
    _leftovers: Survey = field(default_factory=Survey)

    def env(self) -> dict[str, str]:
        return self.environment.inside(self.worktree.path) | self.variables

    def declared(self) -> Declared:
        return Declared(self.worktree.path, cache(lambda: self.worktree.git.paths("ls-files", "-z")))

    def setup(self) -> Result | None:
        """Installs dependencies unless that was done for these manifests. Returns the failure, if any."""
        worktree, declared = self.worktree, self.declared()
        self._copy_included()
        if worktree.submodules() and (failure := self._first_failure([UPDATE_SUBMODULES])):
            return failure
        commands = self.setup_for(declared)
        if not commands or declared.fingerprint(commands) == worktree.products.fingerprint:
            return None
        worktree.hook_setting = None  # tools such as husky install their hooks now
        succeeded = False
        try:
            failure = self._first_failure(commands)
            succeeded = failure is None
        finally:
            if (worktree.path / ".venv").is_dir():
                (worktree.path / ".venv/.gitignore").write_text("*\n")  # spares git a walk through it
            survey = worktree.survey()
            worktree.restore(survey.changed)
            fingerprint = declared.fingerprint(commands) if succeeded else ""
            worktree.products.after_setup(survey.untracked + survey.ignored, worktree.empty_folders(), fingerprint)
        return failure

    def check(self, command: str, wrapper: Sequence[str] = ()) -> Result:
        """Call `tidy` after the last of a round. Until then, a check can use what an earlier one built."""
        at, self.worktree.at = self.worktree.at, None
        result = self._run(command, [*wrapper, "sh", "-c", command])
        self.worktree.repair()
        self._leftovers = survey = self.worktree.survey()
        if at and (survey.head != at or survey.staged or survey.attached):
            self.worktree.git("checkout", "--quiet", "--force", "--detach", at)
        else:
            self.worktree.restore(survey.changed)  # or the next check would judge another tree
        self.worktree.at = at
        return result

    def tidy(self) -> None:
        made, self._leftovers = self.worktree.leftovers(self._leftovers), Survey()
        self.worktree.products.after_checks(made)
        self.worktree.discard(made)

    def commit(self, work: Work, message: str, branch: str) -> tuple[str, str] | Result:
        """Commits the work again, with the repository's hooks. Returns the commit and its tree, or the failure."""
        worktree = self.worktree
        file = worktree.git_dir / "ralph-message"
        file.write_bytes(message.encode(errors="replace"))
        argv = ["git", *git.OPTIONS, "-c", f"core.hooksPath={worktree.hooks()[0]}", "commit", "--quiet"]
        argv += ["--allow-empty", "--cleanup=whitespace", "-F", str(file)]
        with self._on_branch(branch, work.base):
            result = self._run("git commit", argv)
            if reformatted := worktree.survey().changed:
                worktree.stage(reformatted)
                result = self._run("git commit", argv + ["--amend"] * (result.exit_code == 0))
            # A hook that runs `git add -A` sweeps up what setup made.
            added = worktree.git.paths("diff-index", "--cached", "-z", "--name-only", "--diff-filter=A", work.tree)
            if not result.exit_code and (swept_up := git.nul_separated(filter(worktree.products.stays, added))):
                worktree.git("update-index", "--force-remove", "-z", "--stdin", stdin=swept_up)
                worktree.git("commit", "--quiet", "--amend", "--no-edit", "--allow-empty")
        self._leftovers = survey = worktree.survey()
        worktree.restore(survey.changed)
        self.tidy()
        if result.exit_code:
            return result
        worktree.at = None if survey.staged else survey.head
        return survey.head, worktree.git.tree_of(survey.head)

    @contextmanager
    def _on_branch(self, branch: str, commit: str) -> Iterator[None]:
        """Many hooks read the branch's name, and fail without one."""
        worktree, ref = self.worktree, f"refs/heads/{branch}"
        worktree.at = None
        worktree.git("update-ref", ref, commit)
        worktree.git("symbolic-ref", "HEAD", ref)
        try:
            yield
        finally:
            worktree.repair()
            worktree.move_head(worktree.git("rev-parse", "HEAD"))
            worktree.git("update-ref", "-d", ref)

    def _first_failure(self, commands: list[str]) -> Result | None:
        """A command whose manifest no story has written yet is no failure."""
        results = (self._run(command, ["sh", "-c", command]) for command in commands)
        return next((result for result in results if result.verdict == Verdict.FAILED), None)

    def _copy_included(self) -> None:
        repository, products = self.worktree.repository, self.worktree.products
        for path in repository.included:
            (self.worktree.path / path).parent.mkdir(parents=True, exist_ok=True)
            (self.worktree.path / path).unlink(missing_ok=True)
            shutil.copy2(repository.root / path, self.worktree.path / path)
        if not all(map(products.stays, repository.included)):
            products.after_setup(repository.included, (), products.fingerprint)

    def _run(self, label: str, argv: list[str]) -> Result:
        excerpt = Excerpt()
        self.note(f"$ {label}")
        ended = self.shell.run(
            argv,
            self.worktree.path,
            self.env() | {"CI": "true"},
            lambda line: self.note(f"  {excerpt.add(line)}"),
            seconds=self.seconds,
            stop=self.stop,
        )
        if ended.stopped:
            raise Cancelled
        if ended.timed_out:
            why = f"[timed out after {duration(self.seconds)}; check_timeout sets the limit]"
            return Result(label, Verdict.FAILED, ended.code or 124, f"{excerpt.text()}\n{why}".strip())
        return judge(label, ended.code, excerpt, self.worktree.path)
