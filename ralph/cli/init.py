"""init."""

from typing import Any

import click

from ralph.cli import arguments


@click.command()
@arguments.agent
@arguments.model
def init(**flags: Any) -> None:
    """Find setup and checks, show that they work, and write ralph.toml."""
    from ralph.commands.init import search
    from ralph.store.project import repository_root
    from ralph.ui.terminal import echo

    search.init(repository_root(), flags, echo)
