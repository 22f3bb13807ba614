"""A plain checklist: each item is a story, and what is nested in it are its criteria."""

import bisect
import re
from collections import Counter

from ralph.prd.markdown.blocks import ID, Page, lines_of, with_first_box
from ralph.prd.markdown.syntax import MarkdownSyntax
from ralph.prd.story import BELOW, Fields
from ralph.prd.syntax import newline_in
from ralph.text import clip

_ITEM = re.compile(rf"[*\[]*({ID})[*\]]*\s*(?::|\s[-–—])[*\s]*(.+?)\**")
_LEFT_OUT = re.compile(r"out of scope|non-goals", re.IGNORECASE)
_FIRST_STEP = re.compile(r"\W*step 1\b(?!\.\d)", re.IGNORECASE)
_ABOUT_THE_RESULT = re.compile(
    r"success (criteria|metrics)|acceptance|definition of done|done when|smoke test|test plan|open question|sign-?off|"
    r"^[\W\d]*(final |manual |post.\w+ )?(verification|validation|QA|testing|review|release|launch) checklist|"
    r"^[\W\d]*(final |manual )?(verification|validation|QA|prerequisites|(?<=manual )test\w*)\W*$",
    re.IGNORECASE,
)
_NAMES_A_NEED = re.compile(r"(?i)\b(depends on|blocked by)\b[\s*:`#]*[\w.-]{0,20}\d")
_MAX_BELOW = 4000
_LEAST_SHARE = 0.1
_MUCH_TEXT = 2000


class Checklist(MarkdownSyntax):
    kind = "a checklist"

    def __init__(self, page: Page) -> None:
        super().__init__(page)
        section = ""
        for block in page.blocks:
            if block.level:
                section = block.text
            elif self._ranges and block.first < self._ranges[-1][1]:
                self.entries[-1]["criteria"].append(block.words)
            elif block.box:
                dropped = block.box == "-" or _LEFT_OUT.search(section)
                flag = block.box == "x" or ("cancelled" if dropped else False)
                fields: Fields = {"title": block.words, "passes": flag, "section": section, "criteria": []}
                self._add(block.first, block.last, fields)
        self._name_and_describe()
        self._add_the_text_below()
        self._tell_of_dependencies()
        phases = self._weigh_the_phases()
        self._weigh_the_boxes(has_phases=phases > 1)
        self.notices += [f"Its {claim}." for claim in self._false_claims()]

    def with_flag(self, source: str, done: bool) -> str:
        first, *rest = lines_of(source)
        return "".join([with_first_box(first, done), *rest])

    def entry_like(self, source: str, name: str, title: str, criterion: str) -> str:
        return new_item(source, f"{name}: " if name else "", title, criterion)

    def _name_and_describe(self) -> None:
        titled = [_ITEM.fullmatch(fields["title"]) for fields in self.entries]
        uses = Counter(match[1] for match in titled if match)
        items = {number for block in self._page.blocks if not block.level for number in block.own_lines}
        for (first, last), fields, match in zip(self._ranges, self.entries, titled, strict=True):
            if match and uses[match[1]] == 1:  # a ticket number that several items share is no id
                fields.update(id=match[1], title=match[2])
            fields["description"] = "".join(self._page.lines[n] for n in range(first, last) if n not in items)

    def _add_the_text_below(self) -> None:
        """What an item needs is often not indented."""
        page = self._page
        others = (each for each in page.blocks if each.level or self._has_a_story(each.first, each.last))
        stops = sorted({*(each.first for each in others), len(page.lines)})
        for (_, last), fields in zip(self._ranges, self.entries, strict=True):
            text = page.between(last, stops[bisect.bisect_left(stops, last)]).replace("\r\n", "\n")
            if re.search(r"\w", text):
                fields[BELOW] = clip(text.strip(), _MAX_BELOW)

    def _tell_of_dependencies(self) -> None:
        open_ones = (each for each, fields in zip(self._ranges, self.entries, strict=True) if not fields["passes"])
        if naming := sum(bool(_NAMES_A_NEED.search(self._page.between(*each))) for each in open_ones):
            self.notices.append(
                f"Items that say what they depend on: {naming}. A checklist runs from the top all the same; "
                "`ralph convert --split` has the agent work out the order."
            )

    def _weigh_the_boxes(self, has_phases: bool) -> None:
        """Many a document has boxes that are not its tasks."""
        inside = sum(len(self._page.between(*each)) for each in self._ranges)
        outside = sum(len(line) for line in self._page.lines if not line.startswith("#")) - inside
        judge_the_result = sum(bool(_ABOUT_THE_RESULT.search(fields["section"])) for fields in self.entries)
        if sum(bool(_FIRST_STEP.match(fields["title"])) for fields in self.entries) > 1:
            self.doubts.append("its boxes are the steps of several tasks, whose headings are not like `### Task 1:`")
        elif judge_the_result * 2 > len(self.entries) and outside > inside:
            self.doubts.append("its boxes say how to judge the result, and the work is described outside them")
        elif outside > _MUCH_TEXT and inside < _LEAST_SHARE * (inside + outside) and not has_phases:
            self.doubts.append(
                f"its boxes hold {inside / (inside + outside):.0%} of its text, and the rest would not run"
            )
        elif 0 < judge_the_result < len(self.entries):
            self.notices.append(f"Boxes that say how to judge the result are stories too: {judge_the_result}.")


def new_item(model: str, label: str, title: str, criterion: str) -> str:
    marker = model[: model.index("[")]
    more = [] if criterion == title else [f"{' ' * len(marker)}- {criterion}"]
    return newline_in(model).join([f"{marker}[ ] {label}{title}", *more, "", ""])
