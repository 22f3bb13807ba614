"""Where a task runs. The task's spec says what to do, and this gives it a place and a way to be stopped."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from ralph.logs import Log
from ralph.process.shell import Shell


@dataclass(frozen=True)
class Worker:
    number: int
    agent_folder: Path
    shell: Shell
    log: Log
    stop: Callable[[], bool] = field(default=lambda: False)
    """The task is no longer wanted. Its commands are ended, and its work is still saved."""
    abort: Callable[[], bool] = field(default=lambda: False)
    """The whole run is ending, so even git is given only a moment."""
    may_call: Callable[[], bool] = field(default=lambda: True)
    """Asked just before the agent starts, since a limit may have been reached during setup."""

    before_check: Callable[[], None] = field(default=lambda: None)
    """May wait, so that two workers begin the same check together."""

    @property
    def check_folder(self) -> Path:
        """No agent ever works there."""
        return self.agent_folder.with_name(f"{self.agent_folder.name}-clean")
