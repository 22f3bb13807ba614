"""Rust, with cargo."""

import re
import shlex
from fnmatch import fnmatchcase

from ralph.ecosystems.base import Ecosystem, Places
from ralph.ecosystems.commit_files import Folder, is_inside, strings, table
from ralph.ecosystems.package import Package, Role
from ralph.ecosystems.workflows import ci_runs
from ralph.files import delete


class Rust(Ecosystem):
    name = "Rust"
    manifests = ("Cargo.toml",)
    suffixes = (".rs",)
    tools = {
        "cargo": "Install Rust from https://rustup.rs",
        "cargo-clippy": "Run `rustup component add clippy`",
        "cargo-fmt": "Run `rustup component add rustfmt`",
    }
    programs = ("cargo",)
    installed = {"target": (".rustc_info.json", "CACHEDIR.TAG")}
    outputs = ("target",)
    caches = {"cargo": ("~/.cargo/registry", "~/.cargo/git", "$CARGO_HOME/registry", "$CARGO_HOME/git")}
    cache_files = tuple(
        f"{home}/{name}" for home in ("~/.cargo", "$CARGO_HOME") for name in (".package-cache", ".package-cache-mutate")
    )

    def package(self, folder: Folder) -> Package | None:
        if any(_has_member(parent, folder) for parent in folder.parents):
            return None
        package = Package(folder.path, "cargo")
        whole = " --workspace" if "workspace" in (folder.toml("Cargo.toml") or {}) else ""
        if ci_runs(folder, "cargo", "fmt"):
            package.add(Role.LINT, "cargo fmt --all --check", needs="cargo-fmt")
        in_ci = [command.words for command in ci_runs(folder, "cargo", "clippy") if command.is_plain]
        if in_ci:
            package.add(Role.LINT, shlex.join(in_ci[0]), needs="cargo-clippy")
        elif folder.matching("clippy.toml", ".clippy.toml") or "lints.clippy" in folder.text("Cargo.toml"):
            package.add(Role.LINT, f"cargo clippy{whole} --all-targets", needs="cargo-clippy")
        tests = [*ci_runs(folder, "cargo", "test"), *ci_runs(folder, "cargo", "nextest")]
        features = " --all-features" if any("--all-features" in command.words for command in tests) else ""
        package.add(Role.TEST, f"cargo test{whole}{features}")
        return package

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


def _has_member(root: Folder, crate: Folder) -> bool:
    manifest = root.toml("Cargo.toml") or {}
    way = root.way_to(crate)
    excluded = strings(table(manifest, "workspace").get("exclude"))
    if "workspace" not in manifest or any(is_inside(way, each) for each in excluded):
        return False
    is_listed = any(fnmatchcase(way, each.strip("./")) for each in strings(table(manifest, "workspace").get("members")))
    return is_listed or "workspace" not in (crate.toml("Cargo.toml") or {})
