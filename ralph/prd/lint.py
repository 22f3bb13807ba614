"""What is worth a second look in a PRD that is otherwise valid."""

from collections.abc import Iterator

from ralph.prd.document import Document
from ralph.text import some

MAX_CRITERIA = 12
BIG_SIZES = ("l", "xl", "xxl", "large")


def warnings(document: Document) -> Iterator[str]:
    for story in document.stories:
        if story.done:
            continue
        if (size := str(story.extra.get("size", ""))).lower() in BIG_SIZES:
            yield f"{story.id} is size {size}, likely too big for one context. Split it."
        if len(story.criteria) > MAX_CRITERIA:
            yield f"{story.id} has {len(story.criteria)} criteria, likely too many for one context. Split it."
        if not (story.criteria or story.checks) and story.stage is None:  # the tasks of a plan are their own
            yield f"{story.id} has no acceptance criteria. Say how to tell that it is done."
    yield from notices(document)


def notices(document: Document) -> Iterator[str]:
    """Where Ralph reads the PRD in a way that its author may not expect."""
    yield from document.notices
    stories = document.stories
    words = {str(story.extra["priority"]) for story in stories if "priority" in story.extra and not story.done}
    for word in sorted(words):
        yield f"The priority {word!r} is not one that Ralph knows, so its stories come last. Use a number."
    left_out = {story.id for story in stories if story.cancelled}
    held = [story for story in stories if not (story.done or story.cancelled) and left_out & {*story.depends_on}]
    if held:
        needed = some(dict.fromkeys(name for story in held for name in story.depends_on if name in left_out))
        yield (
            f"{some(story.id for story in held)} cannot start without {needed}, which the PRD leaves out. "
            "Mark that as done if it is, or have `ralph retry` build it."
        )
