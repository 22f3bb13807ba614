"""Telling from a failure's words which setting would open the wall for it.

The command is never tried outside to find out: it may be the very one that does harm.
"""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path

from ralph.files import real
from ralph.process.wall.rules import Access
from ralph.process.wall.wall import Wall

IN_GENERAL = (
    "It ran inside Ralph's wall. If it works for you outside, add what it writes to `writable` in ralph.toml, and the "
    "credentials or sockets that it needs to `readable`."
)
_REFUSED = re.compile(r"read-only|EROFS|permission ?denied|EACCES|not permitted|EPERM", re.IGNORECASE)
_MISSING = re.compile(r"no such file|not found|ENOENT|not exist|cannot|can't|unable|refused|failed", re.IGNORECASE)
# In quotes, or bare.
_PATH = re.compile(r"""(?<=['"‘`])/[^'"’`\n]+(?=['"’`])|(?:(?<=unix://)|(?<![\w./:-]))(?:~|\$HOME)?/[^\s'"’`:,;()]+""")
# What tools say when they miss a credential, and do not say where they looked.
_SYMPTOMS = {
    r"Host key verification failed|Permission denied \(publickey|Could not open a connection to your auth": (
        *("~/.ssh", "$SSH_AUTH_SOCK"),
    ),
    r"could not read (Username|Password) for": ("~/.git-credentials", "~/.netrc", "~/.config/gh"),
    r"gh auth login": ("~/.config/gh",),
    r"Unable to locate credentials|Could not load credentials|config profile .* not be found": ("~/.aws",),
    r"default credentials": ("~/.config/gcloud",),
    r"code (E401|E403|E404|ENEEDAUTH)|ERR_PNPM_FETCH_40[134]": ("~/.npmrc",),
    r"Docker daemon|docker API|Docker environment|working container runtime": ("/var/run/docker.sock",),
}


def setting_for(output: str, wall: Wall) -> str:
    """A line for ralph.toml, if the output shows that the wall was in the way."""
    to_write, to_read = [], list(_missed_credentials(output, wall))
    for line in output.splitlines():
        is_refusal = _REFUSED.search(line)
        if not (is_refusal or _MISSING.search(line)):
            continue
        for path in map(_expanded, _PATH.findall(line)):
            access = wall.access(path)
            if access == Access.READ and is_refusal and _is_worth_opening(path):
                to_write.append(_shown(_to_open(path, wall)))
            elif access in (Access.HIDE, Access.MUTE):
                to_read += [_shown(place) for place in _hiding(path, wall)]
    settings = {"writable": to_write[-1:], "readable": list(dict.fromkeys(to_read))}
    return " and ".join(f"`{key} = {json.dumps(paths)}`" for key, paths in settings.items() if paths)


def _missed_credentials(output: str, wall: Wall) -> Iterator[str]:
    for words, entries in _SYMPTOMS.items():
        if re.search(words, output):
            yield from (entry for entry in entries if _hiding(_expanded(entry), wall))


def _hiding(path: Path, wall: Wall) -> list[Path]:
    """The credential or the socket that the path is, or lies in."""
    if not path.exists() or wall.access(path) not in (Access.HIDE, Access.MUTE):
        return []
    place = next((place for place in wall.paths(Access.HIDE) if real(path).is_relative_to(place)), path)
    is_ralphs = any(opened.is_relative_to(place) for opened in wall.paths(Access.WRITE))  # it holds the worktree
    return [] if is_ralphs else [place]


def _is_worth_opening(path: Path) -> bool:
    if {".git", ".gitconfig", ".gitconfig.lock"} & set(path.parts):
        return False  # Ralph's own git obeys these, outside
    if path.is_file() and os.access(path, os.X_OK):
        return False  # the program that complains, or one that may not be run
    nearest = _nearest(path)
    return bool(nearest.parents) and os.access(nearest, os.W_OK)  # what starts nowhere is a URL's path


def _to_open(path: Path, wall: Wall) -> Path:
    """The least that will do: its folder, or the path itself where that is the whole home, the checkout or the like."""
    folder = _nearest(path if path.is_dir() else path.parent)
    is_guarded = folder == Path.home() or (real(folder), Access.READ) in wall.rules
    is_broad = is_guarded or len(folder.parts) <= 2 or folder.name in ("share", "state", ".config", ".local")
    return folder / path.relative_to(folder).parts[0] if is_broad and path != folder else folder


def _nearest(path: Path) -> Path:
    return next(filter(Path.exists, (path, *path.parents)), path)


def _expanded(entry: str) -> Path:
    return Path(os.path.expandvars(os.path.expanduser(entry.rstrip("."))))


def _shown(path: Path) -> str:
    return f"~/{path.relative_to(Path.home())}" if path.is_relative_to(Path.home()) else str(path)
