"""Which format a Markdown file is in."""

from collections.abc import Iterator
from pathlib import Path

from ralph.errors import RalphError
from ralph.prd.json_syntax import about_a_fence
from ralph.prd.markdown.blocks import Page
from ralph.prd.markdown.checklist import Checklist
from ralph.prd.markdown.formats import FORMATS
from ralph.prd.markdown.story_sections import StorySections
from ralph.prd.markdown.task_file import OneTaskFile, is_a_task_file
from ralph.prd.markdown.task_list import TaskList
from ralph.prd.markdown.task_sections import TaskSections
from ralph.prd.syntax import CONVERT, Syntax


def markdown_syntax(text: str, path: Path) -> Syntax:
    if found := next((syntax for syntax in _readings(Page(text), path) if syntax.entries), None):
        return found
    lack = "it has no `### US-001:` or `### Task 1:` sections, and no `- [ ]` checklist."
    is_only_a_fence = text.lstrip().startswith(("```", "~~~")) or '"passes"' in text
    raise RalphError(f"{(is_only_a_fence and about_a_fence(text)) or lack} {CONVERT}")


def _readings(page: Page, path: Path) -> Iterator[Syntax]:
    """The surest first."""
    if is_a_task_file(page.text, path):
        yield OneTaskFile(page.text, path)
    at_home = [TaskList(page, form) for form in FORMATS if form.is_at(path)]
    yield from (each for each in at_home if each.has_ids)
    stories = StorySections(page)
    is_a_tickets_title = len(stories.entries) == 1 and not stories.entries[0]["id"].upper().startswith("US-")
    if is_a_tickets_title and len((tasks := TaskSections(page)).entries) > 1:
        yield tasks
    yield stories
    elsewhere = (TaskList(page, form) for form in FORMATS if form.shows_in(page.text))
    yield from (each for each in elsewhere if each.has_ids and each.is_likely)
    if (tasks := TaskSections(page)).is_likely:
        yield tasks
    yield from at_home
    yield Checklist(page)
