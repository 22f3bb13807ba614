"""A wall as plain data, and the words that put a command inside it."""

import sys
from collections.abc import Iterable, Sequence
from enum import StrEnum
from pathlib import Path
from typing import Self

from ralph.files import real
from ralph.model import Model
from ralph.process.wall import bubblewrap, places, seatbelt
from ralph.process.wall.rules import Access, Rules, access_to, in_order

_LANDLOCK = (sys.executable, "-I", "-S", str(Path(__file__).with_name("landlock.py")))


class Backend(StrEnum):
    BUBBLEWRAP = "bubblewrap"
    LANDLOCK = "Landlock"
    SEATBELT = "sandbox-exec"


class Wall(Model):
    backend: Backend
    rules: list[tuple[Path, Access]] = []
    """Of two for one path, the later counts."""
    shown: list[Path] = []
    """The sockets that the user has opened."""
    nests: bool = False
    """An agent's own sandbox can start inside it."""

    def with_rules(self, rules: Rules) -> Self:
        return self.model_copy(update={"rules": [*self.rules, *rules.items()]})

    def granting(self, access: Access, paths: Iterable[Path]) -> Self:
        return self.with_rules({real(path): access for path in paths})

    def paths(self, access: Access) -> list[Path]:
        return [path for path, given in in_order(self._rules_now()) if given == access]

    def access(self, path: Path) -> Access:
        return access_to(real(path), self._rules_now())

    def around(self, argv: Sequence[str]) -> list[str]:
        rules = self._rules_now()
        match self.backend:
            case Backend.BUBBLEWRAP:
                return [*bubblewrap.command(rules, self.nests), *argv]
            case Backend.SEATBELT:
                return [*seatbelt.command(rules), *argv]
            case Backend.LANDLOCK:
                # No new entry can be made in a folder that has a closed place below it, and /tmp may have one.
                scratch = places.own_temporary_folder()
                words = [f"{access}:{path}" for path, access in {**rules, scratch: Access.WRITE}.items()]
                return [*_LANDLOCK, *words, "--", "/usr/bin/env", f"TMPDIR={scratch}", *argv]

    def _rules_now(self) -> Rules:
        """Sockets and credentials come and go during a run."""
        muted = (path for path in places.sockets() if not self._is_shown(path))
        present = ((path, access) for path, access in self.rules if access != Access.HIDE or _can_be_hidden(path))
        return dict.fromkeys(muted, Access.MUTE) | dict(present)

    def _is_shown(self, path: Path) -> bool:
        return any(path.is_relative_to(shown) or shown.is_relative_to(path) for shown in self.shown)


def _can_be_hidden(path: Path) -> bool:
    """Not /dev/null, to which people link a history that they do not want."""
    return path.is_file() or path.is_dir()
