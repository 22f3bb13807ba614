"""What git says is done: where each landed change is now, and from which commit the work goes on."""

import itertools
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ralph.git.command import Git
from ralph.git.lines import changed_lines, changed_paths
from ralph.git.log import Commit, Log, existing
from ralph.git.refs import Tip, Tips
from ralph.landing.carried import has_every_line, hollow
from ralph.landing.marks import marks_in
from ralph.landing.rewrites import Rewrites, find_rewrites
from ralph.landing.timeline import Effects, Place, Sought, Timeline

_MOST_ECHOES = 1000
"""The latest commits that are compared with the stories', for a revert that does not say what it is."""


@dataclass(frozen=True)
class Ledger:
    tips: Tips
    base: Tip | None
    places: dict[str, Place]
    """By change. One that is neither on the branch nor in the base has none."""
    start: str | None
    """Where the next story begins. None leaves that to the user's checkout."""
    is_merged: bool = False
    """The base has all that the branch has."""
    is_remote_merged: bool = False
    """And what others have pushed on top of that."""
    squashed: str = ""
    """Short of that, the latest commit of the branch that the base has taken in under another hash."""
    undone_since: tuple[str, ...] = ()
    """The changes in that squash which the branch has taken out again."""
    only_in_base: frozenset[str] = frozenset()
    only_on_remote: frozenset[str] = frozenset()


class _Line(NamedTuple):
    """The history of one tip."""

    places: dict[str, Place]
    rewrites: Rewrites


def read_ledger(git: Git, log: Log, tips: Tips, sought: Sequence[Sought], last_tip: str | None) -> Ledger:
    """`last_tip` is where Ralph last saw the branch."""
    bases = [_newer(git, *base) for base in tips.bases]
    if not sought:
        return Ledger(tips, next(iter(bases), None), {}, tips.own)
    theirs = tips.remote.commit if tips.remote and tips.remote.commit != tips.own else None
    ahead = theirs if tips.own in log.ancestry(theirs) else None
    reader = _Reader(git, log, sought, last_tip)
    own = reader.branch(tips.own, bases) if tips.own else {}
    lines = {base: reader.base(base.commit, tips.own, ahead) for base in bases}
    base = max(lines, key=lambda each: len(lines[each].places), default=None)
    in_base, rewrites = lines[base] if base else ({}, Rewrites())
    as_landed = {each.commits[0] for each in sought}
    is_merged = bool(in_base) and _is_merged(git, tips.own, rewrites, as_landed)
    places = in_base if is_merged else in_base | own
    lacking = () if is_merged else in_base.keys() - own.keys()
    on_remote = reader.branch(theirs, bases) if theirs and len(places) < len(sought) else {}
    squashed = "" if is_merged else _squashed_part(git, tips.own, rewrites, as_landed)
    unmerged = rewrites.old.keys() - rewrites.heirs.keys() if squashed else ()
    return Ledger(
        tips,
        base,
        places,
        start=base.commit if base and is_merged else tips.own,
        is_merged=is_merged,
        is_remote_merged=bool(is_merged and ahead) and _is_merged(git, ahead, rewrites, as_landed),
        squashed=squashed,
        undone_since=tuple(change for change in in_base if places[change].reverted_by in unmerged),
        only_in_base=frozenset(change for change in lacking if not in_base[change].reverted_by),
        only_on_remote=frozenset(on_remote.keys() - places.keys()),
    )


def _newer(git: Git, local: Tip, remote: Tip | None = None) -> Tip:
    """A merge on the forge counts as soon as it is fetched."""
    is_behind = remote and remote.commit != local.commit and git.is_ancestor(local.commit, remote.commit)
    return remote if remote and is_behind else local


def _is_merged(git: Git, tip: str | None, in_base: Rewrites, as_landed: set[str]) -> bool:
    """A commit that a person has amended may have more than the one with its trailer that was merged."""
    commits = [commit for commit in in_base.leading_to(tip) if len(commit.parents) < 2]
    if not all(map(in_base.is_whole, commits)):
        return False
    amended = [each.hash for each in commits if marks_in(each.message).changes and each.hash not in as_landed]
    return has_every_line(git, {each.hash: in_base.heirs[each.hash].hash for each in commits}, amended)


def _squashed_part(git: Git, tip: str | None, in_base: Rewrites, as_landed: set[str]) -> str:
    """Empty too if the branch has merged the base since, so that git knows of it."""
    whole = set()
    latest = ""
    for commit in reversed(list(in_base.leading_to(tip))):
        has_whole_parents = all(parent in whole or parent not in in_base.old for parent in commit.parents)
        if has_whole_parents and (in_base.is_whole(commit) or len(commit.parents) > 1):
            whole.add(commit.hash)
            latest = commit.hash if in_base.is_whole(commit) else latest
    if not (tip and latest) or git.is_ancestor(in_base.heirs[latest].hash, tip):
        return ""
    return latest if _is_merged(git, latest, in_base, as_landed) else ""


