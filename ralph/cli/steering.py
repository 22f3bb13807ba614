"""pause, resume, stop, hint, retry, skip and accept."""

from typing import Any

import click

from ralph.cli import arguments
from ralph.errors import Exit
lazy from ralph.cli import running
lazy from ralph.store import events, steering
lazy from ralph.store.project import find
lazy from ralph.store.steering import story_named
lazy from ralph.store.view import View
lazy from ralph.ui.terminal import echo

_story = click.argument("story")


@click.command()
@arguments.optional_name
def pause(name: str | None) -> None:
    """Make no new calls after those in flight."""
    send(name, events.Pause)


@click.command()
@arguments.optional_name
def resume(name: str | None) -> None:
    """End a pause, or call off a stop."""
    send(name, events.Resume)


@click.command()
@arguments.optional_name
@click.option("--now", is_flag=True, help="End the calls in flight too. Their work is kept.")
def stop(name: str | None, now: bool) -> None:
    """End the run after the calls in flight."""
    send(name, events.Stop, now=now)


@click.command(context_settings={"ignore_unknown_options": True})
@arguments.name
@click.argument("text", nargs=-1, required=True)
@click.option("--story", metavar="ID", help="For this story alone.")
def hint(name: str, text: tuple[str, ...], story: str | None) -> None:
    """Tell the agent something, and queue a blocked story again."""
    send(name, events.Hint, text=" ".join(text), story=story)


@click.command()
@arguments.name
@_story
def retry(name: str, story: str) -> None:
    """Queue a parked, skipped or finished story again."""
    send(name, events.Retry, story=story)


@click.command()
@arguments.name
@_story
def skip(name: str, story: str) -> None:
    """Leave a story out, and with it those that depend on it."""
    send(name, events.Skip, story=story)


@click.command()
@arguments.name
@_story
def accept(name: str, story: str) -> int:
    """Land a parked story's work on your word, if it passes the checks, or say that a missing one was merged."""
    view = send(name, events.Accept, story=story)
    accepted = story_named(view, story)
    if view.live or accepted.done:
        return Exit.OK
    return running.only(view, [accepted.id], {}, calls_agents=False)


def send(name: str | None, kind: type[events.Request], **fields: Any) -> View:
    view = View(find(name))
    if fields.get("story"):
        fields["story"] = story_named(view, fields["story"]).id
    echo(steering.send(view, kind(**fields)))
    return view
