"""What a pull request asks for, and Ralph's answer to it."""

import re
from dataclasses import dataclass

from ralph.github import GitHub
from ralph.store.state import State
from ralph.text import clip
from ralph.ui.report.plain import literal

CI = "ci-"
_ANSWERS = re.compile(r"^<!-- ralph: (\S+) -->\s*\Z", re.MULTILINE)
_MAY_DECLINE = "If that calls for no change to the code, make none, answer COMPLETE, and say why in SUMMARY."


@dataclass(frozen=True)
class Wish:
    source: str
    """The same wish always has the same one, and Ralph's answer names it."""
    words: str
    path: str = ""
    line: int | None = None
    thread: str = ""
    """The comment to answer under."""

    def text(self, size: int) -> str:
        return f"{clip(self.words, size - len(_MAY_DECLINE) - 2)}\n\n{_MAY_DECLINE}"


def outcomes(state: State) -> dict[str, str]:
    """By source, what to answer."""
    found: dict[str, str] = {}
    for history in state.histories.values():
        found |= {source: f"no change. {literal(why)}" for source, why in history.declined.items()}
        for commit in history.commits.present:
            found |= {revision.source: commit.last_seen for revision in commit.revisions}
    return found


def answer(github: GitHub, number: int, wish: Wish, outcome: str) -> None:
    if wish.thread:
        path, what = f"pulls/{number}/comments/{wish.thread}/replies", "this"
    else:
        path, what = f"issues/{number}/comments", "the failed checks" if wish.source.startswith(CI) else "the review"
    github.send("POST", path, body=f"Ralph's answer to {what}: {outcome}\n\n<!-- ralph: {wish.source} -->")


def answered_in(body: str) -> str:
    """The source that it answers, if it is in Ralph's form."""
    named = _ANSWERS.search(body)
    return named[1] if named else ""
