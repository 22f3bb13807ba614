"""What all formats in Markdown share: stories are ranges of lines, and the real work must not lie outside them."""

import bisect
import itertools
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator

from ralph.prd.markdown.blocks import Block, Page
from ralph.prd.markdown.marks import Box, boxes_in
from ralph.prd.statuses import LEFT_OUT, says_done
from ralph.prd.story import Fields
from ralph.prd.syntax import Syntax
from ralph.text import count, one_line

PHASE = re.compile(
    r"[\W\d]*(phase|step|stage|milestone|sprint|part|chunk|wave|week|day|epic|slice|batch)\W{1,3}(\d+|[A-Z]\b|[IVX]+\b)",
    re.IGNORECASE,
)


_LOOKS_LIKE_A_TASK = re.compile(r"(?m)^(#+ Task \d|[-*] \[ \] T?\d)")
_TOP_LINES = 40
_DONE_ON_TOP = re.compile(r"(?i)[#>*\s-]*status\W+(all tasks )?(done|completed?|implemented)\W*($|\d)")


class MarkdownSyntax(Syntax):
    is_likely = True
    """As against a stray heading or box that happens to look like this format."""

    def __init__(self, page: Page) -> None:
        super().__init__()
        self._page = page
        self._ranges: list[tuple[int, int]] = []
        self._uses: Counter[str] = Counter()

    def spans(self) -> list[tuple[int, int]]:
        offsets = [0, *itertools.accumulate(map(len, self._page.lines))]
        return [(offsets[first], offsets[last]) for first, last in self._ranges]

    def _add(self, first: int, last: int, fields: Fields) -> None:
        self._ranges.append((first, last))
        self.entries.append(fields)

    def _unique(self, name: str) -> str:
        """The tools go by lines and not by ids, so their plans repeat some."""
        self._uses[name] += 1
        return name if self._uses[name] == 1 else self._unique(f"{name}-{self._uses[name]}")

    def _has_a_story(self, first: int, last: int) -> bool:
        after = bisect.bisect_left(self._ranges, (last,))
        return after > 0 and self._ranges[after - 1][1] > first

    def _loose_boxes(self, parents: Iterable[tuple[int, int]] = ()) -> list[Box]:
        """Ticked ones too, so that no mark can change what the page is taken for."""
        covered = {number for first, last in parents for number in range(first, last)}
        boxes = (box for box in boxes_in(self._page) if box.is_known and box.line not in covered)
        return [box for box in boxes if not self._has_a_story(box.line, box.line + 1)]

    def _tell_of(self, loose: list[Box], too_many: float = math.inf, advice: str = "") -> None:
        lines = [box.line + 1 for box in loose if not box.mark]
        if len(lines) > too_many:
            self.doubts.append(f"most of its boxes are outside any task, the first on line {lines[0]}")
        elif lines:
            said = f"Unticked boxes outside any story are not run: {len(lines)}, the first on line {lines[0]}."
            self.notices.append(f"{said} {advice}".strip())

    def _weigh_as_a_plan(self) -> None:
        """For the formats that are written in order, where one that is missed or built twice harms all later ones."""
        self.doubts += self._false_claims()
        self._weigh_the_phases()
        fence = self._page.unclosed_fence
        hidden = self._page.between(fence.start, fence.stop)
        if _LOOKS_LIKE_A_TASK.search(hidden) and all(first < fence.start for first, _ in self._ranges):
            self.doubts.append(f"the code fence on line {fence.start + 1} is never closed, and hides tasks")

    def _false_claims(self) -> Iterator[str]:
        """Where the page says that all of it or a phase is done, and none of those stories is marked so."""
        page = self._page
        starts = [first for first, _ in self._ranges]
        top = page.lines[: min(starts[0], _TOP_LINES)] if starts else []
        claims = [(n, 0, len(page.lines)) for n, line in enumerate(top) if _DONE_ON_TOP.match(line)]
        phases = ((heading, last) for heading, last in sections_of(page) if PHASE.match(heading.text))
        claims += [(each.first, each.first, last) for each, last in phases if says_done(each.text.lstrip("✅ "))]
        for line, first, last in claims:
            entries = self.entries[bisect.bisect_left(starts, first) : bisect.bisect_left(starts, last)]
            if entries and all(entry.get("passes") in (False, LEFT_OUT) for entry in entries):
                yield f"line {line + 1} calls work done that is not ticked, and would be built again"

    def _weigh_the_phases(self) -> int:
        """Work that is laid out in prose would never be built. Returns how many phases have stories."""
        phases = [(heading, last) for heading, last in sections_of(self._page) if PHASE.match(heading.text)]
        with_stories = [heading for heading, last in phases if self._has_a_story(heading.first, last)]
        covered = {_name_of(heading) for heading in with_stories}  # a plan may describe a phase, and list it later
        bare = [
            heading
            for heading, last in phases
            if _name_of(heading) not in covered
            and not says_done(heading.text)
            and self._page.between(heading.last, last).strip()
        ]
        if bare:
            first = bare[0]
            said = f'"{one_line(first.text, 60)}" on line {first.first + 1} has no story'
            said += f", nor have {count(len(bare) - 1, 'more section')} like it" if bare[1:] else ""
            if len(bare) >= len(with_stories) and (bare[1:] or len(self.entries) < 3):
                self.doubts.append(said)
            else:
                self.notices.append(f"{said}, so that is not run.")
        return len(with_stories)


def sections_of(page: Page) -> Iterator[tuple[Block, int]]:
    """Each heading, with the line at which the next one that is no deeper begins."""
    ends = {}
    open_ones: list[Block] = []
    for heading in page.headings:
        while open_ones and open_ones[-1].level >= heading.level:
            ends[open_ones.pop()] = heading.first
        open_ones.append(heading)
    return ((heading, ends.get(heading, len(page.lines))) for heading in page.headings)


def _name_of(heading: Block) -> tuple[str, ...]:
    found = PHASE.match(heading.text)
    return tuple(part.casefold() for part in found.groups()) if found else ()
