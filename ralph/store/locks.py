"""Who is running. The system frees these locks when their process dies, so none goes stale."""

import fcntl
import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ralph.errors import RalphError
from ralph.store.project import Project, digest, make_state_home, state_home


@contextmanager
def hold_project(project: Project) -> Iterator[None]:
    with _hold(project.lock, project) as refused:
        if refused:
            raise already_running(project, refused.get("pid"))
        yield


@contextmanager
def hold_branch(project: Project, common_dir: Path, branch: str) -> Iterator[None]:
    with _hold(_branch_locks(common_dir) / digest(branch), project, branch) as refused:
        if refused:
            raise RalphError(
                f"The run of {refused.get('prd')} (pid {refused.get('pid')}) is using the branch {branch}. "
                'Give this project its own "branchName", or use --branch.'
            )
        yield


@contextmanager
def hold_pull_request(project: Project) -> Iterator[None]:
    with _hold(project.following_lock, project) as refused:
        if refused:
            raise RalphError(
                f"The pull request of {project.name} is followed already (pid {refused.get('pid')}). "
                f"`ralph stop {project.argument}` ends that."
            )
        yield


def is_followed(project: Project) -> bool:
    return _holder(project.following_lock) is not None


def already_running(project: Project, pid: int | None) -> RalphError:
    return RalphError(
        f"{project.name} is already running (pid {pid}). Watch it with `ralph monitor {project.argument}`, "
        f"or end it with `ralph stop {project.argument}`."
    )


def live_pid(project: Project) -> int | None:
    holder = _holder(project.lock)
    return int(holder["pid"]) if holder else None


def branches_of(common_dir: Path) -> set[str]:
    """The branches that runs in this repository have used, and so may move."""
    holders = (path.read_bytes() for path in _branch_locks(common_dir).glob("*"))
    return {json.loads(holder)["branch"] for holder in holders if holder}


def _branch_locks(common_dir: Path) -> Path:
    """All checkouts of a repository have its branches in common."""
    return state_home() / "branches" / digest(str(common_dir).removesuffix("/.git"))


@contextmanager
def _hold(path: Path, project: Project, branch: str = "") -> Iterator[dict[str, Any] | None]:
    """Yields None with the lock held, or else what is known of its holder."""
    make_state_home()
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        for _ in range(20):  # a reader takes the lock for an instant to see whether it is free
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                time.sleep(0.01)
                continue
            file.truncate(0)
            json.dump({"pid": os.getpid(), "root": str(project.root), "prd": str(project.prd), "branch": branch}, file)
            file.flush()
            yield None
            return
    yield _holder(path) or {"pid": "unknown"}


def _holder(path: Path) -> dict[str, Any] | None:
    try:
        with path.open() as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return dict(json.load(file))
    except OSError, ValueError:
        pass
    return None
