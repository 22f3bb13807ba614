"""Collecting settings from their five sources, each with the place it came from."""

import os
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import platformdirs

from ralph import files
from ralph.errors import RalphError

DEFAULT_CALLS = 100


class Given(NamedTuple):
    value: Any
    source: str

    @property
    def is_from_file(self) -> bool:
        return self.source.endswith(".toml")

    @property
    def is_a_flag(self) -> bool:
        return self.source.startswith("--")


def user_file() -> Path:
    return platformdirs.user_config_path("ralph") / "config.toml"


def gather(root: Path, folder: Path, flags: dict[str, Any] | None = None) -> dict[str, Given]:
    """Not validated: `ralph status` needs one value, and should not wait for more imports."""
    given: dict[str, Given] = {}
    for path in dict.fromkeys([user_file(), root / "ralph.toml", folder / "ralph.toml"]):
        given.update(_from_file(path))
    for name, value in os.environ.items():
        if name.startswith("RALPH_") and value:
            given[name.removeprefix("RALPH_").lower()] = Given(value, name)
    for key, value in (flags or {}).items():
        if value is not None:
            given[key] = Given(value, "--" + key.replace("_", "-"))
    return given


def _from_file(path: Path) -> Iterator[tuple[str, Given]]:
    if not path.exists():
        return
    try:
        table = tomllib.loads(files.read_text(path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise RalphError(f"{path}: {error}. Fix the TOML there.") from error
    for key, value in table.items():
        yield key, Given(value, str(path))
