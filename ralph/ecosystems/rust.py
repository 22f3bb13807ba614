"""Rust, with cargo."""

import re
import shlex
from collections.abc import Collection
from fnmatch import fnmatchcase

from ralph.ecosystems.base import Ecosystem
from ralph.ecosystems.commit_files import Folder, is_inside, strings, table
from ralph.ecosystems.grafting import graft_examples, graft_toml
from ralph.ecosystems.package import Package, Role
from ralph.ecosystems.places import Places
from ralph.ecosystems.reporting import Case, Reporter, Status
from ralph.ecosystems.workflows import ci_runs
from ralph.files import delete

_PATH = re.compile(r"""\bpath\s*=\s*["']([^"']+)""")
_TEST_ITEM = re.compile(
    r"(?m)^#\[(?:cfg\((?:all\()?test\b|(?:\w+::)?test\b)[^\]\n]*\]\s+(?:#\[[^\]\n]*\]\s+)*(?:pub |async )?(?:mod|fn) "
    r"(?:.*\}[ \t\r]*$|.*\{\r?\n(?s:.*?)^\})\r?\n?"
)
_DOC_TEST = re.compile(r"(?m)^[ \t]*//[/!] ?```.*\n(?:[ \t]*//[/!].*\n)*?[ \t]*//[/!] ?```.*\n")
_BINARY = re.compile(r" +(?:Running .*[/(]([\w-]+)-[0-9a-f]{16}\)?|Doc-tests (\S+))$")
_TEST_ENDED = re.compile(r"test (.+?)(?: - should panic)? \.\.\. (ok|FAILED|ignored)")
_EXPLAINED = re.compile(r"---- (.+) stdout ----")
_STATUSES = {"ok": Status.PASSED, "FAILED": Status.FAILED, "ignored": Status.SKIPPED}


class CargoTest(Reporter):
    runner = "cargo"

    def prepare(self) -> None:
        self._binary = ""
        self._by_name: dict[str, Case] = {}
        self._explained: Case | None = None
        words = self.run.last_words()
        if self.only and words[:2] == ["cargo", "test"]:
            self.run.append(self.only if "--" in words else ["--", *self.only])

    def read(self, line: str) -> None:
        if binary := _BINARY.match(line):
            self._binary = binary[1] or binary[2]
        elif self._binary and (ended := _TEST_ENDED.match(line)):
            name = re.sub(r" \(line \d+\)", "", ended[1])  # an example's line moves with every edit above it
            self.heard.append(Case(f"{self._binary}::{name}", _STATUSES[ended[2]], "" if " " in name else name))
            self._by_name[ended[1]] = self.heard[-1]
        elif explained := _EXPLAINED.fullmatch(line):
            self._explained = self._by_name.get(explained[1])
        elif line in ("failures:", "successes:"):
            self._explained = None
        elif self._explained and line:
            self._explained.tell(line)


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
    reporters = (CargoTest,)
    judges = ("clippy.toml", ".clippy.toml", "rustfmt.toml", ".rustfmt.toml", "nextest.toml")
    part_judges = ("Cargo.toml", "*.rs")

    def package(self, folder: Folder) -> Package | None:
        package = Package(folder.path, "cargo")
        if root := next((parent for parent in folder.parents if _encloses(parent, folder)), None):
            # Cargo refuses a crate that its workspace neither lists nor excludes.
            return None if _has_member(root, folder) else package
        whole = " --workspace" if _is_workspace(folder) else ""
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

    def with_judges_of(self, other: str, text: str, name: str, scripts: Collection[str]) -> str:
        if name == "Cargo.toml":
            return graft_toml(other, text, [["lints"], ["workspace", "lints"], ["test"]])
        text = graft_examples(other, text, _DOC_TEST)
        tests = _TEST_ITEM.findall(other)
        if tests == _TEST_ITEM.findall(text):
            return text
        code = _TEST_ITEM.sub("", text).rstrip()
        return "\n".join([f"{code}\n", *tests])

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


def _encloses(root: Folder, crate: Folder) -> bool:
    is_excluded = any(is_inside(root.way_to(crate), place) for place in _listed(root, "exclude"))
    return _is_workspace(root) and not (is_excluded or _is_workspace(crate))


def _has_member(root: Folder, crate: Folder) -> bool:
    """By name, or as a dependency of another."""
    if any(fnmatchcase(root.way_to(crate), pattern) for pattern in _listed(root, "members")):
        return True
    others = (folder for folder in root.walk() if "Cargo.toml" in folder and folder != crate)
    return any(folder.at(way) == crate for folder in others for way in _PATH.findall(folder.text("Cargo.toml")))


def _is_workspace(folder: Folder) -> bool:
    return "workspace" in (folder.toml("Cargo.toml") or {})


def _listed(root: Folder, key: str) -> list[str]:
    return [entry.strip("./") for entry in strings(table(root.toml("Cargo.toml"), "workspace").get(key))]
