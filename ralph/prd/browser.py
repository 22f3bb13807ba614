"""Whether a story is to be looked at in a browser."""

import re
from collections.abc import Iterable

from ralph.prd.story import Story

_ASKS = re.compile(
    r"\b(verif|check|confirm|test|validat)\w*\b.{0,80}\b(in|with|using|via) (the |an? )?(real |headless )?"
    r"(browser|chrome)\b"
    r"|\b(dev|agent)-browser\b|\bbrowser[ -](verif|check)|\bvisual(ly)? verif|\bverif\w+ visually|\bplaywright mcp",
    re.IGNORECASE,
)
_DECLINES = re.compile(r"(?i)\b(no need to|do not|don't|skip|no) (\w+ )?(verif|browser)|not (needed|required)")


def browser_criteria(story: Story) -> list[str]:
    """What only a browser can show. Empty if the story asks for none."""
    if named := list(filter(_asks, (*story.criteria, *story.steps))):
        return named
    is_ui = str(story.extra.get("category")).lower() == "ui"
    return ["It works in a browser"] if is_ui or _asks(f"{story.description}\n{story.notes}") else []


def asking_for_a_browser(stories: Iterable[Story]) -> list[str]:
    """The ids of those that are still to do."""
    return [story.id for story in stories if not (story.done or story.cancelled) and browser_criteria(story)]


def _asks(text: str) -> bool:
    return any(_ASKS.search(line) and not _DECLINES.search(line) for line in text.splitlines())
