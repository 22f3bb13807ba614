"""A PRD: its stories, and edits that change only the bytes they must."""

import itertools
import json
from collections import Counter
from functools import cached_property
from pathlib import Path

from ralph import files
from ralph.errors import RalphError
from ralph.prd import folder, graph
from ralph.prd.json_syntax import JsonSyntax, parse
from ralph.prd.story import ASIDES, Story, derived_id, normalise
from ralph.prd.syntax import CONVERT, Syntax
from ralph.prd.task_master import USUAL_TAG, TaskMasterSyntax, is_task_master
from ralph.text import count
lazy from ralph.prd.markdown.detection import markdown_syntax
lazy from ralph.prd.markdown.task_folder import TaskFolder
lazy from ralph.prd.yaml_syntax import YamlSyntax

MAX_STORIES = 20_000
YAML = (".yaml", ".yml")


class Document:
    def __init__(self, data: bytes, path: Path, *, linked: bool = True, tag: str = "") -> None:
        """With `linked` off, the dependencies are left as written. `tag` picks one of several lists."""
        self.path = path
        self._encoding = json.detect_encoding(data)
        self._text = files.decode(data, path)
        try:
            self._syntax = _syntax(self._text, path, tag)
            self.stories = _stories(self._syntax)
            if linked:
                graph.link(self.stories)
        except RalphError as error:
            raise RalphError(f"{path}: {error}") from error
        self.notices, self.fields = self._syntax.notices, self._syntax.header
        self.kind, self.tag = self._syntax.kind, self._syntax.tag
        self.is_a_folder = folder.is_packed(data)
        self.by_id = {story.id: story for story in self.stories}
        self._positions = {story.id: position for position, story in enumerate(self.stories)}
        self._blocked = [story for story in self.stories if story.extra.get("blocked") is True]

    @classmethod
    def read(cls, path: Path) -> Document:
        return cls(folder.read(path), path)

    def anew(self, data: bytes, *, linked: bool = True) -> Document:
        """Another version of the same PRD."""
        return Document(data, self.path, linked=linked, tag=self.tag)

    @property
    def reading(self) -> str:
        """What the file was taken for, and what it holds."""
        tallies = {
            "done": sum(story.done for story in self.stories),
            "left out": sum(story.cancelled for story in self.stories),
        }
        counts = [count(len(self.stories), "story"), *(f"{number} {how}" for how, number in tallies.items() if number)]
        return f"{self.path.name} is read as {self.kind}: {', '.join(counts)}."

    def require_no_doubt(self) -> None:
        """A wrong reading costs a night, so it is worse than none."""
        for story in self.stories:
            if story.unknown_status:
                raise RalphError(
                    f"{self.path}: story {story.id} has {story.unknown_status}, and Ralph cannot tell whether that "
                    f"means done. Write it as true or false, or a status as done, pending or deferred. {CONVERT}"
                )
        if doubts := self._syntax.doubts:
            raise RalphError(f"{self.path} would be read as {self.kind}, but {doubts[0]}. {CONVERT}")

    def documents(self) -> list[Path]:
        """The files beside it that its format has."""
        return [path for pattern in self._syntax.documents for path in sorted(self.path.parent.glob(pattern))]

    def header(self, key: str) -> str:
        value = self.fields.get(key)
        return value.strip() if isinstance(value, str) else ""

    @property
    def branch(self) -> str:
        return self.header("branchName") or self.header("branch_name")

    @property
    def proposed_checks(self) -> list[str]:
        value = self.fields.get("proposedChecks")
        return [command for command in value if isinstance(command, str)] if isinstance(value, list) else []

    def to_bytes(self) -> bytes:
        return "".join(self._pieces).encode(self._encoding)

    def source(self, story_id: str) -> str:
        return self._pieces[self._slot(story_id)]

    def mark(self, story_id: str, done: bool, notes: str | None = None) -> None:
        story, slot = self.by_id[story_id], self._slot(story_id)
        story.done = done
        story.cancelled = False
        self._pieces[slot] = flagged = self._syntax.with_flag(self._pieces[slot], done)
        if notes is not None and notes != story.notes:
            self._pieces[slot] = self._syntax.with_field(flagged, "notes", notes)
            story.notes = story.notes if self._pieces[slot] == flagged else notes
        self._syntax.mark_parents(self._pieces, self.stories, self._positions[story_id])
        for other in self._blocked:
            freed = other is story or story_id in other.depends_on
            if done and freed and all(n in self.by_id and self.by_id[n].done for n in other.depends_on):
                slot = self._slot(other.id)
                self._pieces[slot] = self._syntax.with_field(self._pieces[slot], "blocked", False)
                other.extra.pop("blocked", None)

    def takes_notes(self, story_id: str) -> bool:
        source = self.source(story_id)
        return self._syntax.with_field(source, "notes", f"{self.by_id[story_id].notes}?") != source

    def insert(self, source: str, before: str | None) -> None:
        """Adds a story's text before another, or at the end. Read `to_bytes()` anew to see it."""
        slot = self._slot(before or self.stories[-1].id)
        pair = (source, self._pieces[slot]) if before else (self._pieces[slot], source)
        self._pieces[slot] = self._syntax.joined(*pair, self._pieces[slot - 1])

    def with_story(self, title: str, criterion: str) -> bytes:
        """The file with one more story, written like its last one that is not left out. Both texts are one line."""
        last = next((story for story in reversed(self.stories) if not story.cancelled), self.stories[-1])
        slot = self._slot(last.id)
        pieces = self._pieces.copy()
        entry = self._syntax.entry_like(pieces[slot], self._id_after(last) if last.has_own_id else "", title, criterion)
        pieces[slot] = self._syntax.joined(pieces[slot], entry, pieces[slot - 1])
        return "".join(pieces).encode(self._encoding)

    def _id_after(self, story: Story) -> str:
        stem = story.id.rstrip("0123456789")
        digits = "" if story.closes else story.id.removeprefix(stem)  # the next number is the next issue's
        stem = stem if digits else "R-"
        names = (f"{stem}{number:0{len(digits)}}" for number in itertools.count(int(digits or 0) + 1))
        return next(name for name in names if name not in self.by_id)

    def _slot(self, story_id: str) -> int:
        return 2 * self._positions[story_id] + 1

    @cached_property
    def _pieces(self) -> list[str]:
        """The text cut so that the odd pieces are the stories: an edit then reads just one."""
        cuts = [0, *(cut for span in self._syntax.spans() for cut in span), len(self._text)]
        return [self._text[cuts[n] : cuts[n + 1]] for n in range(len(cuts) - 1)]


