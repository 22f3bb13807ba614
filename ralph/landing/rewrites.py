"""Finding commits again after a rebase, an amend or a squash: by their marks, and else by their lines."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field

from ralph.git.command import Git
from ralph.git.lines import Lines, changed_lines, changed_paths
from ralph.git.log import Commit, Log
from ralph.landing.carried import NEARLY
from ralph.landing.marks import marks_in


@dataclass
class Rewrites:
    old: dict[str, Commit] = field(default_factory=dict)
    """The commits that are no longer there, each after its parents."""
    heirs: dict[str, Commit] = field(default_factory=dict)
    """For those of them that were found again, the commit that holds their change."""
    inexact: set[str] = field(default_factory=set)
    """Those of which some lines may have been left behind."""

    def is_whole(self, commit: Commit) -> bool:
        return commit.hash in self.heirs and commit.hash not in self.inexact

    def leading_to(self, tip: str | None) -> Iterator[Commit]:
        """Those of the old commits that the tip is or comes from."""
        wanted = {tip}
        for commit in reversed(self.old.values()):
            if commit.hash in wanted:
                wanted.update(commit.parents)
                yield commit

    def by_heir(self) -> dict[str, list[Commit]]:
        sources = defaultdict(list)
        for commit in self.old.values():
            if commit.hash in self.heirs:
                sources[self.heirs[commit.hash].hash].append(commit)
        return sources


def find_rewrites(
    git: Git, commits: Iterable[str], tip: str, amendable: Collection[str], hollow: Collection[tuple[str, str]]
) -> Rewrites:
    """What has become of the commits, and of all that they came from, in the history of `tip`."""
    found = Rewrites(Log(git, commits, [tip]).in_order())
    if not found.old:
        return found
    new = [each for each in Log(git, [tip], [next(iter(found.old))]).in_order().values() if len(each.parents) < 2]
    holders = {mark: each for each in new for mark in marks_in(each.message).own if (each.hash, mark) not in hollow}
    for commit in found.old.values():
        for mark in marks_in(commit.message).own & holders.keys():
            found.heirs[commit.hash] = holders[mark]
    if new and len(found.heirs) < len(found.old):
        _Matcher(git, found).match(_without_reverted_reverts(new), amendable)
    return found


def _without_reverted_reverts(commits: list[Commit]) -> list[Commit]:
    """Such a one fits any commit that removes the same lines, although they are back."""
    reverted = tuple(name for commit in commits for name in marks_in(commit.message).reverted)
    return [each for each in commits if not (marks_in(each.message).reverted and each.hash.startswith(reverted))]


class _Matcher:
    def __init__(self, git: Git, found: Rewrites) -> None:
        self._git = git
        self._found = found
        self._diffs = [diff for commit in found.old.values() if (diff := self._diff_of(commit))]
        self._paths = changed_paths(git, self._diffs)
        self._lines: dict[str, Lines] = {}

    def match(self, new: list[Commit], amendable: Collection[str]) -> None:
        self._paths |= changed_paths(self._git, (commit.hash for commit in new))
        wanted = {path for commit in self._left() for path in self._paths[commit.hash]}
        near = [commit for commit in new if self._paths[commit.hash] & wanted]
        if not near:
            return
        self._lines = changed_lines(self._git, [*self._diffs, *(commit.hash for commit in near)])
        for old, heir in self._found.heirs.items():
            self._lines.get(heir.hash, Counter()).subtract(self._lines.get(old, {}))
        for share in (1, NEARLY):
            for heir in near:
                self._take_what_fits(heir, share)
        for heir in (commit for commit in near if commit.hash in amendable):
            self._take_what_was_amended(heir)

    def _diff_of(self, commit: Commit) -> str | None:
        """A merge of the base stands for all that the branch had by then, with the conflicts as they were resolved.

        A merge of two sides of the branch stands for nothing.
        """
        if len(commit.parents) < 2:
            return commit.hash
        return next((f"{commit.hash} {parent}" for parent in commit.parents if parent not in self._found.old), None)

    def _left(self) -> list[Commit]:
        left = (commit for commit in self._found.old.values() if commit.hash not in self._found.heirs)
        return [commit for commit in left if commit.hash in self._paths]

    def _take_what_fits(self, heir: Commit, share: float) -> None:
        """The newest first: with its lines taken off the heir, those that it replaced are back."""
        left = self._left()
        named = marks_in(heir.message).own
        rest = self._lines[heir.hash].copy()
        unseen = Counter(key for commit in left for key, number in self._lines[commit.hash].items() if number > 0)
        fitting: dict[str, bool] = {}
        """Whether a line or a trailer of the heir's own speaks for each. A commit and its revert fit anywhere."""
        for commit in reversed(left):
            lines = self._lines[commit.hash]
            unseen.subtract(key for key, number in lines.items() if number > 0)
            # A line that one of these commits adds and a later one removes is in no squash.
            seen = Counter({key: n for key, n in lines.items() if n > 0 or unseen[key] <= 0 or len(commit.parents) > 1})
            if commit.hash in fitting or not self._fits(commit, seen, heir, rest, share):
                continue
            rest.subtract(lines)
            has_a_line = any(self._lines[heir.hash][key] * number > 0 for key, number in seen.items())
            fitting[commit.hash] = has_a_line or not named.isdisjoint(marks_in(commit.message).own)
            if len(commit.parents) > 1:
                fitting = {each.hash: False for each in self._found.leading_to(commit.hash)} | fitting
        if any(fitting.values()):
            self._lines[heir.hash] = rest
            self._found.heirs = dict.fromkeys(fitting, heir) | self._found.heirs
            self._found.inexact.update(fitting if share < 1 else ())

    def _fits(self, commit: Commit, seen: Lines, heir: Commit, rest: Lines, share: float) -> bool:
        if heir.committed < commit.authored and not marks_in(commit.message).stories:
            return False  # a person's commit may well do again what an earlier one did
        if seen:
            return _share_in(seen, rest) >= (share if len(commit.parents) < 2 else 1)
        # It only took out or reordered what the others wrote, so nothing in the heir speaks for it.
        lines = self._lines[commit.hash]
        is_possible = bool(lines) or self._paths[commit.hash] <= self._paths[heir.hash]
        return is_possible and commit.committed <= heir.committed and not any(rest[key] > 0 for key in lines)

    def _take_what_was_amended(self, heir: Commit) -> None:
        """With new words and new lines, it still has its author's time."""
        if marks_in(heir.message).own or heir in self._found.heirs.values():
            return
        for commit in self._left():
            if commit.authored == heir.authored and self._paths[commit.hash] & self._paths[heir.hash]:
                self._found.heirs[commit.hash] = heir
                self._found.inexact.add(commit.hash)
                return


def _share_in(lines: Lines, whole: Lines) -> float:
    """Of what it adds or of what it removes, whichever is less. A lone bracket counts for little."""
    shares = []
    for sign in (1, -1):
        wanted = {key: sign * number for key, number in lines.items() if sign * number > 0}
        there = sum(len(key[1]) * max(0, min(number, sign * whole[key])) for key, number in wanted.items())
        if wanted:
            shares.append(there / sum(len(key[1]) * number for key, number in wanted.items()))
    return min(shares)
