"""Git's settings as a list, and the programs that they name."""

import os
import re
import secrets
import shlex
from collections.abc import Sequence
from dataclasses import replace

from ralph.git.command import Git
from ralph.process.wall.wall import Wall

type Entry = tuple[str, str]
_WALLED_SHELL = "RALPH_WALLED_SHELL"
_DRIVER = re.compile(r"filter\..+\.(clean|smudge|process)|merge\..+\.driver")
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


def as_variables(config: Sequence[Entry]) -> dict[str, str]:
    """For every git that a command starts. Claude's own sandbox adds to these, and replaces GIT_CONFIG_PARAMETERS."""
    variables = {}
    for number, (key, value) in enumerate(config, int(os.environ.get("GIT_CONFIG_COUNT") or 0)):
        variables[f"GIT_CONFIG_KEY_{number}"] = key
        variables[f"GIT_CONFIG_VALUE_{number}"] = value
        variables["GIT_CONFIG_COUNT"] = str(number + 1)
    return variables


def with_confined_drivers(git: Git, config: Sequence[Entry], wall: Wall | None) -> Git:
    """Filters and merge drivers run in the worktree, so `python -m strip` or `./merge.sh` is the agent's code."""
    named = ((key, line) for key, line in dict(config).items() if _DRIVER.fullmatch(key) and line)
    drivers = {key: line for key, line in named if not _LFS.match(line)}
    if not (wall and drivers):
        return git
    settings = {key: _confined(line) for key, line in drivers.items()}
    settings["checkout.workers"] = "1"  # or a script of the repository's is written after the files that need it
    shell = shlex.join(wall.around(["/bin/sh", "-c"]))
    return replace(git, config={**git.config, **settings}, env={**git.env, _WALLED_SHELL: shell})


def with_required_filters(git: Git) -> Git:
    """Git passes a file through when its filter fails. One that misses its key in the wall would store plain text."""
    filters = (key.rpartition(".")[0] for key in git.config if key.endswith((".clean", ".process")))
    return replace(git, config={**git.config, **{f"{name}.required": "true" for name in filters}})


def _confined(line: str) -> str:
    """The line stands in a here-document, where git fills in its placeholders and no shell outside reads them."""
    end = f"END_{secrets.token_hex(6)}"
    return f"{{ line=$(cat); }} <<'{end}'\n{line}\n{end}\neval \"exec ${_WALLED_SHELL}\" '\"$line\"'"


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'
