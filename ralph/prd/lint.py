"""What is worth a second look in a PRD that is otherwise valid."""

from collections.abc import Iterator, Sequence

from ralph.prd.story import Story

MAX_CRITERIA = 12
BIG_SIZES = ("l", "xl", "xxl", "large")


def warnings(stories: Sequence[Story]) -> Iterator[str]:
    for story in stories:
        if story.done:
            continue
        if (size := str(story.extra.get("size", ""))).lower() in BIG_SIZES:
            yield f"{story.id} is size {size}, likely too big for one context. Split it."
        if len(story.criteria) > MAX_CRITERIA:
            yield f"{story.id} has {len(story.criteria)} criteria, likely too many for one context. Split it."
        if not story.criteria and not story.checks:
            yield f"{story.id} has no acceptance criteria. Say how to tell that it is done."
    yield from unranked(stories)


def unranked(stories: Sequence[Story]) -> Iterator[str]:
    words = {str(story.extra["priority"]) for story in stories if "priority" in story.extra and not story.done}
    for word in sorted(words):
        yield f"The priority {word!r} is not one that Ralph knows, so its stories come last. Use a number."
