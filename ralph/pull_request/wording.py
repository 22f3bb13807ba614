"""A pull request's title and body."""

import re
from collections.abc import Iterator
from dataclasses import replace

from ralph import files
from ralph.landing.message import closing
from ralph.store.view import View
from ralph.text import clip, one_line
from ralph.ui.report import facts, plain
from ralph.ui.report.facts import Report, Section

MAX_BODY_BYTES = 65_000  # GitHub takes 65,536 characters
_LEAST_BYTES = 300
_MAX_TITLE = 120
_BEGIN, _END = "<!-- Ralph rewrites what follows -->", "<!-- Ralph rewrites up to here -->"


def title(view: View) -> str:
    header = view.document.header
    described = ": ".join(filter(None, [header("project") or header("name"), header("description")]))
    return one_line(header("title") or _heading(view) or described or view.project.name, _MAX_TITLE)


def body(view: View, old: str = "") -> str:
    """What people have written before or after the report stays."""
    if _BEGIN not in old and old.startswith(f"# {plain.literal(view.project.name)}: "):  # by release 0.1.0
        old = ""
    before, _, rest = old.partition(_BEGIN)
    after = rest.partition(_END)[2]
    landed = (
        story for story in view.document.stories if story.closes and view.state.histories[story.id].commits.present
    )
    closes = "\n".join(map(closing, landed))
    report = _report(view, max(_LEAST_BYTES, MAX_BODY_BYTES - _size(before + closes + after)))
    return "\n\n".join(filter(None, [before.strip(), _BEGIN, report, closes, _END, after.strip()]))


def _report(view: View, room: int) -> str:
    report = facts.gather(view)
    if _size(whole := plain.markdown(report)) <= room:
        return whole
    note = f"The report is shortened to fit here. `ralph report {view.project.argument}` has all of it."
    for shorter in _ever_shorter(replace(report, warnings=[note, *report.warnings])):
        if _size(text := plain.markdown(shorter)) <= room:
            return text
    return clip(text, room).rpartition("\n")[0]


def _heading(view: View) -> str:
    """That of the PRD in Markdown, unless it is still the template's."""
    source = view.project.prd.with_suffix(".md")
    texts = (files.read_text(source) if source.is_file() else "", files.template("prd.md"))
    own, unfilled = (re.findall(r"(?m)^# +(?:PRD *[:–—-] *)?(.+)", text)[:1] for text in texts)
    return own[0].strip() if own and own != unfilled else ""


def _ever_shorter(report: Report) -> Iterator[Report]:
    """The evidence goes section by section, that which needs a person last."""
    for section in (each for each in reversed(Section) if each in report.sections):
        bare = [replace(line, evidence={}) for line in report.sections[section]]
        report = replace(report, sections=report.sections | {section: bare})
        yield report


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))