def _syntax(text: str, path: Path, tag: str) -> Syntax:
    if not text.strip():
        raise RalphError(
            f"{'the folder has no Markdown file' if path.is_dir() else 'the file is empty'}. Write stories into it."
        )
    if text.startswith(folder.HEAD):
        return TaskFolder(text, path)
    if path.suffix.lower() in folder.MARKDOWN:
        return markdown_syntax(text, path)
    if path.suffix.lower() in YAML and not text.lstrip().startswith(("{", "[")):
        return YamlSyntax(text)
    root = parse(text)
    return TaskMasterSyntax(text, root, path, tag) if is_task_master(root, path) else JsonSyntax(text, root)


def _stories(syntax: Syntax) -> list[Story]:
    if len(syntax.entries) > MAX_STORIES:
        raise RalphError(f"it has more than {MAX_STORIES:,} stories. Split it into several projects.")
    stories = []
    twins: Counter[str] = Counter()
    for number, entry in enumerate(syntax.entries, 1):
        try:
            story = normalise(entry)
        except RalphError as error:
            label = f" ({entry['id']})" if isinstance(entry.get("id"), str) else ""
            raise RalphError(f"story {number}{label[:60]} {error}") from error
        story.stage = syntax.stages[number - 1] if syntax.stages else None
        story.place = number if syntax.keeps_its_order else 0
        story.tag = syntax.tag if syntax.tag != USUAL_TAG else ""
        stories.append(story)
    uses = Counter(story.id for story in stories)
    for story in stories:
        if not story.has_own_id and uses[story.id] > 1:  # namesakes differ in the rest, or else only in their order
            extra = {key: value for key, value in story.extra.items() if key not in ASIDES}
            story.id = derived_id(repr((story.title, story.description, story.criteria, extra)))
            twins[story.id] += 1
            story.id += f"-{twins[story.id]}" if twins[story.id] > 1 else ""
    return stories
