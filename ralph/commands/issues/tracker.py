"""Reading issues from GitHub. Nothing here writes to it."""

import functools
import re
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from ralph.errors import RalphError
from ralph.github import GitHub, RemoteError, own_words
from ralph.prd.markdown.blocks import Page

_PAGE = "per_page=100"
_REFERENCE = r"(?:(?:https://[\w.:-]+/)?([\w-]+/\.?[\w-][\w.-]*)(?:/issues/|/pull/|#)|#)(\d{1,9})\b"
_BLOCKED_BY = re.compile(
    rf"(?<!not )(?<!n't )(?<!longer )(?<!was )(?<!~~)\b(?:blocked[ -]by|depends on)\b"
    rf"(?:[\s*_:,&+-]|\[[ x]\]|and\b|issues?\b|\([^()\n]*\)|{_REFERENCE})*",
    re.IGNORECASE,
)
_HIDDEN = re.compile(r"(?ms)^(?:```|~~~).*?^(?:```|~~~)|`[^`\n]+`|(<!--(?:(?!<!--).)*?-->|^ {0,3}<!--.*?(?:-->|\Z))")


@dataclass(frozen=True)
class Issue:
    number: int
    title: str
    author: str
    body: str
    comments: list[str]
    """Those of people with write access, each with its author."""
    blockers: list[str]
    """Each is a number, or for another repository's open issue `OWNER/NAME#NUMBER`."""


class Tracker:
    def __init__(self, github: GitHub) -> None:
        self._github = github
        self._known: dict[int, Any] = {}
        self.may_write = functools.cache(self._may_write)
        self.passed_over: set[str] = set()
        """Those whose comments are left out."""

    def labelled(self, label: str) -> list[int]:
        """The open ones, the oldest first. GitHub lists pull requests among them."""
        listed = self._github.every(f"issues?state=open&labels={quote(label)}&{_PAGE}")
        self._known |= {each["number"]: each for each in listed}
        return sorted({each["number"] for each in listed if "pull_request" not in each})

    def require_an_issue(self, number: int) -> None:
        found = self._find(number)
        if not found or "pull_request" in found:
            raise RalphError(f"{self._github.name} has no issue #{number}. `gh issue list` shows those that are open.")

    def is_open(self, number: int) -> bool:
        found = self._find(number)
        return bool(found) and found["state"] == "open"

    def issue(self, number: int) -> Issue:
        found = self._find(number)
        body = _visible(found["body"])
        comments = self._comments(number) if found["comments"] else []
        blockers = [*self._linked_blockers(found), *self._named_blockers("\n\n".join([body, *comments]))]
        blockers = [each for each in dict.fromkeys(blockers) if each != str(number)]
        return Issue(number, found["title"], _login(found), body, comments, blockers)

    def _find(self, number: int) -> Any:
        """None for one that was deleted, or moved to another repository."""
        if number not in self._known:
            found = self._get_unless(f"issues/{number}", "404|410")
            self._known[number] = found if found and self._repository_of(found) is None else None
        return self._known[number]

    def _comments(self, number: int) -> list[str]:
        said = []
        for comment in self._github.every(f"issues/{number}/comments?{_PAGE}"):
            if not self.may_write(login := _login(comment)):
                self.passed_over.add(login)
            elif not comment.get("minimized") and (words := own_words(_visible(comment["body"]))):
                said.append(f"{login} has commented:\n{words}")
        return said

    def _may_write(self, login: str) -> bool:
        """Being a member or a collaborator is not enough. GitHub tells only those who may write themselves."""
        found = self._get_unless(f"collaborators/{quote(login)}/permission", "403|404")
        return bool(found) and found["permission"] in ("admin", "write")

    def _linked_blockers(self, found: Any) -> list[str]:
        if not (found.get("issue_dependencies_summary") or {}).get("total_blocked_by"):
            return []
        blockers = self._github.every(f"issues/{found['number']}/dependencies/blocked_by?{_PAGE}")
        places = ((self._repository_of(each), each) for each in blockers)
        return [
            f"{other}#{each['number']}" if other else str(each["number"])
            for other, each in places
            if not other or each["state"] == "open"
        ]

    def _named_blockers(self, text: str) -> list[str]:
        page = Page(text)
        prose = "".join(line for number, line in enumerate(page.lines) if number not in page.quoted)
        named = (each for phrase in _BLOCKED_BY.finditer(prose) for each in re.findall(_REFERENCE, phrase[0]))
        blockers = []
        for other, number in named:
            if other.lower() in ("", self._github.name.lower()):
                blockers.append(str(int(number)))
            elif (self._get_unless(f"issues/{number}", "404|410", other) or {}).get("state") == "open":
                blockers.append(f"{other}#{number}")
        return blockers

    def _repository_of(self, found: Any) -> str | None:
        """None for this one."""
        name = str(found["repository_url"]).partition("/repos/")[2]
        return None if name.lower() == self._github.name.lower() else name

    def _get_unless(self, path: str, statuses: str, other_repository: str = "") -> Any:
        try:
            return self._github.get(path, other_repository)
        except RemoteError as error:
            if "rate limit" in error.problem or not re.search(f"HTTP ({statuses})", error.problem):
                raise
        return None


def _visible(text: str | None) -> str:
    """Whoever has read the issue on GitHub has not seen its HTML comments."""
    return _HIDDEN.sub(lambda found: "" if found[1] else found[0], (text or "").replace("\r\n", "\n"))


def _login(said: Any) -> str:
    return str((said["user"] or {}).get("login", "ghost"))
