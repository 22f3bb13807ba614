"""Deno."""

import re
import shlex
from collections.abc import Collection, Mapping

from ralph.ecosystems.base import Ecosystem
from ralph.ecosystems.commands import cannot_run_unattended, role_of
from ralph.ecosystems.commit_files import Folder, table
from ralph.ecosystems.grafting import graft_json
from ralph.ecosystems.node.checks import SUFFIXES
from ralph.ecosystems.node.workspace import LOCKS
from ralph.ecosystems.package import Package, Role
from ralph.ecosystems.testfiles import is_test_file
from ralph.ecosystems.workflows import ci_runs

_MANIFESTS = ("deno.json", "deno.jsonc")


class Deno(Ecosystem):
    name = "Deno"
    manifests = _MANIFESTS
    suffixes = SUFFIXES
    tools = {"deno": "Install Deno from https://deno.com"}
    programs = ("deno",)
    caches = {"deno": ("$DENO_DIR",)}
    part_judges = ("deno.json",)
    script_runners = ("deno",)

    def scripts(self, folder: Folder) -> Mapping[str, str]:
        return {name: str(task) for name, task in table(folder.json("deno.json"), "tasks").items()}

    def with_judges_of(self, other: str, text: str, name: str, scripts: Collection[str]) -> str:
        keys = [[key] for key in ("test", "lint", "fmt", "compilerOptions", "exclude")]
        return graft_json(other, text, [*keys, *(["tasks", each] for each in scripts)])

    def package(self, folder: Folder) -> Package | None:
        is_member = any('"workspace"' in parent.text(*_MANIFESTS) for parent in folder.parents)
        if is_member or folder.matching(*LOCKS):  # the latter is a Node package that is also published for Deno
            return None
        package = Package(folder.path, "deno")
        # By a pattern, since the file may have comments.
        tasks = folder.text(*_MANIFESTS).partition('"tasks"')[2]
        for name, line in re.findall(r'"([\w:-]+)"\s*:\s*"([^"]* [^"]*)"', tasks):
            role = Role.TYPES if name == "check" else role_of(name)
            if role and role != Role.BUILD and not (package.has(role) or cannot_run_unattended(line.split())):
                package.add(role, f"deno task {shlex.quote(name)}")
        in_ci = (shlex.join(command.words) for command in ci_runs(folder, "deno", "check") if command.is_plain)
        for role, command in ((Role.TYPES, next(in_ci, "deno check .")), (Role.LINT, "deno lint")):
            if not package.has(role):
                package.add(role, command)
        has_tests = any(path.endswith(SUFFIXES) and is_test_file(path) for path in folder.paths())
        if has_tests and not package.has(Role.TEST):
            package.add(Role.TEST, "deno test --allow-all")
        return package
