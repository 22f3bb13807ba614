"""monitor, status, logs and report."""

lazy import json
lazy import signal
lazy import sys
lazy from pathlib import Path

import click

from ralph.cli import arguments
from ralph.errors import RalphError
lazy from ralph.store import project as store
lazy from ralph.store.project import find
lazy from ralph.store.steering import story_named
lazy from ralph.store.view import View, everything, glance, is_of_interest, masked_view
lazy from ralph.ui import summary
lazy from ralph.ui.dashboard.app import Dashboard
lazy from ralph.ui.logs import print_logs
lazy from ralph.ui.report import facts, page, plain


@click.command()
@arguments.optional_name
def monitor(name: str | None) -> None:
    """Open the dashboard; without NAME, for every project here and any that is live or needs you."""
    if not sys.stdout.isatty():
        click.get_current_context().invoke(status, name=name)
        return
    view = View(find(name)) if name else None
    Dashboard(view).run()


@click.command()
@arguments.optional_name
@click.option("--json", "as_json", is_flag=True, help="Print the document that status.json holds.")
def status(name: str | None, as_json: bool) -> None:
    """Show progress; without NAME, of every project here and any that is live or needs you."""
    if name:
        view = View(store.find(name))
        if as_json:
            click.echo(json.dumps(view.status().model_dump(mode="json"), indent=2))
        else:
            summary.print_status(view)
        return
    root = store.root_above(Path.cwd())
    known = [(project, glance(project)) for project in everything(root)]
    projects = [(project, status) for project, status in known if is_of_interest(project, status, root)]
    if not (known or root):
        store.repository_root()  # raises the error that says what to do
    if as_json:
        click.echo(json.dumps([document.model_dump(mode="json") for _, document in projects], indent=2))
    elif projects:
        summary.print_overview(projects, root)
    elif root:
        click.echo("There are no projects here yet. Create one with `ralph new NAME`.")
    else:
        click.echo("No project on this machine is running or needs you.")


@click.command()
@arguments.optional_name
@click.argument("story", required=False)
@click.option("-f", "--follow", is_flag=True, help="Keep printing while the run is live.")
@click.option("--raw", is_flag=True, help="Print the agent's own output.")
def logs(name: str | None, story: str | None, follow: bool, raw: bool) -> None:
    """Show what the agent and the checks did."""
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # `| head` ends it
    view = masked_view(find(name))
    print_logs(view, story_named(view, story).id if story else None, raw=raw, follow=follow)


@click.command()
@arguments.optional_name
@click.option("--markdown", is_flag=True, help="Print Markdown.")
@click.option("--html", is_flag=True, help="Print one self-contained page.")
def report(name: str | None, markdown: bool, html: bool) -> None:
    """Show what landed, its evidence, and what needs you."""
    if markdown and html:
        raise RalphError("Choose one of --markdown and --html.")
    found = facts.gather(masked_view(find(name)))
    if html:
        click.echo(page.html(found).encode(errors="replace"))
    elif markdown:
        click.echo(plain.markdown(found).encode(errors="replace"))
    else:
        plain.print_report(found)
