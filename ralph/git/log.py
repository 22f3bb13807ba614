"""A stretch of history, read in one call."""

import functools
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from ralph.git.command import Git

MAX_COMMITS = 20_000
_FORMAT = "--format=%H %at %ct %P%n%B"


class Commit(NamedTuple):
    hash: str
    authored: int
    committed: int
    parents: list[str]
    message: str


class Log:
    """The latest commits that the tips have, and that no commit in `without` has. Unknown ones are passed over."""

    def __init__(self, git: Git, tips: Iterable[str], without: Iterable[str] = ()) -> None:
        revisions = "".join([*(f"{tip}\n" for tip in tips), *(f"^{commit}\n" for commit in without)])
        options = (f"--max-count={MAX_COMMITS}", "--ignore-missing", "--no-show-signature", "--encoding=UTF-8", "-z")
        self.commits: dict[str, Commit] = {}
        # Given no revision at all, git would take HEAD.
        for entry in git.paths("log", *options, _FORMAT, "--stdin", "--default", "0" * 40, stdin=revisions):
            header, _, message = entry.partition("\n")
            name, authored, committed, *parents = header.rstrip().split(" ")
            self.commits[name] = Commit(name, int(authored or 0), int(committed or 0), parents, message)

    def ancestry(self, *tips: str | None) -> dict[str, Commit]:
        """The tips and all that they come from, each after its parents."""
        found: dict[str, Commit] = {}
        stack = [(tip, False) for tip in reversed(tips) if tip]
        while stack:
            name, has_parents = stack.pop()
            commit = self.commits.get(name)
            if not commit or name in found:
                continue
            if has_parents:
                found[name] = commit
            else:
                stack.append((name, True))
                stack += [(parent, False) for parent in reversed(commit.parents)]
        return found

    def in_order(self) -> dict[str, Commit]:
        return self.ancestry(*reversed(self.commits))


@functools.lru_cache(maxsize=2)
def shared_log(repository: Path, tips: tuple[str, ...], without: tuple[str, ...]) -> Log:
    """Projects that have not begun all look at the same commits."""
    return Log(Git(repository), tips, without)


def existing(git: Git, names: Iterable[str]) -> dict[str, str]:
    """The full hash of each that names a commit here."""
    asked = list(names)
    if not asked:
        return {}
    answers = git("cat-file", "--batch-check=%(objectname)", stdin="".join(f"{name}^{{commit}}\n" for name in asked))
    return {name: answer for name, answer in zip(asked, answers.split("\n"), strict=True) if " " not in answer}
