"""demo: the real loop on a bundled example, with a scripted agent."""

lazy import json
lazy import os
lazy import shlex
lazy import shutil
lazy import sys
lazy import tempfile
lazy from pathlib import Path

import click

lazy from ralph import files
lazy from ralph.cli.start import start
lazy from ralph.git.command import Git
lazy from ralph.ui.terminal import echo


@click.command()
@click.option("-m", "--monitor", is_flag=True, help="Watch it in tmux, at a slower pace.")
def demo(monitor: bool) -> int:
    """See a whole run in a temporary repository. Needs no account."""
    home = Path(tempfile.mkdtemp(prefix="ralph-demo-")).resolve()
    root = Path(shutil.copytree(files.TEMPLATES / "demo/repository", home / "slugs"))
    # None of the user's settings, state or git configuration applies to the demo, or is touched by it.
    for name in [name for name in os.environ if name.startswith(("RALPH_", "GIT_"))]:
        del os.environ[name]
    os.environ.update(XDG_STATE_HOME=str(home), XDG_CONFIG_HOME=str(home), GIT_CONFIG_GLOBAL=os.devnull)
    os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)])
    agent = [sys.executable, str(files.TEMPLATES / "demo/agent.py"), "2.5" if monitor else "0"]
    with (root / "ralph.toml").open("a") as settings:
        print(f"agent_command = {json.dumps(shlex.join(agent), ensure_ascii=False)}", file=settings)
    git = Git(root)
    git("init", "--quiet", "--initial-branch=main")
    git("config", "user.name", "Ralph demo")
    git("config", "user.email", "demo@example.com")
    git("add", "--all")
    git("commit", "--quiet", "--message", "Start the project")
    os.chdir(root)
    echo("The loop, git and the checks are real. The agent is a script, so no account is needed.", bold=True)
    echo("Watch it claim US-002 too early, and bend an old test in US-003. Ralph catches both, and proves each story.")
    echo(f"The repository is {root}\n")
    return int(
        click.get_current_context().invoke(start, names=("demo",), monitor=monitor, jobs="2" if monitor else None)
    )
