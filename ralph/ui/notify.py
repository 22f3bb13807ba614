"""Telling a person who is away. Each message goes out in its own process, which cannot harm the run."""

import contextlib
import html
import importlib.util
import json
import os
import shutil
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from pathlib import Path

from ralph.errors import RalphError
from ralph.process.shell import Shell
from ralph.store import events as e
from ralph.store.events import RunStatus
from ralph.store.project import Project
from ralph.store.settings import Settings
from ralph.store.status import iso
from ralph.text import clock, one_line

LONG_WAIT_SECONDS = 300
PATIENCE_SECONDS = 10
_APPLESCRIPT = ("on run argv", "display notification (item 2 of argv) with title (item 1 of argv)", "end run")


def require_notifiers(settings: Settings) -> None:
    if settings.notify and not importlib.util.find_spec("apprise"):
        raise RalphError("The `notify` setting needs Apprise. In Ralph's clone, run `pip install '.[notify]'`.")


class Notifier:
    def __init__(self, project: Project, settings: Settings, complain: Callable[[str], None]) -> None:
        self._project, self._settings, self._complain = project, settings, complain
        self._senders: list[threading.Thread] = []

    def hear(self, event: e.Event) -> None:
        match event:
            case e.Parked(story=story, kind=_, reason=reason):
                self._send("needs_person", f"{story} needs you: {reason}", event)
            case e.Waiting(until=until, reason=reason) if until and until - event.at >= LONG_WAIT_SECONDS:
                self._send("waiting", f"Waiting until {clock(until)}: {reason}", event)
            case e.RunEnded(status=RunStatus.COMPLETE):
                self._send("complete", "Every story is done.", event)
            case e.RunEnded(status=status, reason=reason):
                self._send(status, f"The run has ended: {reason.partition(chr(10))[0]}", event)

    def close(self) -> None:
        for sender in self._senders:
            sender.join()

    def _send(self, kind: str, message: str, event: e.Event) -> None:
        payload = {
            "version": 1,
            "event": kind,
            "project": self._project.name,
            "repository": str(self._project.root),
            "story": getattr(event, "story", None),
            "message": one_line(message),
            "timestamp": iso(event.at),
        }
        if self._settings.notify_desktop and sys.stdout.isatty():
            with contextlib.suppress(OSError):
                print("\a", end="", flush=True)
        title = one_line(f"Ralph: {self._project.name} in {self._project.root.name}")
        for label, argv, secrets in self._channels(title, one_line(message)):
            self._senders.append(threading.Thread(target=self._deliver, args=(label, argv, {**payload, **secrets})))
            self._senders[-1].start()

    def _channels(self, title: str, message: str) -> Iterator[tuple[str, list[str], dict[str, object]]]:
        if self._settings.notify_desktop and shutil.which("notify-send"):
            yield "", ["notify-send", "--", title, html.escape(message, quote=False)], {}
        elif self._settings.notify_desktop and shutil.which("osascript"):
            yield ("", ["osascript", *(word for line in _APPLESCRIPT for word in ("-e", line)), title, message], {})
        for number, url in enumerate(self._settings.notify, 1):
            yield (
                f"notify URL {number}",
                [sys.executable, "-P", "-m", "ralph.ui.apprise_sender"],
                {"url": url, "title": title},
            )
        for number, command in enumerate(self._settings.notify_hooks, 1):
            yield f"notify hook {number}", ["sh", "-c", command], {}

    def _deliver(self, label: str, argv: list[str], payload: dict[str, object]) -> None:
        """Its output is dropped, and it is named by number, because either could show a secret."""
        failed = True
        with contextlib.suppress(OSError), tempfile.NamedTemporaryFile("w") as stdin:
            print(json.dumps(payload), file=stdin, flush=True)
            story = {"RALPH_PROJECT": self._project.name, "RALPH_STORY_ID": str(payload["story"] or "")}
            with contextlib.closing(Shell(f"notify:{self._project.key}:{stdin.name}:")) as shell:
                ended = shell.run(
                    argv,
                    self._project.root,
                    {**os.environ, **story},
                    lambda _: None,
                    seconds=PATIENCE_SECONDS,
                    stop=lambda: False,
                    stdin=Path(stdin.name),
                )
            failed = bool(ended.code or ended.timed_out)
        if failed and label:
            self._complain(f"The {label} failed or took over {PATIENCE_SECONDS} s. The run is not affected.")
