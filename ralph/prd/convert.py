"""Making prd.json from stories that an agent or a plan in another format gave. No I/O."""

import itertools
import json
import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from markdown_it import MarkdownIt
from pydantic import ValidationError

from ralph import files
from ralph.errors import RalphError
from ralph.prd.document import Document
from ralph.prd.graph import with_stages_spelt_out
from ralph.prd.markdown.checklist import Checklist
from ralph.prd.schema import Prd
from ralph.prd.story import Story
from ralph.prd.story_lists import GROUP_LISTS, STORY_LISTS
from ralph.text import one_line

_REQUIREMENT_HEADING = re.compile(r"requirement|user stor|acceptance|features", re.IGNORECASE)
_EXCLUDED_HEADING = re.compile(r"out of scope|non-goal|future|not in|open question", re.IGNORECASE)


@dataclass
class Conversion:
    data: bytes
    uncovered: list[str]


def is_structured(data: bytes, path: Path) -> bool:
    """Whether it is already a list of stories, and not prose that happens to hold a checklist."""
    try:
        document = Document(data, path, linked=False)
        document.require_no_doubt()
    except RalphError:
        return False
    in_stories = sum(len(document.source(story.id)) for story in document.stories)
    prose = sum(len(line) for line in files.decode(data, path).splitlines() if not line.startswith("#"))
    return document.kind != Checklist.kind or in_stories * 2 >= prose


def requirements(text: str) -> dict[str, str]:
    """The top list items under headings such as "Requirements", labelled R1, R2, ..."""
    tokens, found = MarkdownIt("commonmark").disable("inline").parse(text), list[str]()
    headings: dict[str, str] = {}
    for number, token in enumerate(tokens):
        if token.type == "heading_open":
            headings = {tag: title for tag, title in headings.items() if "h1" < tag < token.tag}
            headings[token.tag] = tokens[number + 1].content
        elif token.type == "list_item_open" and token.level == 1 and tokens[number + 1].type == "paragraph_open":
            item, place = tokens[number + 2].content, " ".join(headings.values())
            labelled = re.match(r"\W*(FR|REQ|NFR)-?\d", item)
            if (labelled or _REQUIREMENT_HEADING.search(place)) and not _EXCLUDED_HEADING.search(place):
                found.append(one_line(item))
    return {f"R{number}": item for number, item in enumerate(found, 1)}


def from_stories(source: Document, old: Document | None, branch: str, wanted: dict[str, str]) -> Conversion:
    criteria = {line for story in source.stories for line in story.criteria}
    wanted = {key: text for key, text in wanted.items() if not text.startswith("[") and text not in criteria}
    data = _assemble(with_stages_spelt_out(source.stories), old, branch, [])
    return Conversion(data, _unmentioned(wanted, data))


def from_answer(answer: str, old: Document | None, branch: str, wanted: dict[str, str]) -> Conversion:
    """Raises RalphError with what the agent must repair."""
    drafted = Document(json_in(answer).encode(errors="replace"), Path("the answer"), linked=False)
    done = {story.id for story in old.stories if story.done} if old else set()
    if vague := [story.id for story in drafted.stories if not story.criteria and story.id not in done]:
        raise RalphError(f'story {vague[0]} has no acceptance criteria. Give every story an "acceptance".')
    claimed = set(re.findall(r"R\d+", str([story.extra.pop("covers", "") for story in drafted.stories])))
    # What a story must pass, and that it has, is not the drafting agent's to say.
    stories = [
        replace(s, done=False, notes="", closes=None, checks=[], allow_test_changes=False) for s in drafted.stories
    ]
    data = _assemble(stories, old, branch, drafted.proposed_checks)
    return Conversion(data, _unmentioned({key: text for key, text in wanted.items() if key not in claimed}, data))


def _unmentioned(wanted: dict[str, str], prd: bytes) -> list[str]:
    """The requirements of which no one story has even half the words."""
    stories = [_stems(json.dumps(entry, ensure_ascii=False)) for entry in json.loads(prd)["userStories"] if wanted]
    needs = {f"{key}: {text}": _stems(text) for key, text in wanted.items()}
    return [
        line for line, needed in needs.items() if not any(len(needed & story) * 2 >= len(needed) for story in stories)
    ]


