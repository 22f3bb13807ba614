"""What an agent's provider last said about this user's quota. Every project and worker shares it."""

import json
from pathlib import Path

from ralph import files
from ralph.model import Model
from ralph.store.project import state_home

VERSION = 1


class Quota(Model):
    limited_until: float = 0
    reason: str = ""
    blind_waits: int = 0
    """Limits in a row that named no usable reset time."""
    utilization: float = 0
    resets_at: float = 0


def read(agent: str) -> Quota:
    try:
        fields = json.loads(_path(agent).read_bytes())
        return Quota(**fields["quota"]) if fields["version"] == VERSION else Quota()
    except OSError, ValueError, KeyError, TypeError:
        return Quota()


def write(agent: str, quota: Quota) -> None:
    data = json.dumps({"version": VERSION, "quota": quota.model_dump()}).encode()
    files.write_atomically(_path(agent), data, durable=False)


def forget() -> None:
    for path in (state_home() / "quota").glob("*.json"):
        path.unlink(missing_ok=True)


def _path(agent: str) -> Path:
    return state_home() / "quota" / f"{agent}.json"
