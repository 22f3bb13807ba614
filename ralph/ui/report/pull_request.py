"""`ralph pr`: the only place where Ralph pushes."""

import json
import shutil
import subprocess

from ralph.errors import RalphError
from ralph.git.command import Git
from ralph.process.environment import clean_environment
from ralph.store.view import View
from ralph.text import clip, one_line
from ralph.ui.report import facts, plain
from ralph.ui.summary import tally

MAX_BODY_BYTES = 60_000  # GitHub takes 65,536 characters


def open_pull_request(view: View, remote: str, base: str | None, draft: bool) -> str:
    project = view.project
    state = view.state
    git = Git(project.root)
    if not (state.run and state.first_ready and any(history.landed for history in state.histories.values())):
        raise RalphError(f"No story of {project.name} has landed yet. Run `ralph start {project.argument}` first.")
    if not shutil.which("gh"):
        raise RalphError(
            "`ralph pr` needs the GitHub CLI. Install it from https://cli.github.com, then `gh auth login`."
        )
    if remote not in git("remote").split():
        raise RalphError(f"There is no remote {remote!r}. Add it with `git remote add`, or name another with --remote.")
    branch = state.run.branch
    target = state.first_ready.target
    if not base and target != branch and git.resolve(f"refs/remotes/{remote}/{target}"):
        base = target

    def run(*argv: str, stdin: str = "") -> str:
        done = subprocess.run(
            argv, cwd=project.root, env=clean_environment(), input=stdin.encode(errors="replace"), capture_output=True
        )
        if done.returncode:
            said = done.stderr.decode(errors="replace").strip()
            raise RalphError(f"`{' '.join(argv[:3])}` failed:\n{said}\nFix that, and run `ralph pr` again.")
        return done.stdout.decode(errors="replace").strip()

    # Asked before the push, so that nothing is published when gh cannot go on.
    existing = json.loads(run("gh", "pr", "list", f"--head={branch}", "--state=open", "--json=url") or "[]")
    # A pre-push hook would run the agent's code with the user's keys. Git LFS has its work done by name.
    attributes = git.ask("grep", "filter=lfs", f"refs/heads/{branch}", "--", ":(glob)**/.gitattributes")
    if attributes and shutil.which("git-lfs"):
        run("git", "lfs", "push", remote, f"refs/heads/{branch}")
    run("git", "push", "--no-verify", "--set-upstream", remote, f"refs/heads/{branch}:refs/heads/{branch}")
    body = clip(plain.markdown(facts.gather(view)), MAX_BODY_BYTES)
    if existing:
        run("gh", "pr", "edit", existing[0]["url"], "--body-file=-", stdin=body)
        return f"Pushed {branch} and updated {existing[0]['url']}"
    title = one_line(f"{view.document.header('project') or project.name}: {tally(view.status())}", 120)
    options = [f"--head={branch}", f"--title={title}", "--body-file=-"]
    if base:
        options.append(f"--base={base}")
    if draft:
        options.append("--draft")
    return f"Pushed {branch} and opened {run('gh', 'pr', 'create', *options, stdin=body)}"
