"""Git's settings as a list, and the programs that they name."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import replace

from ralph.git.command import Git
from ralph.process.wall.wall import Wall

Entry = tuple[str, str]
_DRIVER = re.compile(r"filter\..+\.(clean|smudge|process)|merge\..+\.driver")
_PLACEHOLDER = re.compile(r"%[fOABLPSXY%]")
# It needs the user's credentials and writes to the repository, and it runs no file of the worktree's.
_LFS = re.compile(r"(\S*/)?git[- ]lfs ")


def read_config(git: Git) -> list[Entry]:
    listed = (entry.partition("\n") for entry in replace(git, config={}).paths("config", "--list", "-z"))
    return [(key, value if has_value else "true") for key, has_value, value in listed]


def as_text(config: Sequence[Entry]) -> str:
    lines = []
    for key, value in config:
        section, _, rest = key.partition(".")
        subsection, has_subsection, name = rest.rpartition(".")
        heading = f"{section} {_quoted(subsection)}" if has_subsection else section
        lines.append(f"[{heading}]\n\t{name} = {_quoted(value)}\n")
    return "".join(lines)


def confined_drivers(config: Sequence[Entry], wall: Wall) -> dict[str, str]:
    """Filters and merge drivers. They run in the worktree, so `python -m strip` or `./merge.sh` is the agent's code."""
    drivers = {key: line for key, line in dict(config).items() if _DRIVER.fullmatch(key) and line}
    return {key: _confined(line, wall) for key, line in drivers.items() if not _LFS.match(line)}


def _confined(line: str, wall: Wall) -> str:
    """Git quotes what it puts for a placeholder, so those become arguments."""
    arguments = []

    def as_argument(found: re.Match[str]) -> str:
        if found[0] == "%%":
            return "%"
        arguments.append(found[0])
        return f'"${{{len(arguments)}}}"'

    script = _PLACEHOLDER.sub(as_argument, line)
    return " ".join([shlex.join(wall.around(["sh", "-c", script, "sh"])).replace("%", "%%"), *arguments])


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'
