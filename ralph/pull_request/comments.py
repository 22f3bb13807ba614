"""The open review comments of people who may write to the repository."""

from collections.abc import Iterator
from typing import Any

from ralph.github import GitHub, own_words
from ralph.pull_request.wishes import Wish, answered_in

# Being a member or a collaborator is not enough: those may have read access alone.
QUERY = """
query($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) {
    pullRequest(number: $number) {
      reviewThreads(first: 50, after: $after) {
        pageInfo { hasNextPage endCursor }
        nodes {
          isResolved path line
          opening: comments(first: 1) { nodes { fullDatabaseId } }
          comments(last: 100) {
            nodes { fullDatabaseId state pullRequestReview { authorCanPushToRepository } ...said }
          }
        }
      }
      latestOpinionatedReviews(first: 100) { nodes { fullDatabaseId state authorCanPushToRepository ...said } }
      comments(last: 100) { nodes { ...said } }
    }
  }
}
fragment said on Comment { body viewerDidAuthor author { login } }
"""


class Comments:
    """As they are at one moment."""

    def __init__(self, github: GitHub, number: int) -> None:
        pages = list(_pages(github, number))
        self.passed_over: set[str] = set()
        """Those who have commented, and may not write."""
        self.still_open: set[str] = set()
        """The sources in the threads that are not resolved, and the reviews that stand."""
        own = (comment for comment in pages[0]["comments"]["nodes"] if comment["viewerDidAuthor"])
        self.answered = {answered_in(comment["body"]) for comment in own}
        """The sources that Ralph has answered outside a thread."""
        threads = (thread for page in pages for thread in page["reviewThreads"]["nodes"] if not thread["isResolved"])
        reviews = pages[0]["latestOpinionatedReviews"]["nodes"]
        found = filter(None, [*map(self._of_thread, threads), *map(self._of_review, reviews)])
        self.wishes = [wish for wish in found if wish.source not in self.answered]
        self.still_open.update(wish.source for wish in self.wishes)

    def _of_thread(self, thread: Any) -> Wish | None:
        sent = (comment for comment in thread["comments"]["nodes"] if comment["state"] != "PENDING")
        answered = set()
        said: dict[str, str] = {}
        for comment in sent:
            source = answered_in(comment["body"])
            if source and (comment["viewerDidAuthor"] or self._counts(comment)):
                answered.add(source)
            elif self._counts(comment) and (words := own_words(comment["body"])):
                said[f"comment-{comment['fullDatabaseId']}"] = words
        self.still_open.update(said)
        seen = max((number for number, source in enumerate(said, 1) if source in answered), default=0)
        if seen == len(said):
            return None
        path, line = thread["path"], thread["line"]
        texts = list(said.values())
        parts = [*texts[seen:], f"A reviewer has said this about {f'{path}, line {line}' if line else path}."]
        if parts[0].startswith("```"):  # the first line becomes the commit's subject
            parts.insert(0, f"Follow the review of {path}")
        if seen:
            parts += ["Earlier in that thread, and answered:", *texts[:seen]]
        return Wish(list(said)[-1], "\n\n".join(parts), path, line, thread["opening"]["nodes"][0]["fullDatabaseId"])

    def _of_review(self, review: Any) -> Wish | None:
        if review["state"] == "CHANGES_REQUESTED" and (words := own_words(review["body"])) and self._counts(review):
            text = f"{words}\n\nA reviewer has said this about the whole branch."
            return Wish(f"review-{review['fullDatabaseId']}", text)
        return None

    def _counts(self, said: Any) -> bool:
        """For a review, or for a comment, which belongs to a review of its author's."""
        review = said.get("pullRequestReview") or said
        may_write = review.get("authorCanPushToRepository", False)
        if not may_write and said["author"]:
            self.passed_over.add(said["author"]["login"])
        return bool(may_write)


def _pages(github: GitHub, number: int) -> Iterator[Any]:
    page = {"hasNextPage": True, "endCursor": None}
    while page["hasNextPage"]:
        found = github.query(QUERY, number=number, after=page["endCursor"])["pullRequest"]
        page = found["reviewThreads"]["pageInfo"]
        yield found
