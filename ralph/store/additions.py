"""Adding a story to a PRD that a person or a run may be writing to."""

from ralph.errors import RalphError
from ralph.prd import folder
from ralph.store.trust import read_prd
from ralph.store.view import View
from ralph.text import one_line

MAX_TEXT = 4000
_MAX_TITLE = 100


def add_story(view: View, text: str, title: str = "") -> str:
    """Returns its id. A live run takes it up as it does a person's edit."""
    project = view.project
    if not text.strip():
        raise RalphError("The story is empty. Say what should be built.")
    if len(text) > MAX_TEXT:
        raise RalphError(f"A story added in this way may have {MAX_TEXT} characters. Write it into the PRD yourself.")
    title = one_line(title or text.strip().partition("\n")[0], _MAX_TITLE)
    if not project.prd.exists():
        raise RalphError(f"Your checkout lacks {project.shown(project.prd)}. Switch back to the branch that has it.")
    while True:
        found = folder.read(project.prd)
        old = read_prd(project)
        if view.live and not {story.title for story in view.document.stories} & {story.title for story in old.stories}:
            raise RalphError(
                f"{project.shown(project.prd)} is not the PRD that the run has. Switch back to its branch."
            )
        new = old.anew(old.with_story(title, one_line(text, MAX_TEXT)))
        added = [story for story in new.stories if story.id not in old.by_id]
        if len(new.stories) != len(old.stories) + 1 or added[-1].done or added[-1].cancelled:
            raise RalphError(f"{project.shown(project.prd)} would not read that as one new story. Reword it.")
        if folder.write_over(project.prd, found, new.to_bytes()) is None:
            return added[-1].id
