"""new, convert and lint."""

import os
import sys
from pathlib import Path
from typing import Any

import click

from ralph.cli import arguments
from ralph.errors import RalphError
lazy from ralph import files
lazy from ralph.commands import authoring
lazy from ralph.commands.authoring import convert_project
lazy from ralph.commands.issues.importing import Row, import_issues
lazy from ralph.prd.browser import asking_for_a_browser
lazy from ralph.prd.document import Document
lazy from ralph.prd.lint import warnings
lazy from ralph.prd.source import staleness
lazy from ralph.run.browsers import what_is_lacking, without_a_browser
lazy from ralph.store import project as store
lazy from ralph.store import settings
lazy from ralph.store.project import find
lazy from ralph.store.trust import read_prd
lazy from ralph.text import count
lazy from ralph.ui.stories import print_graph, print_stories
lazy from ralph.ui.terminal import echo, table


@click.command()
@click.argument("name")
@click.option("--idea", metavar="TEXT", help="Have the agent read the repository and draft prd.md.")
@click.option("--from", "source", type=click.Path(path_type=Path), help="Start prd.md from this document.")
@click.option(
    "--issues",
    metavar="LABEL",
    multiple=True,
    help="Make stories of the open GitHub issues with this label, or with these numbers: 12,15. Run it again for news.",
)
@arguments.agent
@arguments.model
def new(name: str, idea: str | None, source: Path | None, issues: tuple[str, ...], **flags: Any) -> None:
    """Create projects/NAME from the templates, or from GitHub issues."""
    root = store.repository_root()
    if issues and (idea or source):
        raise RalphError("--issues goes with neither --idea nor --from. Choose one.")
    if issues:
        _print_issues(import_issues(root, name, issues, echo))
        echo(f"Next: read {os.path.relpath(find(name).prd)}, then run `ralph start {name}`.")
        return
    project = store.Project(root, store.vacant_folder(root, name) / "prd.md")
    text = files.read_text(source) if source else None
    if idea:
        author = authoring.author_for(project, flags, project.state / "logs", echo)
        idea += f"\n\nStart from this document:\n\n{text}" if text else ""
        echo(f"Asking {author.settings.agent} to read the repository.")
        for question in authoring.questions_about(author, idea) if sys.stdin.isatty() else ():
            echo(question, bold=True)
            if answer := click.prompt("  (Enter to skip)", default="", show_default=False):
                idea += f"\n\n{question}\n{answer}"
        text = authoring.draft(author, idea)
    store.create(root, name, text)
    echo(f"Created projects/{name}.")
    task = "read" if text else "describe the work in"
    echo(f"Next: {task} {os.path.relpath(project.prd)}, then run `ralph convert {name}`.")


@click.command()
@arguments.optional_name
@click.option("--split", is_flag=True, help="Ask the agent even if the file already lists stories.")
@arguments.agent
@arguments.model
def convert(name: str | None, split: bool, **flags: Any) -> None:
    """Break prd.md, or any other text, into the stories of prd.json."""
    project = convert_project(find(name), flags, echo, always_ask=split)
    document = Document.read(project.prd)
    print_stories(document.stories)
    if document.proposed_checks:
        echo(f"\nProposed checks, each enforced from its first pass: {'; '.join(document.proposed_checks)}")
    echo(f"\nWrote {os.path.relpath(project.prd)}. Next: `ralph start {project.argument} --monitor`.")


@click.command()
@arguments.optional_name
@click.option("--schema", is_flag=True, help="Print the JSON Schema of prd.json instead.")
def lint(name: str | None, schema: bool) -> None:
    """Check a PRD and show its dependencies, with no agent."""
    if schema:
        echo(files.template("prd.schema.json").rstrip())
        return
    project = find(name)
    chosen = settings.load(project.root, project.folder)
    document = read_prd(project)
    stories = document.stories
    echo(f"{document.reading}\n")
    print_graph(stories)
    found = [*warnings(document), *staleness(project.prd, document)]
    asking = asking_for_a_browser(stories)
    if asking and (lacking := what_is_lacking(chosen)):
        found.append(without_a_browser(asking, lacking))
    echo("".join(f"\nWarning: {warning}" for warning in found), "yellow")
    echo(f"{project.shown(project.prd)}: {count(len(stories), 'story')}, no errors, {count(len(found), 'warning')}.")


def _print_issues(rows: list[Row]) -> None:
    cells = [
        (
            f"#{row.number}",
            f"{row.author} (no write access)" if row.is_an_outsiders else row.author,
            row.news,
            row.title,
        )
        for row in rows
    ]
    if rows:
        table(("ISSUE", "AUTHOR", "", "STORY"), cells, ["yellow" if row.is_an_outsiders else "" for row in rows])
    if any(row.is_an_outsiders for row in rows):
        echo("An issue's text becomes an agent's prompt, and its author can edit it at any time.", "yellow")
