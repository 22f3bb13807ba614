"""Going through a history from its oldest commit, to see what each brings in and takes out. No I/O."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ralph.git.log import Commit, Log
from ralph.landing.marks import marks_in

_SHORT = 7


class Sought(NamedTuple):
    """One commit of a story's."""

    change: str
    title: str
    commits: Sequence[str]
    """All that are known to have held it."""
    reverts: Sequence[str] = ()
    """All that are known to have taken it out."""


class Place(NamedTuple):
    commit: str
    reverted_by: str = ""


class Effects:
    """The changes that each commit is known to hold or to take out. What one history shows holds in any other."""

    def __init__(self, sought: Iterable[Sought]) -> None:
        self.titles: dict[str, str] = {}
        self.holds: defaultdict[str, set[str]] = defaultdict(set)
        self.removes: defaultdict[str, set[str]] = defaultdict(set)
        self.hollow: set[tuple[str, str]] = set()
        """Each commit whose trailer is not believed, with that change."""
        for each in sought:
            self.titles[each.change] = each.title
            for commit in each.commits:
                self.holds[commit].add(each.change)
            for commit in each.reverts:
                self.removes[commit].add(each.change)

    def named(self, start: str) -> str:
        """A message may give only the start of a hash."""
        known = (*self.holds, *self.removes)
        return next((commit for commit in known if len(start) >= _SHORT and commit.startswith(start)), start)


class Timeline:
    def __init__(self, log: Log, effects: Effects) -> None:
        self.places: dict[str, Place] = {}
        self._log = log
        self._effects = effects

    def take(self, source: str, at: str) -> None:
        """Does what the commit `source` is known to do, which `at` is or was made from."""
        removed = set(self._effects.removes.get(source, ()))
        self._add(set(self._effects.holds.get(source, ())), at)
        self._remove(removed, at)

    def read(self, commit: Commit, sources: Iterable[Commit]) -> None:
        """Likewise, and what the messages say. What it was once found to take out, it does, whatever its sources."""
        removed = set(self._effects.removes.get(commit.hash, ()))
        for source in (*sources, commit):
            self._read(source, commit.hash)
        self._remove(removed, commit.hash)

    def _read(self, source: Commit, at: str) -> None:
        marks = marks_in(source.message)
        for change in marks.changes:
            if change in self._effects.titles and (source.hash, change) not in self._effects.hollow:
                self._effects.holds[source.hash].add(change)
        self.take(source.hash, at)
        self._remove(marks.undone, at)
        unknown = [name for name in marks.reverted if not self.revert(self._effects.named(name), at)]
        if unknown:  # a rebase has given the reverted commit another hash
            self._remove(self._titled(marks.reverted_subjects), at)

    def revert(self, commit: str, at: str) -> bool:
        """False if nothing is known of that commit."""
        brought = set(self._effects.holds.get(commit, ()))
        reverted = self._log.commits.get(commit)
        if reverted and len(reverted.parents) > 1:
            side = self._log.ancestry(commit).keys() - self._log.ancestry(reverted.parents[0]).keys()
            brought |= {change for change, place in self.places.items() if place.commit in side}
        removed = set(self._effects.removes.get(commit, ()))
        self._remove(brought - removed, at)
        self._add(removed - brought, at)
        return bool(reverted or brought or removed)

    def _add(self, changes: Iterable[str], at: str) -> None:
        for change in changes:
            self.places[change] = Place(at)
            self._effects.holds[at].add(change)
            if at in self._effects.removes:
                self._effects.removes[at].discard(change)

    def _remove(self, changes: Iterable[str], at: str) -> None:
        for change in filter(self.places.__contains__, changes):
            self.places[change] = self.places[change]._replace(reverted_by=at)
            self._effects.removes[at].add(change)

    def _titled(self, subjects: Sequence[str]) -> list[str]:
        endings = ((change, f" {self._effects.titles[change].rstrip('. ')}") for change in self.places)
        return [change for change, ending in endings if any(f" {subject}".endswith(ending) for subject in subjects)]
