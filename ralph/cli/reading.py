"""monitor, status, logs and report."""

import click

from ralph.cli import arguments
from ralph.errors import RalphError


@click.command()
@arguments.optional_name
def monitor(name: str | None) -> None:
    """Open the dashboard; without NAME, for every project here and any that is live or needs you."""
    import sys

    from ralph.store.project import find
    from ralph.store.view import View

    if not sys.stdout.isatty():
        click.get_current_context().invoke(status, name=name)
        return
    view = View(find(name)) if name else None
    from ralph.ui.dashboard.app import Dashboard

    Dashboard(view).run()


@click.command()
@arguments.optional_name
@click.option("--json", "as_json", is_flag=True, help="Print the document that status.json holds.")
def status(name: str | None, as_json: bool) -> None:
    """Show progress; without NAME, of every project here and any that is live or needs you."""
    import json
    from pathlib import Path

    from ralph.store import project as store
    from ralph.store.view import View, everything, glance, is_of_interest
    from ralph.ui import summary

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
    import signal

    from ralph.store.project import find
    from ralph.store.steering import story_named
    from ralph.store.view import masked_view
    from ralph.ui.logs import print_logs

    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # `| head` ends it
    view = masked_view(find(name))
    print_logs(view, story_named(view, story).id if story else None, raw=raw, follow=follow)


@click.command()
@arguments.optional_name
@click.option("--markdown", is_flag=True, help="Print Markdown.")
@click.option("--html", is_flag=True, help="Print one self-contained page.")
def report(name: str | None, markdown: bool, html: bool) -> None:
    """Show what landed, its evidence, and what needs you."""
    from ralph.store.project import find
    from ralph.store.view import masked_view
    from ralph.ui.report import facts, page, plain

    if markdown and html:
        raise RalphError("Choose one of --markdown and --html.")
    found = facts.gather(masked_view(find(name)))
    if html:
        click.echo(page.html(found).encode(errors="replace"))
    elif markdown:
        click.echo(plain.markdown(found).encode(errors="replace"))
    else:
        plain.print_report(found)
