"""How far the base has moved away from the branch."""

import tempfile
from dataclasses import dataclass, replace

from ralph.git.command import Git
from ralph.landing.ledger import Ledger

_CONFLICTS = 1


@dataclass(frozen=True)
class Drift:
    base: str
    commits: int
    conflicts: list[str] | None
    """None before git 2.38, which cannot tell without a checkout."""


def drift_of(git: Git, ledger: Ledger) -> Drift | None:
    base, tip = ledger.base, ledger.start
    if not (base and tip and ledger.places) or ledger.is_merged:
        return None
    commits = int(git("rev-list", "--count", f"{tip}..{base.commit}"))
    return Drift(base.name, commits, _conflicts(git, tip, base.commit)) if commits else None


def _conflicts(git: Git, tip: str, base: str) -> list[str] | None:
    """It stores nothing, and runs no driver or filter, since those may be the agent's code."""
    drivers = (git.ask("config", "--name-only", "--get-regexp", r"^merge\..+\.driver$") or "").split("\n")
    config = dict.fromkeys(filter(None, drivers), "git merge-file %A %O %B") | {"merge.renormalize": "false"}
    objects = git("rev-parse", "--path-format=absolute", "--git-path", "objects")
    quoted = objects.replace("\\", "\\\\").replace('"', '\\"')
    with tempfile.TemporaryDirectory() as scratch:
        env = {**git.env, "GIT_OBJECT_DIRECTORY": scratch, "GIT_ALTERNATE_OBJECT_DIRECTORIES": f'"{quoted}"'}
        trial = replace(git, env=env, config={**git.config, **config})
        done = trial.run("merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", tip, base)
    if done.returncode not in (0, _CONFLICTS):
        return None
    return done.stdout.decode(errors="replace").split("\0")[1:-1]
