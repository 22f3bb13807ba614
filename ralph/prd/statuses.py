"""The words in which plans say how far a story is."""

import re
from collections.abc import Iterable
from enum import Enum, auto


class Meaning(Enum):
    OPEN = auto()
    DONE = auto()
    LEFT_OUT = auto()


LEFT_OUT = "deferred"
"""The flag of a story that its format leaves out."""
_UNSTARTED = "pending, to do, open, not started, new, backlog, ready, available, planned"
_HELD = "blocked, draft, review, in review, needs review, ready for review, ready for done, ready for qa"
_WORDS = {
    Meaning.DONE: "done, completed, complete, closed, finished, resolved, fixed, passed, passing, implemented, "
    "verified, merged, shipped, ✅",
    Meaning.LEFT_OUT: "cancelled, canceled, skipped, wont fix, wont do, deferred, postponed, optional, scrapped, "
    "dropped, abandoned, obsolete, archived, superseded, duplicate, on hold",
    Meaning.OPEN: f"{_UNSTARTED}, not done, not implemented, not complete, incomplete, unstarted, queued, next, "
    "proposed, approved, ready for dev, ready for development, in progress, doing, wip, active, started, "
    "running, partial, partially complete, partially completed, partially done, partially implemented, "
    f"reopened, waiting, failed, failing, false, {_HELD}",
}


def _key(word: str) -> str:
    return re.sub(r"[\W_]", "", word.casefold()) or word.strip()


_MEANINGS = {_key(word): meaning for meaning, words in _WORDS.items() for word in words.split(", ")}
_HELD_KEYS = set(map(_key, _HELD.split(", ")))
_PHRASES = sorted((word for words in _WORDS.values() for word in words.split(", ")), key=len, reverse=True)
_LEADING = re.compile(
    r"[\W_]*?({})(?!(?:[ _-]|\s\s+)?[^\W\d_])".format(
        "|".join(each.replace("wont", "won.?t").replace(" ", "[ _-]?") for each in _PHRASES if each.isascii())
    ),
    re.IGNORECASE,
)


_SAYS_DONE = re.compile(r"[✅✓✔][\ufe0f\s*]*$|[(\[](?i:done|completed?)[)\]]|[-–—✅][\s*]*(DONE|COMPLETED?)\W*$")


def says_done(title: str) -> bool:
    return bool(_SAYS_DONE.search(title[-200:]) or title.lstrip("#* ").startswith("✅"))


def meaning(word: str) -> Meaning | None:
    """None if Ralph does not know the word."""
    return _MEANINGS.get(_key(word)) if word.strip() else Meaning.OPEN


def leading(text: str) -> tuple[int, int]:
    """Where the status stands in text such as `✅ Done (last week)`. All of it, if other words follow the first."""
    found = _LEADING.match(text)
    return found.span(1) if found else (0, len(text.rstrip("* \t")))


def on_a_board(word: str) -> str:
    """Task boards do not hand out what is blocked, unfinished as a text, or built and under review."""
    return LEFT_OUT if _key(word) in _HELD_KEYS else word


def own_words(statuses: Iterable[object], open_word: str = "pending", done_word: str = "done") -> dict[bool, str]:
    """What to write for a done story and for an open one, so that the file keeps to its own words."""
    words = [word for word in dict.fromkeys(map(str, statuses)) if word]
    unstarted = {_key(word) for word in _UNSTARTED.split(", ")}
    return {
        True: next((word for word in words if meaning(word) == Meaning.DONE), done_word),
        False: next((word for word in words if _key(word) in unstarted), open_word),
    }
