"""Dependencies between stories: resolving them, and what follows from them."""

import contextlib
import graphlib
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from ralph.errors import RalphError, did_you_mean
from ralph.prd.story import REQUIRES, Story
from ralph.text import some


def link(stories: Sequence[Story]) -> None:
    """Turns every dependency into the id of a story, or says which one cannot be."""
    ids: set[str] = set()
    for story in stories:
        if story.id in ids:
            raise RalphError(f"the id {story.id} is used twice. Give each story its own id.")
        ids.add(story.id)
    index = None
    by_title = {story.title: story.id for story in stories if not story.has_own_id}
    for story in stories:
        story.depends_on = [name if name in ids else by_title.get(name, name) for name in story.depends_on]
        unknown = [name for name in story.depends_on if name not in ids]
        if unknown and not story.done:
            raise RalphError(
                f"story {story.id} depends on {unknown[0]!r}, which is no story's id."
                f"{did_you_mean(unknown[0], ids - {story.id})} Correct or remove the dependency."
            )
        needs = [name for name in story.depends_on if name in ids]
        for found in () if story.closes or story.stage is not None else REQUIRES.finditer(story.description):
            index = index or _WordIndex(stories)
            is_prose = not found[0].startswith("(REQUIRES")  # as in "(requires: Python 3.9)"
            with contextlib.suppress(*([RalphError] if is_prose else [])):
                needs += index.resolve(story, found[1])
        story.depends_on = list(dict.fromkeys(needs))
    by_id = {story.id: story for story in stories}
    for story in map(by_id.__getitem__, in_order(stories)):
        if story.stage is not None:  # it cannot come before what it depends on
            story.stage = max(by_id[name].stage or 0 for name in (story.id, *story.depends_on))


def with_stages_spelt_out(stories: Sequence[Story]) -> list[Story]:
    """Copies that depend on the stories of the stage before their own."""
    stages = defaultdict(list)
    for story in stories:
        if story.stage is not None and not story.cancelled:
            stages[story.stage].append(story)
    waits_for = {}
    last: list[str] = []
    for stage in sorted(stages):
        waits_for[stage] = last
        last = [story.id for story in stages[stage] if not story.done] or last
    needs = ([] if story.done or story.stage is None else waits_for.get(story.stage, []) for story in stories)
    return [
        replace(story, depends_on=list(dict.fromkeys(story.depends_on + more)))
        for story, more in zip(stories, needs, strict=True)
    ]


def in_order(stories: Sequence[Story]) -> list[str]:
    """Ids, each after those of `stories` that it depends on."""
    ids = {story.id for story in stories}
    graph = {story.id: [name for name in story.depends_on if name in ids] for story in stories}
    try:
        return list(graphlib.TopologicalSorter(graph).static_order())
    except graphlib.CycleError as error:
        cycle = some(reversed(error.args[1]), 12).replace(", ", " -> ")
        raise RalphError(f"the dependencies form a cycle: {cycle}. Remove one of them.") from error


def dependents(stories: Sequence[Story]) -> dict[str, list[str]]:
    waiting = defaultdict(list)
    for story in stories:
        for name in story.depends_on:
            waiting[name].append(story.id)
    return waiting


def all_dependents(stories: Sequence[Story], name: str) -> list[str]:
    """Those that depend on it through others too."""
    waiting, found = dependents(stories), {name: None}
    queue = [name]
    while queue:
        news = [later for later in waiting[queue.pop()] if later not in found]
        found |= dict.fromkeys(news)
        queue += news
    return [story.id for story in stories if story.id in found and story.id != name]


def chain_lengths(stories: Sequence[Story]) -> dict[str, int]:
    """For each story, the number of stories in the longest chain that starts with it."""
    waiting = dependents(stories)
    lengths: dict[str, int] = {}
    for name in reversed(in_order(stories)):
        lengths[name] = 1 + max((lengths[later] for later in waiting[name]), default=0)
    return lengths


def longest_chain(stories: Sequence[Story]) -> list[str]:
    waiting, lengths = dependents(stories), chain_lengths(stories)
    chain: list[str] = []
    while choices := waiting[chain[-1]] if chain else [story.id for story in stories]:
        chain.append(max(choices, key=lengths.__getitem__))
    return chain


def unblock_counts(stories: Sequence[Story]) -> dict[str, int]:
    """For each story, how many others wait for it, directly or not."""
    waiting = dependents(stories)
    reach: dict[str, int] = {}  # sets of stories, one bit each
    bits: dict[str, int] = {}
    for name in reversed(in_order(stories)):
        reach[name] = 0
        for later in waiting[name]:
            reach[name] |= reach[later] | 1 << bits.setdefault(later, len(bits))
    return {name: reached.bit_count() for name, reached in reach.items()}


class _WordIndex:
    """Finds the story that `(REQUIRES: some words)` names."""

    def __init__(self, stories: Sequence[Story]) -> None:
        self.words = {s.id: _words(REQUIRES.sub("", s.description or s.title)) for s in stories}
        self.titles = {story.id: story.title for story in stories}
        self.holders: dict[str, set[str]] = defaultdict(set)
        for name, words in self.words.items():
            for word in words.split():
                self.holders[word].add(name)

    def resolve(self, story: Story, phrase: str) -> list[str]:
        matches = self._matches(story, phrase)
        if len(matches) == 1:
            return matches
        if not matches and len(parts := re.split(r"[,;]| and ", phrase)) > 1:
            return [name for part in parts if part.strip() for name in self.resolve(story, part)]
        if not matches and "(" in phrase:
            return self.resolve(story, re.sub(r"\([^()]*\)", "", phrase))
        if story.done:
            return []
        found = f"matches {some(repr(self.titles[name]) for name in matches)}" if matches else "matches no story"
        raise RalphError(
            f"story {story.title!r} REQUIRES {phrase.strip()!r}, which {found}. "
            "Use words that only the required story's description has."
        )

    def _matches(self, story: Story, phrase: str) -> list[str]:
        if phrase.strip() in self.words:
            return [phrase.strip()]
        wanted = _words(phrase)
        holders = sorted((self.holders[word] for word in wanted.split()), key=len)
        matches = sorted(set.intersection(*holders) - {story.id}) if holders else []
        exact = [name for name in matches if self.words[name] == wanted]
        return exact or [name for name in matches if f" {wanted} " in f" {self.words[name]} "] or matches


def _words(text: str) -> str:
    return " ".join(re.findall(r"\w+", text.casefold()))
