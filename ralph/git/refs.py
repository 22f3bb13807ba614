"""Where a repository's branches are, read at one moment."""

from dataclasses import dataclass
from typing import NamedTuple

from ralph.git.command import Git

_LOCAL, _REMOTE = "refs/heads/", "refs/remotes/"


class Tip(NamedTuple):
    name: str
    """As a person would type it."""
    commit: str
    branch: str
    """Without the remote."""


@dataclass(frozen=True)
class Tips:
    """All that decides what is done on one story branch."""

    branch: str
    local: str | None
    remote: Tip | None
    bases: list[tuple[Tip, ...]]
    """The branches that it may have been merged into, the likeliest first. Each has its remote's tip last."""

    @property
    def own(self) -> str | None:
        """With no local branch, the remote's counts."""
        return self.local or (self.remote.commit if self.remote else None)

    @property
    def commits(self) -> list[str]:
        others = [self.remote, *(tip for base in self.bases for tip in base)]
        return sorted({*filter(None, [self.local]), *(tip.commit for tip in others if tip)})


class Refs:
    def __init__(self, git: Git) -> None:
        self._commits: dict[str, str] = {}
        self._upstreams: dict[str, str] = {}
        self._defaults: list[str] = []
        self.current = ""
        """The branch that the user is on."""
        fields = "--format=%(HEAD)%00%(refname)%00%(objectname)%00%(symref:lstrip=3)%00%(upstream)"
        for line in git.output("for-each-ref", fields, _LOCAL, _REMOTE).split("\n")[:-1]:
            marker, ref, commit, default, upstream = line.split("\0")
            self._commits[ref] = commit
            self._upstreams[ref] = upstream
            if default and ref.startswith(_REMOTE):
                self._defaults.append(default)
            if marker == "*":
                self.current = ref.removeprefix(_LOCAL)
        self._defaults += ["main", "master", "trunk"]

    def tips(self, branch: str, target: str) -> Tips:
        """`target` is the branch that the work is meant for, if that is known."""
        default = next(filter(self._both, self._defaults), "")
        meant = next((name for name in (target, self.current) if name != branch and self._both(name)), "")
        names = [] if branch == default else dict.fromkeys(filter(None, [meant, default]))
        return Tips(branch, self._commits.get(_LOCAL + branch), self._remote(branch), list(map(self._both, names)))

    def _both(self, name: str) -> tuple[Tip, ...]:
        local = self._commits.get(_LOCAL + name)
        return tuple(tip for tip in (Tip(name, local, name) if local else None, self._remote(name)) if tip)

    def _remote(self, name: str) -> Tip | None:
        """Its upstream, else origin's, else that of the only remote that has one."""
        remote = (ref for ref in self._commits if ref.startswith(_REMOTE))
        namesakes = [ref for ref in remote if ref.removeprefix(_REMOTE).partition("/")[2] == name]
        likeliest = [self._upstreams.get(_LOCAL + name), f"{_REMOTE}origin/{name}"]
        found = [ref for ref in likeliest if ref in namesakes][:1] or namesakes
        return Tip(found[0].removeprefix(_REMOTE), self._commits[found[0]], name) if len(found) == 1 else None
