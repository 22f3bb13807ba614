"""Rust, with cargo."""

import re
from collections.abc import Iterator

from ralph.ecosystems.base import Check, Ecosystem, Kind, Places
from ralph.ecosystems.commit_files import CommitFiles
from ralph.files import delete


class Rust(Ecosystem):
    manifests = ("Cargo.toml",)
    programs = ("cargo",)
    installed = {"target": (".rustc_info.json", "CACHEDIR.TAG")}
    outputs = ("target",)
    caches = {"cargo": ("~/.cargo/registry", "~/.cargo/git", "$CARGO_HOME/registry", "$CARGO_HOME/git")}
    cache_files = tuple(
        f"{home}/{name}" for home in ("~/.cargo", "$CARGO_HOME") for name in (".package-cache", ".package-cache-mutate")
    )

    def checks(self, files: CommitFiles) -> Iterator[Check]:
        if "Cargo.toml" in files:
            yield Check(command="cargo test", kind=Kind.TEST)

    def prune_cache(self, places: Places) -> None:
        """Cargo never empties a build script's OUT_DIR, nor the tests' CARGO_TARGET_TMPDIR."""
        delete(places.cache / "target")
        builds = list(places.cache.glob("cargo/*/*"))
        if not builds:
            return
        manifests = "\n".join(
            path.read_text(errors="replace") for path in places.worktree.rglob("Cargo.toml") if path.is_file()
        )
        own = set(re.findall(r"""(?m)^\s*name\s*=\s*["']([\w-]+)""", manifests))
        for build in builds:
            delete(build / "tmp")
            for folder in (*build.glob("*/build/*"), *build.glob("*/*/build/*")):  # by profile, and by target
                if re.sub(r"-[0-9a-f]{16}$", "", folder.name) in own:
                    delete(folder)

    def adjust(self, env: dict[str, str], places: Places) -> None:
        # Cargo 1.91 and later keep compiled dependencies there. The programs in target/ are made anew.
        env.setdefault("CARGO_BUILD_BUILD_DIR", f"{places.cache}/cargo/{{workspace-path-hash}}")
        if "CARGO_TARGET_DIR" in env:  # the user's own builds go there
            env["CARGO_TARGET_DIR"] = str(places.cache / "target")
