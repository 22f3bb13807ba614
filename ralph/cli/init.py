"""init."""

from typing import Any

import click

from ralph.cli import arguments
lazy from ralph.commands.init import search
lazy from ralph.store.project import repository_root
lazy from ralph.ui.terminal import echo


@click.command()
@arguments.agent
@arguments.model
def init(**flags: Any) -> None:
    """Find setup and checks, show that they work, and write ralph.toml."""
    search.init(repository_root(), flags, echo)
