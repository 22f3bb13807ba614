"""sync, undo, revise and add."""

import click

from ralph.cli import arguments
from ralph.cli.steering import send
from ralph.errors import Exit
lazy from ralph.cli import running
lazy from ralph.store import events
lazy from ralph.store.additions import add_story
lazy from ralph.store.project import find
lazy from ralph.store.view import View
lazy from ralph.ui.terminal import echo

_TAKES_TEXT = {"ignore_unknown_options": True}
_allow_red = click.option("--allow-red", is_flag=True, help="Go ahead although the branch fails its checks.")


@click.command()
@arguments.optional_name
@_allow_red
def sync(name: str | None, allow_red: bool) -> int:
    """Merge the base into the branch. An agent resolves what conflicts or breaks."""
    return _do_chores(send(name, events.Sync), allow_red)


@click.command()
@arguments.name
@click.argument("story")
@_allow_red
def undo(name: str, story: str, allow_red: bool) -> int:
    """Take a landed story out with a new commit, and leave it out."""
    return _do_chores(send(name, events.Undo, story=story), allow_red)


@click.command(context_settings=_TAKES_TEXT)
@arguments.name
@click.argument("story")
@click.argument("text", nargs=-1, required=True)
def revise(name: str, story: str, text: tuple[str, ...]) -> None:
    """Queue a change to a landed story."""
    send(name, events.Revise, story=story, text=" ".join(text))


@click.command(context_settings=_TAKES_TEXT)
@arguments.name
@click.argument("text", nargs=-1, required=True)
def add(name: str, text: tuple[str, ...]) -> None:
    """Append a story to the PRD, with no agent."""
    view = View(find(name))
    project = view.project
    story = add_story(view, " ".join(text))
    then = "The run takes it up." if view.live else f"Go on with `ralph start {project.argument}`."
    echo(f"Added {story} to {project.shown(project.prd)}. {then}")


def _do_chores(view: View, allow_red: bool) -> int:
    """A live run does them itself."""
    if view.live:
        return Exit.OK
    due = [name for name, history in view.state.chores.items() if not history.parked]
    return running.only(view, due, {"allow_red": True} if allow_red else {})
