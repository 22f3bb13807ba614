"""Node.js, with npm, pnpm, Yarn or bun."""

import os
import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from ralph.ecosystems.base import Check, Ecosystem, Places, script_kinds
from ralph.ecosystems.commit_files import CommitFiles
from ralph.files import delete, read_if_there
from ralph.process.wall.rules import Access

_PNPM = "~/Library/pnpm" if sys.platform == "darwin" else "~/.local/share/pnpm"
_PNPM_CONFIG = "~/Library/Preferences/pnpm" if sys.platform == "darwin" else "~/.config/pnpm"
_TOKEN_LINE = re.compile(rb"(?m)^.*(_auth|_authToken|_password)\s*=\s*(?![\"']?\$\{)\S.*$")
_BUN = ("bun", "bun install --frozen-lockfile --backend=copyfile")
LOCKS = {
    "pnpm-lock.yaml": ("pnpm", "pnpm install --frozen-lockfile"),
    "yarn.lock": ("yarn", "yarn install --frozen-lockfile"),
    "bun.lock": _BUN,
    "bun.lockb": _BUN,
    "package-lock.json": ("npm", "npm ci"),
}


class Node(Ecosystem):
    manifests = ("package.json",)
    programs = ("npm", "npx", "pnpm", "yarn", "bun")
    installed = {"node_modules": (".package-lock.json", ".modules.yaml", ".yarn-*", ".bin")}
    outputs = (
        *("node_modules", "dist", "build", "out", "coverage"),
        *(".next", ".nuxt", ".svelte-kit", ".turbo", ".yarn"),
    )
    caches = {
        "npm": ("~/.npm", "$npm_config_cache", "$NPM_CONFIG_CACHE", "$COREPACK_HOME", "$PLAYWRIGHT_BROWSERS_PATH"),
        "pnpm": (_PNPM + "/store", _PNPM + "/.tools", "$PNPM_HOME/store", "$XDG_DATA_HOME/pnpm/store"),
        "yarn": ("~/.yarn/berry", "$YARN_CACHE_FOLDER", "$YARN_GLOBAL_FOLDER"),
        "bun": ("~/.bun/install/cache", "$BUN_INSTALL/install/cache", "$BUN_INSTALL_CACHE_DIR"),
    }

    def checks(self, files: CommitFiles) -> Iterator[Check]:
        for name, kind in script_kinds(files, "package.json").items():
            manager, _ = _manager(files)
            is_built_in = name == "test" and manager != "bun"
            yield Check(command=f"{manager} test" if is_built_in else f"{manager} run {name}", kind=kind)

    def setup(self, files: CommitFiles, configured_checks: Sequence[str] | None) -> list[str]:
        if "package.json" not in files:
            return []
        _, install = _manager(files)
        return [install] if install else []

    def credentials(self) -> list[Path]:
        return [path for path in [_npmrc()] if _TOKEN_LINE.search(read_if_there(path))]

    def adjust(self, env: dict[str, str], places: Places) -> None:
        if places.wall and places.wall.access(npmrc := _npmrc()) == Access.HIDE:
            # Without its registries, npm would look for private packages on the public one.
            copy = places.cache / "npmrc"
            delete(copy)
            copy.write_bytes(_TOKEN_LINE.sub(b"", read_if_there(npmrc)))
            env["npm_config_userconfig"] = env["NPM_CONFIG_USERCONFIG"] = str(copy)
        # The wall allows no hard link to pnpm's store, so it would make one in the worktree. npm warns of these.
        if places.wall and not (places.worktree / "package-lock.json").exists() and (store := _pnpm_store(env)):
            env["npm_config_store_dir"] = env["pnpm_config_store_dir"] = str(store)
        if (places.worktree / "pnpm-lock.yaml").exists():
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
    data = Path(env["XDG_DATA_HOME"], "pnpm") if env.get("XDG_DATA_HOME") else Path(_PNPM).expanduser()
    store = Path(env.get("PNPM_HOME") or data, "store")
    return store if store.is_dir() else None


def _manager(files: CommitFiles) -> tuple[str, str | None]:
    """Its name, and its command to install."""
    for lock, manager in LOCKS.items():
        if lock in files:
            return manager
    package = files.json("package.json") or {}
    if not _needs_install(package):
        return "npm", None
    name = str(package.get("packageManager", "npm")).partition("@")[0]
    if name in ("pnpm", "yarn"):
        return name, f"{name} install --no-lockfile"
    return "npm", "npm install --no-package-lock"


def _needs_install(package: dict[str, object]) -> bool:
    scripts = package.get("scripts")
    runs_on_install = isinstance(scripts, dict) and {"preinstall", "install", "postinstall", "prepare"} & set(scripts)
    return bool(runs_on_install) or any(map(package.get, ("dependencies", "devDependencies", "workspaces")))
