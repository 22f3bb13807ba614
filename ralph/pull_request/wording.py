"""A pull request's title and body."""

import re
from collections.abc import Iterator
from dataclasses import replace

from ralph import files
from ralph.store.view import View
from ralph.text import clip, one_line
from ralph.ui.report import facts, plain
from ralph.ui.report.facts import Report, Section

MAX_BODY_BYTES = 65_000  # GitHub takes 65,536 characters
_MAX_TITLE = 120


def title(view: View) -> str:
    header = view.document.header
    described = ": ".join(filter(None, [header("project") or header("name"), header("description")]))
    return one_line(header("title") or _heading(view) or described or view.project.name, _MAX_TITLE)


def body(view: View) -> str:
    report = facts.gather(view)
    if _fits(whole := plain.markdown(report)):
        return whole
    note = f"The report is shortened to fit here. `ralph report {view.project.argument}` has all of it."
    for shorter in _ever_shorter(replace(report, warnings=[note, *report.warnings])):
        if _fits(text := plain.markdown(shorter)):
            return text
    return clip(text, MAX_BODY_BYTES).rpartition("\n")[0]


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


def _fits(text: str) -> bool:
    return len(text.encode(errors="replace")) <= MAX_BODY_BYTES
