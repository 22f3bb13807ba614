"""doctor."""

import click

from ralph.cli import arguments
from ralph.errors import Exit
lazy from ralph.commands.doctor import Level, examine
lazy from ralph.ui.terminal import echo


@click.command()
@arguments.optional_name
def doctor(name: str | None) -> int:
    """Check the tools, the login, the wall, the settings and the checks."""
    looks = {Level.OK: ("ok  ", "green"), Level.WARNING: ("warn", "yellow"), Level.FAULT: ("FAIL", "red")}
    code = Exit.OK
    for finding in examine(name):
        word, colour = looks[finding.level]
        echo(f"{word} {finding.subject:9}{finding.text}".replace("\n", "\n" + " " * 14), colour)
        code = Exit.BAD_INPUT if finding.level == Level.FAULT else code
    return code
