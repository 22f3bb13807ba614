"""A PRD shown as a table, and its dependencies as a tree."""

import math
from collections.abc import Iterator, Sequence

from ralph.prd import graph
from ralph.prd.story import Story
from ralph.text import count, some
from ralph.ui.terminal import echo, table

MAX_INDENT = 12
_STEM_UNDER = {"": "", "└─ ": "   ", "├─ ": "│  "}


def print_stories(stories: Sequence[Story]) -> None:
    rows = [
        (
            story.id,
            "" if story.priority == math.inf else f"{story.priority:g}",
            "done" if story.done else "left out" if story.cancelled else "",
            some(story.depends_on, 3),
            story.title,
        )
        for story in stories
    ]
    colours = ["green" if story.done else "" for story in stories]
    table(("ID", "PRIORITY", "STATE", "DEPENDS ON", "STORY"), rows, colours)


def print_graph(stories: Sequence[Story]) -> None:
    stories = graph.with_stages_spelt_out(stories)
    echo("\n".join(_tree(stories)))
    left = [story for story in stories if not (story.done or story.cancelled)]
    if not left:
        echo("\nEvery story is done.")
        return
    chain = graph.longest_chain(left)
    echo(f"\nLongest chain: {count(len(chain), 'story')} ({some(chain, 12, separator=' → ')})")
    gains = {jobs: len(left) / max(len(chain), math.ceil(len(left) / jobs)) for jobs in (2, 4, 8)}
    if gains[8] == 1:
        echo("--jobs can gain nothing here.")
        return
    listed = ", ".join(f"--jobs {jobs} up to {gain:.1f}x" for jobs, gain in gains.items())
    echo(f"With stories of equal length: {listed} as fast.")
    if not any(story.depends_on for story in stories):
        echo("That holds only if they really are independent: the PRD declares no dependencies.")


def _tree(stories: Sequence[Story]) -> Iterator[str]:
    """Each story stands once, under the last of its dependencies."""
    order = {name: position for position, name in enumerate(graph.in_order(stories))}
    children: dict[str | None, list[Story]] = {}
    for story in stories:
        children.setdefault(max(story.depends_on, key=order.__getitem__, default=None), []).append(story)
    stack = [(story, "", "") for story in reversed(children.get(None, []))]
    while stack:
        story, stem, twig = stack.pop()
        others = f" (needs {some(story.depends_on)})" if len(story.depends_on) > 1 else ""
        tick = " ✓" if story.done else " (left out)" if story.cancelled else ""
        yield f"{stem}{twig}{story.id} {story.title}{others}{tick}"
        below = (stem + _STEM_UNDER[twig])[: 3 * MAX_INDENT]
        its_children = children.get(story.id, [])
        for child in reversed(its_children):
            stack.append((child, below, "└─ " if child is its_children[-1] else "├─ "))
