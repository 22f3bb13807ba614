"""The failed checks of a commit on GitHub, with the end of their logs."""

import contextlib
import re
from dataclasses import dataclass
from typing import Any

from ralph.github import GitHub, RemoteError
from ralph.text import fenced, last_that_fit, one_line, printable

_FAILED = ("failure", "timed_out", "error")
_LOG_BYTES = 12_000
_MAX_LINE = 500
_MAX_JOBS = 4


@dataclass(frozen=True)
class Failure:
    name: str
    summary: str
    job: int | None = None


def failures_of(github: GitHub, commit: str) -> list[Failure] | None:
    """None until it has checks, and all have ended."""
    runs = github.get(f"commits/{commit}/check-runs?per_page=100")["check_runs"]
    statuses = github.get(f"commits/{commit}/status?per_page=100")["statuses"]
    states = [*(run["conclusion"] or "pending" for run in runs), *(status["state"] for status in statuses)]
    if not states or "pending" in states:
        return None
    failed = [_failure_of(run) for run in runs if run["conclusion"] in _FAILED]
    return failed + [
        Failure(each["context"], each["description"] or "") for each in statuses if each["state"] in _FAILED
    ]


def described(github: GitHub, failures: list[Failure]) -> str:
    shown = failures[:_MAX_JOBS]
    parts = [f"Fix what fails in CI: {one_line(', '.join(failure.name for failure in failures))}"]
    for failure in shown:
        lines = printable(_log_of(github, failure) or failure.summary).splitlines()
        end = "\n".join(last_that_fit([line[:_MAX_LINE] for line in lines], _LOG_BYTES // len(shown)))
        name = one_line(failure.name)
        parts.append(f"The end of the output of {name}:\n{fenced(end)}" if end else f"GitHub gave no log of {name}.")
    return "\n\n".join(parts)


def _failure_of(run: Any) -> Failure:
    summary = "\n".join(filter(None, map(run["output"].get, ("title", "summary", "text"))))
    is_a_job = (run["app"] or {}).get("slug") == "github-actions"
    return Failure(run["name"], summary, run["id"] if is_a_job else None)


def _log_of(github: GitHub, failure: Failure) -> str:
    """Up to its last error, after which Actions only cleans up."""
    with contextlib.suppress(RemoteError):  # logs expire
        log = github.log(failure.job) if failure.job else ""
        before, mark, rest = re.sub(r"(?m)^\S+Z ", "", log).rpartition("##[error]")
        return before + rest.partition("\n")[0] if mark else rest
    return ""
