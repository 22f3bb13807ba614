"""`ralph logs`: printing attempts' logs, and following a live run."""

import sys
import time
from pathlib import Path

from ralph.logs import PREFLIGHT, RAW, READABLE
from ralph.redaction import mask_bytes
from ralph.store.history import AttemptHistory
from ralph.store.view import View
from ralph.ui.terminal import echo


def print_logs(view: View, story: str | None, *, raw: bool, follow: bool) -> None:
    suffix = RAW if raw else READABLE
    attempts = _attempts(view, story)
    if follow and not story:  # from what is happening now
        attempts = [attempt for attempt in attempts if not attempt.end] or attempts[-1:]
    offsets = {attempt.start.log: 0 for attempt in attempts} or ({} if story else {PREFLIGHT: 0})
    seen, shown = {attempt.start.log for attempt in _attempts(view, story)}, None
    while True:
        busy = {attempt.start.log for attempt in view.state.active.values()}
        for name, offset in list(offsets.items()):
            path = view.project.logs / (name + suffix)
            if path.exists() and path.stat().st_size > offset:
                if name != shown and not raw:
                    echo(f"── {name} ──", bold=True)
                shown, offsets[name] = name, _print_from(path, offset, raw)
            if name not in busy and (name != PREFLIGHT or view.state.ready):
                del offsets[name]
        if not (follow and view.live):
            break
        time.sleep(0.2)
        if view.refresh():
            fresh = [attempt.start.log for attempt in _attempts(view, story) if attempt.start.log not in seen]
            offsets |= dict.fromkeys(fresh, 0)
            seen.update(fresh)
    if shown is None:
        echo(f"There are no logs for {story or view.project.name} yet.", err=True)


def _attempts(view: View, story: str | None) -> list[AttemptHistory]:
    histories = [view.state.histories[story]] if story else view.state.histories.values()
    return sorted((attempt for history in histories for attempt in history.attempts), key=lambda a: a.start.at)


def _print_from(path: Path, offset: int, raw: bool) -> int:
    with path.open("rb") as file:
        file.seek(offset)
        while lines := file.readlines(1 << 20):
            if raw and not sys.stdout.isatty():
                sys.stdout.buffer.writelines(map(mask_bytes, lines))
                sys.stdout.buffer.flush()
            else:
                echo(b"".join(lines).decode(errors="replace").removesuffix("\n"))
        return file.tell()
