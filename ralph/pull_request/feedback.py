"""What a pull request asks for: its failed checks, and the open comments of people who may write to the repository."""

import contextlib
import functools
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from ralph.pull_request.github import GitHub, Pull, RemoteError
from ralph.text import fenced, last_that_fit, one_line, printable

_QUERY = """
query($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) {
    pullRequest(number: $number) {
      reviewThreads(first: 50, after: $after) {
        pageInfo { hasNextPage endCursor }
        nodes { isResolved path line comments(first: 100) { nodes { databaseId state ...said } } }
      }
      latestOpinionatedReviews(first: 100) { nodes { databaseId state ...said } }
      comments(last: 100) { nodes { ...said } }
    }
  }
}
fragment said on Comment { body viewerDidAuthor author { login } }
"""
_ANSWERS = re.compile(r"^<!-- ralph: (\S+) -->\s*\Z", re.MULTILINE)
_FAILED = ("failure", "timed_out", "error")
_LOG_BYTES = 12_000
_MAX_JOBS = 4


@dataclass(frozen=True)
class Wish:
    source: str
    """The same wish always has the same one, and Ralph's answer names it."""
    text: str
    path: str = ""
    line: int | None = None
    thread: int | None = None
    """The comment to answer under."""


@dataclass(frozen=True)
class Failure:
    """Of one check."""

    name: str
    summary: str
    job: int | None = None


class Feedback:
    def __init__(self, github: GitHub, pull: Pull) -> None:
        self.passed_over: set[str] = set()
        """Those who have commented, and may not write."""
        self._github = github
        self._pull = pull
        self._may_write: Callable[[str], bool] = functools.cache(github.may_write)

    def comments(self) -> list[Wish]:
        """Those that have no answer yet."""
        pages = list(self._pages())
        threads = (thread for page in pages for thread in page["reviewThreads"]["nodes"] if not thread["isResolved"])
        answered = set(map(self._answered_by, pages[0]["comments"]["nodes"]))
        reviews = (self._of_review(review) for review in pages[0]["latestOpinionatedReviews"]["nodes"])
        wishes = filter(None, [*map(self._of_thread, threads), *reviews])
        return [wish for wish in wishes if wish.source not in answered]

    def failures(self) -> list[Failure] | None:
        """None until every check of the latest commit has ended."""
        commit = f"commits/{self._pull.head}"
        runs = self._github.get(f"{commit}/check-runs?per_page=100")["check_runs"]
        statuses = self._github.get(f"{commit}/status?per_page=100")["statuses"]
        states = [*(run["conclusion"] or "pending" for run in runs), *(status["state"] for status in statuses)]
        if not states or "pending" in states:
            return None
        failed = [_failure_of(run) for run in runs if run["conclusion"] in _FAILED]
        return failed + [Failure(s["context"], s["description"] or "") for s in statuses if s["state"] in _FAILED]

    def wish_to_mend(self, failures: list[Failure]) -> Wish:
        shown = failures[:_MAX_JOBS]
        parts = [f"Fix what fails in CI: {one_line(', '.join(failure.name for failure in failures))}"]
        for failure in shown:
            lines = printable(self._log_of(failure) or failure.summary).splitlines()
            end = "\n".join(last_that_fit([line[:500] for line in lines], _LOG_BYTES // len(shown)))
            parts.append(f"The end of the output of {one_line(failure.name)}:\n{fenced(end)}")
        return Wish(ci_source(self._pull.head), "\n\n".join(parts))

    def answer(self, wish: Wish, text: str) -> None:
        number = self._pull.number
        path = f"pulls/{number}/comments/{wish.thread}/replies" if wish.thread else f"issues/{number}/comments"
        self._github.send("POST", path, body=f"{text}\n\n<!-- ralph: {wish.source} -->")

    def _pages(self) -> Iterator[Any]:
        page = {"hasNextPage": True, "endCursor": None}
        while page["hasNextPage"]:
            found = self._github.query(_QUERY, number=self._pull.number, after=page["endCursor"])["pullRequest"]
            page = found["reviewThreads"]["pageInfo"]
            yield found

    def _of_thread(self, thread: Any) -> Wish | None:
        comments = [comment for comment in thread["comments"]["nodes"] if comment["state"] != "PENDING"]
        answered = set(map(self._answered_by, comments))
        said = [comment for comment in comments if not self._answered_by(comment) and self._counts(comment)]
        sources = [f"comment-{comment['databaseId']}" for comment in said]
        seen = max((number for number, source in enumerate(sources, 1) if source in answered), default=0)
        if seen == len(said):
            return None
        path, line = thread["path"], thread["line"]
        place = f"{path}, line {line}" if line else path
        bodies = [comment["body"].strip() for comment in said]
        parts = [*bodies[seen:], f"A reviewer has said this about {place}."]
        if parts[0].startswith(("```", ">")):  # the first line becomes the commit's subject
            parts.insert(0, f"Follow the review of {path}")
        if seen:
            parts += ["Earlier in that thread, and already dealt with:", *bodies[:seen]]
        return Wish(sources[-1], "\n\n".join(parts), path, line, comments[0]["databaseId"])

    def _of_review(self, review: Any) -> Wish | None:
        if review["state"] == "CHANGES_REQUESTED" and review["body"].strip() and self._counts(review):
            text = f"{review['body'].strip()}\n\nA reviewer has said this about the whole branch."
            return Wish(f"review-{review['databaseId']}", text)
        return None

    def _answered_by(self, comment: Any) -> str:
        """The source that it answers, if it is Ralph's."""
        named = _ANSWERS.search(comment["body"])
        return named[1] if named and (comment["viewerDidAuthor"] or self._counts(comment)) else ""

    def _counts(self, comment: Any) -> bool:
        if not comment["author"]:  # the account is gone
            return False
        login = comment["author"]["login"]
        if not self._may_write(login):
            self.passed_over.add(login)
        return self._may_write(login)

    def _log_of(self, failure: Failure) -> str:
        """Up to its last error, after which Actions only cleans up."""
        with contextlib.suppress(RemoteError):  # logs expire
            log = self._github.text(f"actions/jobs/{failure.job}/logs") if failure.job else ""
            before, mark, rest = re.sub(r"(?m)^\S+Z ", "", log).rpartition("##[error]")
            return before + rest.partition("\n")[0] if mark else rest
        return ""


def ci_source(commit: str) -> str:
    return f"ci-{commit}"


def _failure_of(run: Any) -> Failure:
    summary = "\n".join(filter(None, map(run["output"].get, ("title", "summary", "text"))))
    is_a_job = (run["app"] or {}).get("slug") == "github-actions"
    return Failure(run["name"], summary, run["id"] if is_a_job else None)
