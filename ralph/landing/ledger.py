"""What git says is done: where each landed change is now, and from which commit the work goes on."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ralph.git.command import Git
from ralph.git.lines import changed_lines, changed_paths
from ralph.git.log import Commit, Log, existing
from ralph.git.refs import Tip, Tips
from ralph.landing.marks import NO_MARKS, marks_in
from ralph.landing.rewrites import Rewrites, find_rewrites
from ralph.landing.timeline import Effects, Place, Sought, Timeline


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
    reader = _Reader(git, log, sought, [tip for tip in (tips.own, last_tip) if tip])
    lines = {base: reader.line(base.commit) for base in bases}
    base = max(lines, key=lambda each: len(lines[each].places), default=None)
    in_base = lines[base].places if base else {}
    is_merged = bool(base and in_base and _is_merged(tips.own, lines[base].rewrites))
    start = base.commit if base and is_merged else tips.own
    own = reader.line(start, base).places if start and not is_merged else {}
    places = in_base | own
    has_more = tips.remote and tips.remote.commit != tips.own and len(places) < len(sought)
    on_remote = reader.line(tips.remote.commit).places if tips.remote and has_more else {}
    lacking = () if is_merged else in_base.keys() - own.keys()
    only_in_base = frozenset(change for change in lacking if not in_base[change].reverted_by)
    return Ledger(tips, base, places, start, is_merged, only_in_base, frozenset(on_remote.keys() - places.keys()))


def _newer(git: Git, local: Tip, remote: Tip | None = None) -> Tip:
    """A merge on the forge counts as soon as it is fetched."""
    is_behind = remote and remote.commit != local.commit and git.is_ancestor(local.commit, remote.commit)
    return remote if remote and is_behind else local


def _is_merged(tip: str | None, in_base: Rewrites) -> bool:
    return all(len(commit.parents) > 1 or in_base.is_whole(commit) for commit in in_base.leading_to(tip))


class _Reader:
    def __init__(self, git: Git, log: Log, sought: Sequence[Sought], old_tips: list[str]) -> None:
        self._git = git
        self._log = log
        self._old_tips = old_tips
        self._effects = Effects(sought)
        known = {*self._effects.holds, *self._effects.removes}
        self._stored = {*log.commits, *existing(git, known - log.commits.keys())}

    def line(self, tip: str, base: Tip | None = None) -> _Line:
        """With its base, the tip is the branch's, on which a person may have amended or undone by hand."""
        commits = self._log.ancestry(tip)
        own = commits.keys() - self._log.ancestry(base.commit).keys() if base else set()
        lost = [*self._lost(self._effects.holds, commits), *self._lost(self._effects.removes, commits)]
        old_tips = [old for old in self._old_tips if old != tip and (lost or not base)]
        rewrites = find_rewrites(self._git, [*lost, *old_tips], tip, own) if lost or old_tips else Rewrites()
        timeline = Timeline(self._log, self._effects)
        for older_than_the_log in (name for name in lost if name not in rewrites.old):
            timeline.take(older_than_the_log, older_than_the_log)
        sources = rewrites.by_heir()
        echoes = dict(self._echoes([commit for commit in commits.values() if commit.hash in own]))
        for commit in commits.values():
            for source in (*sources.get(commit.hash, ()), commit):
                timeline.read(source, commit.hash)
            if commit.hash in echoes:
                earlier, is_opposite = echoes[commit.hash]
                (timeline.revert if is_opposite else timeline.take)(earlier, commit.hash)
        return _Line(timeline.places, rewrites)

    def _lost(self, effects: dict[str, set[str]], commits: dict[str, Commit]) -> list[str]:
        """The commits with an effect that none of these is known to have."""
        present = {change for name in effects.keys() & commits.keys() for change in effects[name]}
        return [name for name, changes in effects.items() if changes - present and name in self._stored]

    def _echoes(self, own: list[Commit]) -> Iterator[tuple[str, tuple[str, bool]]]:
        """Each commit that silently takes a story's back line for line, or makes it again, with that one."""
        stories = {each.hash for each in own if each.hash in self._effects.holds or marks_in(each.message).changes}
        silent = {each.hash for each in own if marks_in(each.message) == NO_MARKS and len(each.parents) == 1} - stories
        if not (stories and silent):
            return
        earlier = defaultdict(list)
        pairs = []
        for name, paths in changed_paths(self._git, (each.hash for each in own)).items():
            if name in stories:
                earlier[frozenset(paths)].append(name)
            elif name in silent:
                pairs += [(name, story) for story in earlier[frozenset(paths)]]
        lines = changed_lines(self._git, {name for pair in pairs for name in pair}) if pairs else {}
        for name, story in pairs:
            opposite = {key: -number for key, number in lines[story].items()}
            if opposite and dict(lines[name]) in (dict(lines[story]), opposite):
                yield name, (story, dict(lines[name]) == opposite)
