"""A sync and an undo are taken to the branch as a story is, under ids that stand in no PRD."""

from collections.abc import Iterator, Mapping

from ralph.prd.story import Story
from ralph.store import events as e
from ralph.store.history import StoryHistory

SYNC = "ralph-sync"
SYNC_WITH_REMOTE = "ralph-sync-remote"
_NOTHING_ELSE = "Nothing else is changed"


def id_of(chore: e.Sync | e.Undo) -> str:
    if isinstance(chore, e.Undo):
        return f"ralph-undo-{chore.story}"
    return SYNC_WITH_REMOTE if chore.with_remote else SYNC


def as_stories(chores: Mapping[str, StoryHistory], stories: Mapping[str, Story]) -> Iterator[Story]:
    for name, history in chores.items():
        if isinstance(history.chore, e.Undo):
            yield _undo(name, stories.get(history.chore.story) or Story(history.chore.story, ""))
        else:
            yield _sync(name, "the base" if name == SYNC else "what others have pushed")


def _sync(name: str, what: str) -> Story:
    return Story(
        name,
        f"Merge {what} into the branch",
        description=f"Git's merge of {what} stands in this folder as uncommitted changes. "
        "Do not merge again or go back: Ralph records both parents.",
        criteria=["No conflict is left", "What each side has built still works, and is still tested", _NOTHING_ELSE],
        tdd=False,
    )


def _undo(name: str, story: Story) -> Story:
    return Story(
        name,
        f"Take out {story.id} {story.title}".strip(),
        description="The person who runs this no longer wants that story. "
        "As far as git could revert it, that stands in this folder as uncommitted changes.",
        criteria=[
            "What that story built is gone, with its tests",
            "What other stories built still works",
            _NOTHING_ELSE,
        ],
        tdd=False,
    )
