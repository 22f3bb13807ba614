"""A PRD file: its stories, and edits that change only the bytes they must."""

import itertools
import json
from collections import Counter
from functools import cached_property
from pathlib import Path

from ralph import files
from ralph.errors import RalphError
from ralph.prd import graph
from ralph.prd.json_syntax import JsonSyntax
from ralph.prd.story import Story, derived_id, normalise
from ralph.prd.syntax import Syntax
lazy from ralph.prd.markdown_syntax import MarkdownSyntax

MAX_STORIES = 20_000
MARKDOWN = (".md", ".markdown")


class Document:
    def __init__(self, data: bytes, path: Path, *, linked: bool = True) -> None:
        """With `linked` off, the dependencies are left as written and not verified."""
        self.path = path
        self._encoding = json.detect_encoding(data)
        self._text = files.decode(data, path)
        try:
            self._syntax = _syntax(self._text, path)
            self.stories = _stories(self._syntax)
            if linked:
                graph.link(self.stories)
        except RalphError as error:
            raise RalphError(f"{path}: {error}") from error
        self.notices, self.fields = self._syntax.notices, self._syntax.header
        self.by_id = {story.id: story for story in self.stories}
        self._positions = {story.id: position for position, story in enumerate(self.stories)}
        self._blocked = [story for story in self.stories if story.extra.get("blocked") is True]

    @classmethod
    def read(cls, path: Path) -> Document:
        return cls(files.read_bytes(path), path)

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
        self._pieces[slot] = flagged = self._syntax.with_flag(self._pieces[slot], done)
        if notes is not None and notes != story.notes:
            self._pieces[slot] = self._syntax.with_field(flagged, "notes", notes)
            story.notes = story.notes if self._pieces[slot] == flagged else notes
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
        digits = story.id.removeprefix(stem)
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


def _syntax(text: str, path: Path) -> Syntax:
    if not text.strip():
        raise RalphError("the file is empty. Write stories into it, or run `ralph convert`.")
    if path.suffix.lower() not in MARKDOWN:
        return JsonSyntax(text)
    return MarkdownSyntax(text)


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
        stories.append(story)
    uses = Counter(story.id for story in stories)
    for story in stories:
        if not story.has_own_id and uses[story.id] > 1:  # namesakes differ in the rest, or else only in their order
            story.id = derived_id(repr((story.title, story.description, story.criteria, story.extra)))
            twins[story.id] += 1
            story.id += f"-{twins[story.id]}" if twins[story.id] > 1 else ""
    return stories
