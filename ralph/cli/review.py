"""review."""

import sys
from typing import Any

import click

from ralph.cli import arguments
lazy from ralph.commands.branch_review import review_branch
lazy from ralph.store.additions import add_story
lazy from ralph.store.project import find
lazy from ralph.store.view import View
lazy from ralph.text import count, some
lazy from ralph.ui.terminal import echo


@click.command()
@arguments.optional_name
@click.option("--add", is_flag=True, help="Add every finding to the PRD as a story, without asking.")
@arguments.agent
@arguments.model
def review(name: str | None, add: bool, **flags: Any) -> None:
    """Judge the whole branch against the PRD, and offer the findings as stories."""
    project = find(name)
    findings = review_branch(project, flags, echo)
    if not findings:
        echo("The reviewer finds nothing missing that no open story covers.", "green")
        return
    can_ask = sys.stdin.isatty() and not add
    added = []
    for number, finding in enumerate(findings, 1):
        echo(f"\n{number}. {finding.title}", bold=True)
        if finding.criterion != finding.title:
            echo(f"   {finding.criterion}")
        if add or (can_ask and click.confirm("   Add it as a story?", default=True)):
            added.append(add_story(View(project), finding.criterion, finding.title))
    if added:
        echo(f"\nAdded {some(added, 10)} to {project.shown(project.prd)}. Next: `ralph start {project.argument}`.")
    elif not can_ask:
        stories = count(len(findings), "story")
        echo(f"\n`ralph review {project.argument} --add` adds {stories} for that, with no new call.")
