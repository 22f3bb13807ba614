"""The commits that Ralph has made for one story, and where git last showed them."""

from dataclasses import dataclass, field

from ralph.landing.marks import is_revision
from ralph.store import events as e


@dataclass(slots=True)
class StoryCommit:
    change: str
    hashes: list[str]
    """All that it has had, the first first."""
    landing: e.Landing | None
    """None if another clone landed it."""
    at: float
    """When it landed, or was found."""
    claim: dict[str, str] = field(default_factory=dict)
    revisions: list[e.Revise] = field(default_factory=list)
    """What it was made for."""
    commit: str = ""
    """Where it is now. Empty if it is missing."""
    reverted_by: str = ""
    reverts: list[str] = field(default_factory=list)
    is_vouched_for: bool = False
    """A person has said that it was merged, so git is no longer asked."""

    @property
    def is_missing(self) -> bool:
        return not (self.commit or self.is_vouched_for)

    @property
    def is_in(self) -> bool:
        return not (self.is_missing or self.reverted_by)

    @property
    def last_seen(self) -> str:
        return self.commit or self.hashes[-1]

    def locate(self, event: e.Located) -> None:
        self.commit = event.commit
        self.reverted_by = event.reverted_by
        if event.commit and event.commit not in self.hashes:
            self.hashes.append(event.commit)
        if event.reverted_by and event.reverted_by not in self.reverts:
            self.reverts.append(event.reverted_by)


@dataclass(slots=True)
class StoryCommits:
    all: list[StoryCommit] = field(default_factory=list)
    given_up: set[str] = field(default_factory=set)
    """The changes that were gone when a person had the story built again."""
    is_reopened: bool = False
    is_built_anew: bool = False
    """Reopened by a person who can do without its commits. A revision needs them."""

    @property
    def present(self) -> list[StoryCommit]:
        return [each for each in self.all if each.is_in]

    @property
    def missing(self) -> list[StoryCommit]:
        return [] if self.is_built_anew else [each for each in self.all if each.is_missing]

    @property
    def undone_by(self) -> str:
        """A revision that is reverted leaves the story as it was before."""
        builds = [each for each in self.all if not is_revision(each.change)] or self.all
        return builds[-1].reverted_by if builds and not self.is_built_anew else ""

    @property
    def latest(self) -> StoryCommit | None:
        """There is one for as long as the story is done."""
        if not self.all or self.is_reopened or self.missing or self.undone_by:
            return None
        return self.present[-1]

    def add(self, commit: StoryCommit) -> None:
        if self.is_reopened:
            self.give_up_on_what_is_gone()
        self.all = [*(each for each in self.all if each.change != commit.change), commit]
        self.is_reopened = self.is_built_anew = False

    def locate(self, event: e.Located) -> None:
        for each in self.all:
            if each.change == event.change:
                each.locate(event)

    def vouch(self) -> None:
        for each in self.missing:
            each.is_vouched_for = True

    def take_out_the_vouched(self, revert: str) -> None:
        """Of the others, git will say so."""
        for each in self.present:
            if each.is_vouched_for:
                each.reverted_by = revert

    def give_up_on_what_is_gone(self) -> None:
        self.given_up.update(each.change for each in self.all if not each.is_in)
        self.all = self.present


def change_of(story: str, landing: e.Landing) -> str:
    return landing.change or unmarked_change(story, landing.commit)


def unmarked_change(story: str, commit: str) -> str:
    """For a commit of release 0.1.0, which has no change id."""
    return f"{commit[:12]}/{story.encode(errors='replace').hex()}"
