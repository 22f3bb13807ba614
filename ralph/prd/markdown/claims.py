"""What a plan says in prose of how far it is, which its marks may contradict."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ralph.prd.markdown.blocks import PHASE, Page
from ralph.prd.statuses import says_done

_TOP_LINES = 40
_STATUS = r"(?i)[#>*\s-]*status\W+"
_IS_DONE = re.compile(rf"{_STATUS}(all tasks )?(done|completed?|implemented)\W*($|\d)")
_IS_HELD = re.compile(rf"{_STATUS}(paused|on hold|deferred|cancell?ed|abandoned|superseded|obsolete|deprecated)\b")
_RECORD = re.compile(r"(?i)\W*(completion (record|notes?|summary)|(\w+ )?status|outcome|results?|progress)\W*")
_ALL_DONE = re.compile(r"(?i)[*✅ ]{0,4}all (\w+ ){0,2}tasks (are|were|have been) (done|completed?|implemented)\b")


class Claim(NamedTuple):
    """That the stories on these lines are done."""

    line: int
    about: range


def claims_in(page: Page, first_story: int) -> Iterator[Claim]:
    everything = range(len(page.lines))
    yield from (Claim(line, everything) for line in _on_top(page, first_story, _IS_DONE))
    for heading, last in page.sections():
        if PHASE.match(heading.text) and says_done(heading.text.lstrip("✅ ")):
            yield Claim(heading.first, range(heading.first, last))
        elif _RECORD.fullmatch(heading.text):
            lines = (line for line in range(heading.last, last) if line not in page.quoted)
            yield from (Claim(line, everything) for line in lines if _ALL_DONE.match(page.lines[line]))


def lines_that_hold_it(page: Page, first_story: int) -> Iterator[int]:
    """They say that the whole plan is not to be run."""
    return _on_top(page, first_story, _IS_HELD)


def _on_top(page: Page, first_story: int, pattern: re.Pattern[str]) -> Iterator[int]:
    return (line for line in range(min(first_story, _TOP_LINES)) if pattern.match(page.lines[line]))
