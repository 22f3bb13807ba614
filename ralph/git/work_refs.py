"""The refs on which Ralph keeps work that has not landed. All checkouts of a repository share them."""

import re
from collections.abc import Iterable

from ralph.git.repository import Repository

CONFLICT = "+conflict-"
UNMERGED = "+unmerged-"
_SAVED_BY = "ralph: work of "


class WorkRefs:
    """One checkout's, for one project. The reflog says whose a ref is."""

    def __init__(self, repository: Repository, project: str) -> None:
        self._repository = repository
        self._git = repository.git
        self._prefix = f"refs/ralph/{project}"
        self._kept = f"refs/ralph-landed/{project}"
        is_linked = repository.own_dir != repository.common_dir
        self._checkout = f"checkout-{ref_part(repository.own_dir.name)}" if is_linked else "first-checkout"
        self._claimed: dict[str, str] = {}

    def save(self, story: str, commit: str) -> str:
        """Returns the ref."""
        ref = self._claimed.get(story, self._plain(story))
        if story not in self._claimed and self._git.ask(*self._update(ref, commit), "") is not None:
            return self._claimed.setdefault(story, ref)
        if story not in self._claimed and ref in self._of_other_checkouts():
            ref += f"+{self._checkout}"
        self._git(*self._update(ref, commit))
        return self._claimed.setdefault(story, ref)

    def save_conflict(self, story: str, commit: str, tree: str, has_markers: bool) -> str:
        """For the story's side. Without markers nothing shows that it was used, so it outlasts the story."""
        ref = f"{self._plain(story)}{CONFLICT if has_markers else UNMERGED}{tree[:8]}"
        self._git(*self._update(ref, commit))
        return ref

    def drop(self, stories: Iterable[str]) -> None:
        names = set(map(self._plain, stories))
        present = self._repository.refs_matching(self._prefix)
        spent = {ref for ref in present if ref.partition("+")[0] in names and UNMERGED not in ref}
        if spent:
            self._repository.delete_refs(spent - self._of_other_checkouts())

    def keep(self, tip: str) -> None:
        """So that git does not prune what landed, once the branch is reset or deleted."""
        self._git.ask(*self._update(self._kept, tip))

    def remove_locks(self) -> None:
        for pattern in (f"{self._prefix}/*", self._kept):
            self._repository.remove_ref_locks(pattern)

    def _plain(self, story: str) -> str:
        return f"{self._prefix}/{ref_part(story)}"

    def _update(self, ref: str, commit: str) -> tuple[str, ...]:
        return "update-ref", "--no-deref", "--create-reflog", "-m", _SAVED_BY + self._checkout, ref, commit

    def _of_other_checkouts(self) -> set[str]:
        reflogs = self._git.ask("log", "--walk-reflogs", "--format=%gD %gs", f"--glob={self._prefix}") or ""
        entries = re.findall(rf"(?m)^(\S+)@\{{.*\}} {_SAVED_BY}(\S+)$", reflogs)
        return {ref for ref, checkout in entries if checkout != self._checkout}


def ref_part(name: str) -> str:
    unsafe = r"[^A-Za-z0-9_.-]|^\.|\.(?=\.|$|lock$)"
    return re.sub(unsafe, lambda found: f"%{ord(found[0]):02X}", name)[:200]
