"""The variables with which Node's installers work inside the wall, and harm no shared store."""

import os
import re
import sys
from pathlib import Path

from ralph.ecosystems.places import Places
from ralph.files import delete, read_if_there
from ralph.process.wall.rules import Access

PNPM_HOME = "~/Library/pnpm" if sys.platform == "darwin" else "~/.local/share/pnpm"
_PNPM_CONFIG = "~/Library/Preferences/pnpm" if sys.platform == "darwin" else "~/.config/pnpm"
_TOKEN_LINE = re.compile(rb"(?m)^.*(_auth|_authToken|_password)\s*=\s*(?![\"']?\$\{)\S.*$")


def credentials() -> list[Path]:
    return [path for path in [_npmrc()] if _TOKEN_LINE.search(read_if_there(path))]


def adjust(env: dict[str, str], places: Places) -> None:
    if places.wall and places.wall.access(npmrc := _npmrc()) == Access.HIDE:
        # Without its registries, npm would look for private packages on the public one.
        copy = places.cache / "npmrc"
        delete(copy)
        copy.write_bytes(_TOKEN_LINE.sub(b"", read_if_there(npmrc)))
        env["npm_config_userconfig"] = env["NPM_CONFIG_USERCONFIG"] = str(copy)
    if not places.holds("pnpm-lock.yaml") and places.holds("package-lock.json"):
        return  # npm warns of the following
    # The wall allows no hard link to pnpm's store, so it would make one in the worktree.
    if places.wall and (store := _pnpm_store(env)):
        env["npm_config_store_dir"] = env["pnpm_config_store_dir"] = str(store)
    if places.holds("pnpm-lock.yaml"):
        # Through a hard link, an edit in node_modules would reach the store and every other checkout.
        for prefix in ("npm", "pnpm"):
            env[f"{prefix}_config_package_import_method"] = "clone-or-copy"


def _npmrc() -> Path:
    named = os.environ.get("npm_config_userconfig") or os.environ.get("NPM_CONFIG_USERCONFIG")  # noqa: SIM112
    return Path(named or Path.home() / ".npmrc").resolve()


def _pnpm_store(env: dict[str, str]) -> Path | None:
    """The default one, if it is there and the user has named no other."""
    config = Path(_PNPM_CONFIG).expanduser()
    settings = b"".join(map(read_if_there, (_npmrc(), config / "rc", config / "config.yaml")))
    if re.search(r"store[-_]?dir", " ".join([*env, os.fsdecode(settings)]), re.IGNORECASE):
        return None
    data = Path(env["XDG_DATA_HOME"], "pnpm") if env.get("XDG_DATA_HOME") else Path(PNPM_HOME).expanduser()
    store = Path(env.get("PNPM_HOME") or data, "store")
    return store if store.is_dir() else None
