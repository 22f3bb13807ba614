"""Arguments and options that several commands share."""

lazy from pathlib import Path

import click

lazy from ralph.store.project import candidates, root_above


def project_names(_context: click.Context, _parameter: click.Parameter, typed: str) -> list[str]:
    root = root_above(Path.cwd())
    return [project.argument for project in (candidates(root) if root else []) if project.argument.startswith(typed)]


name = click.argument("name", shell_complete=project_names)
optional_name = click.argument("name", required=False, shell_complete=project_names)
agent = click.option("--agent", metavar="NAME", help="claude (default), codex, gemini, opencode or command.")
model = click.option("--model", metavar="NAME", help="The model for the agent to use.")
