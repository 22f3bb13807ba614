"""Tasks under headings such as `### Task 1:`, as ralphex and superpowers write them. Their boxes are steps."""

import re
from collections import Counter, defaultdict

from ralph.prd.markdown.blocks import PHASE, Page, lines_of
from ralph.prd.markdown.marks import Task
from ralph.prd.markdown.story_sections import new_section
from ralph.prd.markdown.syntax import MarkdownSyntax
from ralph.prd.markdown.task_headings import NUMBER, Section, task_sections_in
from ralph.prd.statuses import LEFT_OUT, own_words
from ralph.prd.story import Fields

_SUMS_UP = re.compile(r"(?i)progress|summary|overview|notes|\blog\b|status|results?\b|\bmap\b|dependenc|verification")
_MANY_STEPS = 10


class TaskSections(MarkdownSyntax):
    kind = "a plan with a section for each task"

    def __init__(self, page: Page) -> None:
        super().__init__(page)
        tasks = {each: Task(page.between(each.heading.line, each.last)) for each in task_sections_in(page)}
        tasks = _without_summaries(tasks)
        names = {section.heading.name for section in tasks}
        for section, task in tasks.items():
            self._add(section.heading.line, section.last, self._fields(section, task, names))
        self.stages = list(range(len(self.entries)))
        self._words = own_words(entry.get("status") for entry in self.entries)
        if tasks:
            self._weigh(tasks)

    def with_flag(self, source: str, done: bool) -> str:
        return Task(source).with_flag(done, self._words)

    def entry_like(self, source: str, name: str, title: str, criterion: str) -> str:
        return new_section(source, f"{name.replace('-', ' ', 1)}: {title}", criterion)

    def _fields(self, section: Section, task: Task, names: set[str]) -> Fields:
        heading = section.heading
        text = "".join(lines_of(task.without_marks())[1:])
        fields = {"id": self._unique(heading.name), "title": heading.title or heading.name, "description": text}
        needs = (f"Task-{number}" for number in re.findall(rf"(?i:task) ({NUMBER})", task.dependencies()))
        order = {"dependsOn": [name for name in needs if name in names and name != heading.name]}
        flag = task.flag()
        if heading.is_struck and flag == {"passes": False}:
            flag = {"passes": LEFT_OUT}
        return fields | order | flag | task.progress()

    def _weigh(self, tasks: dict[Section, Task]) -> None:
        steps = sum(len(task.boxes) for task in tasks.values())
        loose = self._loose_boxes()
        self.is_likely = len(tasks) > 1 or len(loose) <= steps
        self._tell_of(loose, too_many=max(steps, _MANY_STEPS * len(tasks)))
        twins = Counter((section.heading.name, section.heading.title) for section in tasks)
        self.doubts += [f"{name} stands in it twice" for (name, _), uses in twins.items() if uses > 1]
        self._weigh_as_a_plan()


def _without_summaries(tasks: dict[Section, Task]) -> dict[Section, Task]:
    """A number recurs in another part of the work, or where the plan sums a task up or remarks on it."""
    summaries = {each for each in tasks if _SUMS_UP.search(each.parent) and not PHASE.match(each.parent)}
    summaries |= {each for each in tasks if each.heading.runs_on}
    namesakes = defaultdict(list)
    for section in tasks:
        namesakes[section.heading.name].append(section)
    for sections in namesakes.values():
        if summaries.issuperset(sections):
            summaries.difference_update(sections)
    return {section: task for section, task in tasks.items() if section not in summaries}
