"""Which PRD counts: the file, or the last good copy that a run keeps."""

import contextlib
from collections.abc import Iterator

from ralph import files
from ralph.errors import RalphError
from ralph.prd import folder
from ralph.prd.document import Document
from ralph.store import flags
from ralph.store.project import Project
from ralph.store.state import State


def read_prd(project: Project) -> Document:
    """A project that has begun opens in spite of a doubt, which then only keeps it from starting."""
    data = folder.read(project.prd)
    if project.prd.suffix == ".md":
        refuse_template(project, files.read_text(project.prd))
    with exact_advice(project):
        document = Document(data, project.prd)
        if not project.journal.exists():
            document.require_no_doubt()
    return document


@contextlib.contextmanager
def exact_advice(project: Project) -> Iterator[None]:
    try:
        yield
    except RalphError as error:
        raise RalphError(str(error).replace("`ralph convert`", f"`ralph convert {project.argument}`")) from error


def is_template(text: str) -> bool:
    return text.split() == files.template("prd.md").split()


def refuse_template(project: Project, text: str) -> None:
    if is_template(text):
        raise RalphError(
            f"{project.shown(project.prd)} is still the template. Describe what you want built there, "
            f"then run `ralph convert {project.argument}`."
        )


def last_good(project: Project, state: State) -> Document | None:
    """There is one until a run has ended in order."""
    if not (state.run and (data := files.read_if_there(project.last_good))):
        return None
    document = Document(data, project.prd, tag=state.run.tag)
    flags.align(document, state)
    return document


def trusted_prd(project: Project, state: State, *, live: bool) -> Document:
    """A live run has its own copy. After a crash the file counts again, but no flag that an agent may have set."""
    good = last_good(project, state)
    if not good:
        return read_prd(project)
    with contextlib.suppress(RalphError):
        if not live:
            document = read_prd(project)
            for story in ticked_since(good, document, state):
                document.mark(story, False)
            return document
    return good


def ticked_since(good: Document, document: Document, state: State) -> list[str]:
    landing = {name for name, history in state.histories.items() if history.landing}
    were_open = {(story.id, story.title) for story in good.stories if not (story.done or story.id in landing)}
    return [story.id for story in document.stories if story.done and (story.id, story.title) in were_open]
