"""Rust, with cargo."""

from collections.abc import Iterator

from ralph.ecosystems.base import Check, Ecosystem, Kind, Places
from ralph.ecosystems.commit_files import CommitFiles


class Rust(Ecosystem):
    manifests = ("Cargo.toml",)
    programs = ("cargo",)
    installed = {"target": (".rustc_info.json",)}
    outputs = ("target",)

    def checks(self, files: CommitFiles) -> Iterator[Check]:
        if "Cargo.toml" in files:
            yield Check(command="cargo test", kind=Kind.TEST)

    def adjust(self, env: dict[str, str], places: Places) -> None:
        # Cargo 1.91 and later keep compiled dependencies there. The programs in target/ are made anew.
        env.setdefault("CARGO_BUILD_BUILD_DIR", f"{places.cache}/cargo/{{workspace-path-hash}}")
