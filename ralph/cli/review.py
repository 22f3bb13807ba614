"""review."""

import sys
from typing import Any

import click

from ralph.cli import arguments


@click.command()
@arguments.optional_name
@click.option("--add", is_flag=True, help="Add every finding to the PRD as a story, without asking.")
@arguments.agent
@arguments.model
def review(name: str | None, add: bool, **flags: Any) -> None:
    """Judge the whole branch against the PRD, and offer the findings as stories."""
    from ralph.commands.branch_review import add_stories, review_branch
    from ralph.store.project import find
    from ralph.text import count, some
    from ralph.ui.terminal import echo

    project = find(name)
    findings = review_branch(project, flags, echo)
    if not findings:
        echo("The reviewer finds nothing missing.", "green")
        return
    can_ask = sys.stdin.isatty() and not add
    chosen = []
    for number, finding in enumerate(findings, 1):
        echo(f"\n{number}. {finding.title}", bold=True)
        if finding.criterion != finding.title:
            echo(f"   {finding.criterion}")
        if add or (can_ask and click.confirm("   Add it as a story?", default=True)):
            chosen.append(finding)
    if chosen:
        added = some(add_stories(project, chosen), 10)
        echo(f"\nAdded {added} to {project.shown(project.prd)}. Next: `ralph start {project.argument}`.")
    elif not can_ask:
        stories = count(len(findings), "story")
        echo(f"\n`ralph review {project.argument} --add` adds {stories} for that, with no new call.")
