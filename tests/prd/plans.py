"""A small plan in each format, with the same three tasks: the first is done, and the text of the second has code."""

import json
from typing import NamedTuple

from ralph.prd import folder


class Plan(NamedTuple):
    path: str
    ids: str
    text: str | dict[str, str]
    """For a folder, each file's. `<2>` and `<3>` stand for the marks, and `<words>` for any."""
    marks: tuple[str, str] = (" ", "x")

    def filled(self, text, done=(), words="Words"):
        for number in (2, 3):
            text = text.replace(f"<{number}>", self.marks[number in done])
        return text.replace("<words>", words)

    def files(self, done=()):
        texts = {"": self.text} if isinstance(self.text, str) else self.text
        return {f"{self.path}/{name}".rstrip("/"): self.filled(text, done) for name, text in texts.items()}

    def saved(self, done=(), words="Words", newline="\n", encoding="utf-8", indent="  "):
        def save(text):
            lines = self.filled(text, done, words).split("\n")
            return newline.join(line.replace("  ", indent, line.startswith("  ")) for line in lines).encode(encoding)

        if isinstance(self.text, str):
            return save(self.text)
        return folder.pack({name: save(text) for name, text in self.text.items()})


SECTIONS = """\
# Rates

- [ ] A box before the tasks, about <words>

### Task 1: Parse

- [x] Do it

### Task 2: Round <words>

- [<2>] **Step 1: Write the test**

```text
RATE = 1234
- [ ] only an example
### Task 9: and so is this
```

- [<2>] Commit

### Task 3: Print

- [<3>] Do it
"""
SPEC_KIT = """\
# Tasks: Rates

## Phase 1: Setup

- [X] T001 Parse

## Phase 2: User Story 1

- [<2>] T002 [US1] Round <words>
  ```text
  RATE = 1234
  - [ ] only an example
  ```
- [<3>] T003 [US1] Print

## Notes

- [P] tasks = different files
"""
KIRO = """\
# Implementation Plan

- [x] 1. Parse
  - _Requirements: 1.1_
- [<2>] 2. Rounding
  - [<2>] 2.1 Round <words>
    - Use `RATE = 1234`
- [<3>] 3. Printing
- [<3>] 3.1 Print
"""
OPENSPEC = """\
## 1. Rates

- [x] 1.1 Parse
- [<2>] 1.2 Round <words>
  - [<2>] Use `RATE = 1234`

## 2. Output

- [<3>] 2.1 Print
"""
TASK = """\
---
id: TASK-{}
title: "{}"
status: {}  # as on the board
assignee: @nobody
dependencies: [{}]
---

## Description

{}

## Acceptance Criteria
<!-- AC:BEGIN -->
- [ ] #1 It works
<!-- AC:END -->
"""
BACKLOG = {
    "task-1 - Parse.md": TASK.format(1, "Parse", "Done", "", "Read it."),
    "task-2 - Round.md": TASK.format(2, "Round <words>", "<2>", "task-1", "Use `RATE = 1234`."),
    "task-10 - Print a template.md": TASK.format(10, "Print", "<3>", "task-02", "status: To Do"),
    "readme.md": "About <words>.\n",
}
SUBTASKS = [{"id": 1, "title": "Set it", "details": "RATE = 1234", "status": "pending"}]
TASKS = [
    {"id": 1, "title": "Parse", "status": "done", "testStrategy": "Try it"},
    {"id": 2, "title": "Round <words>", "subtasks": SUBTASKS, "status": "<2>", "dependencies": [1]},
    {"id": 3, "title": "Print", "status": "<3>", "dependencies": ["2.1"]},
]
TAGS = {"other": {"tasks": [{"id": 2, "title": "Else", "status": "pending"}]}, "master": {"tasks": TASKS}}
YAML = """\
# About <words>
tasks:
- title: Parse
  completed: true

# Soon
- title: "Round <words>"
  completed: <2>  # not yet
  description: |
    RATE = 1234
    completed: false
- {title: Print, completed: <3>}
"""
PLANS = {
    "task sections": Plan("docs/plans/rates.md", "Task-1 Task-2 Task-3", SECTIONS),
    "spec-kit": Plan("specs/001-rates/tasks.md", "T001 T002 T003", SPEC_KIT),
    "Kiro": Plan(".kiro/specs/rates/tasks.md", "1 2.1 3.1", KIRO),
    "OpenSpec": Plan("openspec/changes/rates/tasks.md", "1.1 1.2 2.1", OPENSPEC),
    "Backlog.md": Plan("backlog/tasks", "TASK-1 TASK-2 TASK-10", BACKLOG, ("To Do", "Done")),
    "Task Master": Plan("tasks/tasks.json", "1 2 3", json.dumps({"tasks": TASKS}, indent=2), ("pending", "done")),
    "tags": Plan(".taskmaster/tasks/tasks.json", "1 2 3", json.dumps(TAGS, indent=2), ("pending", "done")),
    "YAML": Plan("tasks.yaml", "", YAML, ("false", "true")),
}