class _Reader:
    def __init__(self, git: Git, log: Log, sought: Sequence[Sought], last_tip: str | None) -> None:
        self._git = git
        self._log = log
        self._last_tip = last_tip or ""
        self._effects = Effects(sought)
        known = {*self._effects.holds, *self._effects.removes}
        self._stored = {*log.commits, *existing(git, {*known, *filter(None, [last_tip])} - log.commits.keys())}
        self._originals = {each.change: each.commits[0] for each in sought if each.commits[0] in self._stored}
        self._examined: set[str] = set()
        self._examine(log.commits)

    def branch(self, tip: str, bases: Sequence[Tip]) -> dict[str, Place]:
        """On which a person may have amended what no base has."""
        commits = self._log.ancestry(tip)
        own = commits.keys() - self._log.ancestry(*(base.commit for base in bases)).keys()
        return self._read(tip, commits, self._lost(commits), own).places

    def base(self, tip: str, branch: str | None, ahead: str | None) -> _Line:
        """The branch as it is goes first and alone, or an earlier form of it would vie for the same lines."""
        commits = self._log.ancestry(tip)
        line = self._read(tip, commits, [each for each in (branch, ahead) if each and each != tip])
        if lost := self._lost(commits | line.rewrites.old):
            return line._replace(places=self._read(tip, commits, lost).places)
        return line

    def _read(self, tip: str, commits: dict[str, Commit], old: list[str], amendable: Collection[str] = ()) -> _Line:
        """Looks for the `old` commits, and all that they came from."""
        rewrites = find_rewrites(self._git, old, tip, amendable, self._effects.hollow) if old else Rewrites()
        self._examine(rewrites.old)
        timeline = Timeline(self._log, self._effects)
        for older_than_the_log in (name for name in old if name not in rewrites.old and name not in commits):
            timeline.take(older_than_the_log, older_than_the_log)
        sources = rewrites.by_heir()
        echoes = dict(self._echoes(list(commits.values()), sources.keys()))
        for commit in commits.values():
            timeline.read(commit, sources.get(commit.hash, ()))
            if commit.hash in echoes:
                earlier, is_opposite = echoes[commit.hash]
                (timeline.revert if is_opposite else timeline.take)(earlier, commit.hash)
        return _Line(timeline.places, rewrites)

    def _examine(self, commits: dict[str, Commit]) -> None:
        """Before a trailer is believed where Ralph has not seen it."""
        holds = self._effects.holds
        new = (commit for name, commit in commits.items() if name not in self._examined)
        unseen = [each for each in new if not holds.get(each.hash, set()).issuperset(marks_in(each.message).changes)]
        self._effects.hollow.update(hollow(self._git, unseen, self._originals))
        self._examined.update(commits)

    def _lost(self, commits: dict[str, Commit]) -> list[str]:
        """The commits with an effect that none of these is known to have, and the branch that they were on."""
        lost = []
        for effects in (self._effects.holds, self._effects.removes):
            present = {change for name in effects.keys() & commits.keys() for change in effects[name]}
            lost += [name for name, changes in effects.items() if changes - present and name in self._stored]
        return [*lost, self._last_tip] if lost and self._last_tip in self._stored else lost

    def _echoes(self, commits: list[Commit], heirs: Iterable[str]) -> Iterator[tuple[str, tuple[str, bool]]]:
        """Each commit of a person's that takes a story's back line for line, or makes it again, with that one."""
        stories = {*heirs, *(commit for commit, changes in self._effects.holds.items() if changes)}
        later = list(itertools.dropwhile(lambda each: each.hash not in stories, commits))
        plain = (each for each in later if len(each.parents) == 1 and each.hash not in stories)
        silent = set([each.hash for each in plain if not marks_in(each.message).own][-_MOST_ECHOES:])
        if not silent:
            return
        earlier = defaultdict(list)
        pairs = []
        compared = (each.hash for each in later if each.hash in stories or each.hash in silent)
        for name, paths in changed_paths(self._git, compared).items():
            if name in stories:
                earlier[frozenset(paths)].append(name)
            else:
                pairs += [(name, story) for story in earlier[frozenset(paths)]]
        lines = changed_lines(self._git, {name for pair in pairs for name in pair}) if pairs else {}
        for name, story in pairs:
            opposite = {key: -number for key, number in lines[story].items()}
            if opposite and dict(lines[name]) in (dict(lines[story]), opposite):
                yield name, (story, dict(lines[name]) == opposite)
