"""A worktree with a shell: running setup, hooks and checks there, and tidying up after them."""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache

from ralph.errors import Cancelled
from ralph.text import duration
from ralph.workspace import git
from ralph.workspace.detect import Declared
from ralph.workspace.environment import Environment
from ralph.workspace.results import Excerpt, Result, Verdict, judge
from ralph.workspace.shell import Shell
from ralph.workspace.worktree import Survey, Worktree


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
        commands = self.setup_for(declared)
        fingerprint = declared.fingerprint(commands)
        if not commands or fingerprint == worktree.products.fingerprint:
            return None
        failure = worktree.hook_setting = None  # tools such as husky install their hooks now
        try:
            results = (self._run(command, ["sh", "-c", command]) for command in commands)
            failure = next((result for result in results if result.exit_code), None)
        except Cancelled:
            fingerprint = ""
            raise
        finally:
            if (worktree.path / ".venv").is_dir():
                (worktree.path / ".venv/.gitignore").write_text("*\n")  # spares git a walk through it
            survey = worktree.survey()
            worktree.restore(survey.changed)
            made = survey.untracked + survey.ignored
            worktree.products.after_setup(made, worktree.empty_folders(), "" if failure else fingerprint)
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
        survey, self._leftovers = self._leftovers, Survey()
        made = [path for path in survey.untracked if not self.worktree.products.stays(path)]
        self.worktree.products.after_checks(survey.ignored, made)
        self.worktree.discard(made)

    def commit(self, base: str, message: str) -> tuple[str, str] | Result:
        """Commits the files on `base` with the repository's hooks. Returns the commit and its tree, or the failure."""
        worktree = self.worktree
        worktree.move_head(base)
        file = worktree.git_dir / "ralph-message"
        file.write_bytes(message.encode(errors="replace"))
        argv = ["git", *git.OPTIONS, "commit", "--quiet", "--allow-empty", "--cleanup=whitespace", "-F", str(file)]
        result = self._run("git commit", argv)
        self._leftovers = worktree.survey()
        if self._leftovers.changed:  # a hook has reformatted files
            worktree.stage(self._leftovers.changed)
            result = self._run("git commit", argv + ["--amend"] * (result.exit_code == 0))
            self._leftovers = worktree.survey()
            worktree.restore(self._leftovers.changed)
        self.tidy()
        if result.exit_code:
            return result
        worktree.at = worktree.git("rev-parse", "HEAD")
        return worktree.at, worktree.git.tree_of(worktree.at)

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
        return judge(label, ended.code, excerpt.text(), self.worktree.path)
