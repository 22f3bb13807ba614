"""What all formats in Markdown share: stories are ranges of lines, and the real work must not lie outside them."""

import bisect
import itertools
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator

from ralph.prd.markdown.blocks import PHASE, Block, Page
from ralph.prd.markdown.claims import Claim, claims_in, lines_that_hold_it
from ralph.prd.markdown.marks import Box, boxes_in
from ralph.prd.statuses import LEFT_OUT, says_done
from ralph.prd.story import Fields
from ralph.prd.syntax import Syntax
from ralph.text import count, one_line

_LOOKS_LIKE_A_TASK = re.compile(r"(?m)^(#+ Task \d|[-*] \[ \] T?\d)")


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

    def _weigh_as_a_plan(self, claims: Iterable[Claim] = ()) -> None:
        """For the formats that are written in order, where one that is missed or built twice harms all later ones."""
        self.doubts += self._false_claims(claims)
        held = lines_that_hold_it(self._page, self._ranges[0][0] if self._ranges else 0)
        self.doubts += [f"line {line + 1} says that it is not to be run. Correct the line if it is" for line in held]
        self._weigh_the_phases()
        fence = self._page.unclosed_fence
        hidden = self._page.between(fence.start, fence.stop)
        if _LOOKS_LIKE_A_TASK.search(hidden) and all(first < fence.start for first, _ in self._ranges):
            self.doubts.append(f"the code fence on line {fence.start + 1} is never closed, and hides tasks")

    def _false_claims(self, more: Iterable[Claim] = ()) -> Iterator[str]:
        """Where the page says that some work is done, and none of those stories is marked so."""
        starts = [first for first, _ in self._ranges]
        for line, about in (*claims_in(self._page, min(starts, default=0)), *more):
            entries = self.entries[bisect.bisect_left(starts, about.start) : bisect.bisect_left(starts, about.stop)]
            flags = [entry.get("passes") for entry in entries]
            if False in flags and all(flag in (False, LEFT_OUT) for flag in flags):
                yield f"line {line + 1} calls work done that is not ticked. Tick that, or correct the line"

    def _weigh_the_phases(self) -> int:
        """Work that is laid out in prose would never be built. Returns how many phases have stories."""
        phases = [(heading, last) for heading, last in self._page.sections() if PHASE.match(heading.text)]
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
            # Numbered tasks that stand apart from all the phases are the work that those describe.
            is_the_design = self.stages and not with_stories and len(self.entries) >= len(bare)
            if len(bare) >= len(with_stories) and (bare[1:] or len(self.entries) < 3) and not is_the_design:
                self.doubts.append(said)
            else:
                self.notices.append(f"{said}, so that is not run.")
        return len(with_stories)


def _name_of(heading: Block) -> tuple[str, ...]:
    found = PHASE.match(heading.text)
    return tuple(part.casefold() for part in found.groups()) if found else ()
