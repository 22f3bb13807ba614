"""The folder where an agent CLI keeps its login, its own records, and what the user has set up for it."""

import os
import re
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ralph.files import read_if_there, real
from ralph.process.wall.places import xdg_folder
from ralph.process.wall.rules import Access, Rules

_RECORDS = re.compile(r"(^|[._-])(sqlite|db|lock|cache|log|session|snapshot|history|state|migration|id)s?([._-]|$)|tmp")
_WRITTEN_BY_HAND = re.compile(r"\.(md|sh|bash|zsh|py|[cm]?[jt]s|toml)$")


@dataclass(frozen=True)
class Home:
    folder: Path
    logins: Sequence[str]
    """Its files with credentials. A refresh rewrites them, and no other command may read them."""
    records: Sequence[str] = ()
    """What the CLI writes there as it runs, beyond what is plainly named so. All else is the user's."""
    settings: Mapping[str, str | None] = field(default_factory=dict)
    """What the user's next session would obey, each with a content that says nothing, or None for a folder."""
    variable: tuple[str, str] | None = None
    """The one that moves the folder, and what it then names, from the folder. Without one, nothing is guarded."""
    beside: Mapping[str, Path] = field(default_factory=dict)
    """What the CLI then looks for in another place too, by its way from the folder."""
    needs: Rules = field(default_factory=dict)
    """Other places."""
    makes: Mapping[Path, str | None] = field(default_factory=dict)
    """Files, or with None folders, that it makes at a start. It fails if it cannot, so Ralph makes them first."""

    def guarded(self) -> list[Path]:
        """The user's entries, and the settings that are not there yet."""
        names = {path.name for path in self.folder.iterdir() if not self._is_record(path)}
        return [real(self.folder) / name for name in sorted(names.union(self.settings))]

    def _is_record(self, path: Path) -> bool:
        name = path.name
        if name in self.records or name.lstrip(".").startswith(tuple(login.lstrip(".") for login in self.logins)):
            return True
        is_script = _WRITTEN_BY_HAND.search(name) or (path.is_file() and os.access(path, os.X_OK))
        return bool(_RECORDS.search(name)) and not is_script


def keychain() -> Rules:
    return {Path.home() / "Library/Keychains": Access.WRITE} if sys.platform == "darwin" else {}


def cloud_logins(hints: str) -> Rules:
    """For a model that is served from a cloud account. `hints` is any text that would name its provider."""
    home = Path.home()
    rules: dict[Path, Access] = {}
    if re.search("bedrock|mantle|_aws", hints, re.IGNORECASE):
        rules |= dict.fromkeys([home / ".aws", *_named("AWS_SHARED_CREDENTIALS_FILE")], Access.READ)
        rules |= dict.fromkeys([home / ".aws/sso/cache", home / ".aws/cli/cache"], Access.WRITE)
    if re.search("vertex|google_cloud", hints, re.IGNORECASE):
        folders = [home / ".config/gcloud", xdg_folder("CONFIG", ".config") / "gcloud", *_named("CLOUDSDK_CONFIG")]
        rules |= dict.fromkeys([*folders, *_named("GOOGLE_APPLICATION_CREDENTIALS")], Access.READ)
    if re.search("foundry", hints, re.IGNORECASE):
        rules |= dict.fromkeys([home / ".azure", *_named("AZURE_CONFIG_DIR")], Access.WRITE)
    return rules


def text_of(path: Path) -> str:
    return read_if_there(path).decode(errors="replace")


def _named(variable: str) -> list[Path]:
    return [Path(os.environ[variable])] if os.environ.get(variable) else []
