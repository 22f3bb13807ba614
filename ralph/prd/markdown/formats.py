"""The tools whose tasks.md is a list of numbered boxes."""

import re
from dataclasses import dataclass
from pathlib import Path

_DOTTED = r"\d+(?:\.\d+)*[a-z]?"


@dataclass(frozen=True)
class ListFormat:
    kind: str
    id: str
    """The pattern of the id with which a task begins."""
    documents: tuple[str, ...]
    folder: str = ""
    """Under which any tasks.md is one of these."""
    sign: str = ""
    """The pattern that gives one away anywhere else."""
    neighbour: str = ""
    """Likewise, a file beside it."""
    needs_ids: bool = True
    """Whether a box without an id is no task, beside others that have one."""
    has_parents: bool = True
    """Whether a task with subtasks only sums them up."""
    left_out: tuple[str, ...] = ()
    """The marks in a box that mean so."""
    overlaps: str = ""
    """The label of tasks that may run beside their like."""
    dependencies: str = ""
    """The pattern of the words in which a task names those that it needs."""

    def is_at(self, path: Path) -> bool:
        if not path.stem.lower().startswith("tasks"):
            return False
        return self.folder in path.parts or bool(self.neighbour and path.with_name(self.neighbour).is_file())

    def shows_in(self, text: str) -> bool:
        return bool(self.sign and re.search(self.sign, text))


FORMATS = (
    ListFormat(
        "spec-kit's tasks",
        id=r"T(?:\d{2,}|\d(?=[.-]\d))(?:[a-zA-Z]\d?|(?:[.-][A-Za-z0-9]+)+)?",
        documents=("spec.md", "plan.md", "research.md", "data-model.md", "quickstart.md", "contracts/**/*"),
        sign=r"\] *\**T(\d{3}|\d+[.-]\d)",
        has_parents=False,
        left_out=("-",),
        overlaps="[P]",
        dependencies=r"(?i)\bdepend(?:s|ent|encies)?(?: on\b|\**:)([^\n);]*)",
    ),
    ListFormat(
        "Kiro's tasks",
        id=_DOTTED,
        documents=("requirements.md", "bugfix.md", "design.md"),
        folder=".kiro",
        sign=r"[_*]Requirements?: *\d|\]\\?\* +\d",
    ),
    ListFormat(
        "OpenSpec's tasks",
        id=_DOTTED,
        documents=("proposal.md", "design.md", "specs/**/*.md"),
        folder="openspec",
        neighbour="proposal.md",
        needs_ids=False,
    ),
)