def _twins(stories: Sequence[Story], earlier: Sequence[Story]) -> dict[str, Story]:
    """The old story that each new one repeats: by id, where words were at most added or dropped, and else by title."""
    left, twins = {story.id: story for story in earlier}, {}
    for story in stories:
        if story.id in left:
            old, new = (set(re.findall(r"\w+", each.title.casefold())) for each in (left[story.id], story))
            if old <= new or new <= old:
                twins[story.id] = left.pop(story.id)
    by_title = {story.title: story for story in left.values()}
    return twins | {s.id: by_title.pop(s.title) for s in stories if s.id not in twins and s.title in by_title}


def _assemble(stories: Sequence[Story], old: Document | None, branch: str, proposed: list[str]) -> bytes:
    earlier = old.stories if old else []
    finished, twins = {story.id: story for story in earlier if story.done}, _twins(stories, earlier)
    if repeated := [name for name, uses in Counter(story.id for story in stories).items() if uses > 1]:
        raise RalphError(f"the id {repeated[0]} is used twice. Give each story its own id.")
    taken, renamed, fresh = {*finished, *(story.id for story in stories)}, {}, []
    for story in stories:
        twin = twins.get(story.id)
        if twin and twin.done:
            renamed[story.id] = twin.id
            continue
        if story.id in finished:  # a new story under a finished one's id
            free = (f"{story.id}-{number}" for number in itertools.count(2))
            taken.add(renamed.setdefault(story.id, next(name for name in free if name not in taken)))
        fresh.append(_with_additions(story, twin))
    entries = [_entry(replace(s, depends_on=[n for n in s.depends_on if n in finished])) for s in finished.values()]
    for story in fresh:
        needs = [renamed.get(name, name) for name in story.depends_on]
        entries.append(_entry(replace(story, id=renamed.get(story.id, story.id), depends_on=needs)))
    prd: dict[str, Any] = {"branchName": (old and old.branch) or branch}
    if old:
        prd |= {key: value for key, value in old.fields.items() if key not in (*STORY_LISTS, *GROUP_LISTS, *prd)}
    if proposed:
        prd["proposedChecks"] = proposed
    prd["userStories"] = entries
    try:
        Prd.model_validate(prd)
    except ValidationError as error:
        problems = (f"{'.'.join(map(str, problem['loc']))} {problem['msg']}" for problem in error.errors()[:10])
        raise RalphError("; ".join(problems).replace("Value error, ", "").strip()) from error
    return (json.dumps(prd, indent=2, ensure_ascii=False) + "\n").encode(errors="replace")


def _with_additions(story: Story, twin: Story | None) -> Story:
    """Keeps what a person added to the same story in the old file."""
    if twin is None:
        return story
    kept = {name: getattr(twin, name) for name in ("notes", "checks", "tdd", "allow_test_changes")}
    return replace(story, model=story.model or twin.model, extra=twin.extra | story.extra, **kept)


def _entry(story: Story) -> dict[str, Any]:
    extra = dict(story.extra)
    priority = None if story.priority == math.inf else story.priority
    entry = {
        "id": story.id,
        "category": str(extra.pop("category", "functional")),
        "story": story.title,
        "description": story.description or None,
        "steps": [f"NOTE: {line}" for line in story.preconditions] + story.steps,
        "acceptance": "\n".join(story.criteria),
        "priority": int(priority) if priority is not None and priority == int(priority) else priority,
        "dependsOn": story.depends_on,
        "closes": story.closes,
        "checks": story.checks or None,
        "model": story.model,
        "tdd": story.tdd,
        "allowTestChanges": story.allow_test_changes or None,
    }
    extra = {key: value for key, value in extra.items() if key not in (*entry, "title", "name", "feature", "status")}
    flag = {"passes": "cancelled" if story.cancelled else story.done, "notes": story.notes}
    return {**{key: value for key, value in entry.items() if value is not None}, **extra, **flag}


def json_in(answer: str) -> str:
    blocks = re.findall(r"(?ms)^```\w*\n(\s*[\[{].*?)^```", answer)
    opening = re.search(r'\{\s*"|\[\s*\{', answer)
    if not (blocks or opening):
        raise RalphError("the answer holds no JSON.")
    start = opening.start() if opening else 0
    return str(blocks[-1]) if blocks else answer[start : max(answer.rfind("}"), answer.rfind("]")) + 1]


def _stems(text: str) -> set[str]:
    return {word[:5] for word in re.findall(r"\w{4,}", text.casefold())} - {"must", "shoul", "shall", "that", "with"}
