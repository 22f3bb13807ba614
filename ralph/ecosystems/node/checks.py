"""A Node package's checks: its own scripts, those of the workspace around it, and tools that have no script."""

import re
import shlex
from collections.abc import Iterator

from ralph.ecosystems.commands import role_of
from ralph.ecosystems.commit_files import Folder, table
from ralph.ecosystems.node import workspace
from ralph.ecosystems.node.builds import build_to_run, is_beside_the_product
from ralph.ecosystems.node.choice import ROLES, chosen_scripts
from ralph.ecosystems.node.reach import looks_at
from ralph.ecosystems.node.scripts import Script, calls, ci_calls
from ralph.ecosystems.node.work import adds_to, role_of_call, without_fixing, works_in
from ralph.ecosystems.node.workspace import dependencies, manifest, members, root_of, scripts
from ralph.ecosystems.package import Role, Step
from ralph.ecosystems.testfiles import END_TO_END, is_test_file

SUFFIXES = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts", ".vue", ".svelte", ".astro")
_GENERATES = re.compile(r"(prisma|nux[it]|astro|wrangler|next|react-router) (generate|prepare|sync|typegen)")


def checks(folder: Folder) -> list[Step]:
    """A script of a folder above takes the place of those that it starts, since it knows their order."""
    if folder.json("package.json") is None:
        return [Step(folder.path, workspace.run(folder, "test"), Role.TEST)]  # let its own tool say what is wrong
    chosen = chosen_scripts(folder)
    outer = {script: role for parent in folder.parents for script, role in chosen_scripts(parent).items()}
    outer = {script: role for script, role in outer.items() if _covers(script, role, folder)}
    own = {script: role for script, role in chosen.items() if adds_to(outer, script) and works_in(script, folder)}
    steps = [_step(script, role) for script, role in (outer | own).items()]
    roles = {step.role for step in steps} | set(chosen.values())
    steps += [step for step in _without_a_script(folder) if step.role not in roles]
    roles |= {step.role for step in steps}
    build = build_to_run(folder, roles)
    builds = [_step(build, Role.BUILD)] if build else []
    is_worth_building = works_in(Script(folder, "build"), folder) and not is_beside_the_product(folder)
    return [*builds, *steps] if steps or is_worth_building else []


def preparation(folder: Folder) -> list[Step]:
    """The code generators that CI runs, and that no install runs by itself."""
    steps = []
    for _, call in ci_calls(folder.files.top):
        is_by_itself = all(script.name != "build" and not role_of(script.name) for script in call.through)
        if call.folder == folder and call.words and is_by_itself and _GENERATES.fullmatch(" ".join(call.words)):
            steps.append(Step(folder.path, workspace.execute(folder, call.words), Role.PREPARE))
    has_schema = "prisma" in dependencies(folder) and "prisma/schema.prisma" in folder
    if has_schema and not steps and "prisma generate" not in scripts(folder).get("postinstall", ""):
        steps.append(Step(folder.path, workspace.execute(folder, ["prisma", "generate"]), Role.PREPARE))
    return steps


def _covers(script: Script, role: Role, folder: Folder) -> bool:
    """Whether a script of a folder above starts something in this one, or looks at its files from there."""
    if works_in(script, folder):
        return True
    has_own = role in chosen_scripts(folder).values()
    if has_own or root_of(folder) != script.folder or (role == Role.TEST and not _has_tests(folder)):
        return False
    return any(call.folder == script.folder and looks_at(call, folder) for call in calls(script))


def _step(script: Script, role: Role) -> Step:
    folder, name = script
    root = root_of(folder)
    if role == Role.LINT and (words := without_fixing(script)):
        return Step(folder.path, workspace.execute(folder, words), role)
    turbo = root.json("turbo.json")
    if root != folder and name in table(turbo, "tasks") | table(turbo, "pipeline"):
        only = f"--filter=./{root.way_to(folder)}"  # turbo first builds what it depends on
        return Step(root.path, workspace.execute(root, ["turbo", "run", name, only]), role)
    command = workspace.run(folder, name)
    if ["ng", "test"] in [call.words for call in calls(script)]:
        command = workspace.with_options(folder, command, "--watch=false")
    return Step(folder.path, command, role)


def _without_a_script(folder: Folder) -> Iterator[Step]:
    """The tools that CI calls directly, and bun's own runner."""
    direct = [call for _, call in ci_calls(folder.files.top) if call.folder == folder and not call.through]
    plain = [call for call in direct if not re.search(r"[$*]", "".join(call.words or []))]
    for role in ROLES:
        words = next((call.words for call in plain if role_of_call(call) == role), None)
        if words:
            is_runtime = words[0] in ("bun", "node")
            yield Step(folder.path, shlex.join(words) if is_runtime else workspace.execute(folder, words), role)
        elif role == Role.TEST and workspace.manager(folder) == "bun" and not members(folder) and _has_tests(folder):
            yield Step(folder.path, "bun test", role)
        elif role == Role.TYPES and _has_only_a_tsconfig(folder):
            yield Step(folder.path, workspace.execute(folder, ["tsc", "--noEmit"]), role)


def _has_only_a_tsconfig(folder: Folder) -> bool:
    declared = dependencies(folder) | table(manifest(folder), "peerDependencies")
    is_whole = "tsconfig.json" in folder and '"references"' not in folder.text("tsconfig.json")
    return is_whole and "typescript" in declared and "build" not in scripts(folder) and not members(folder)


def _has_tests(folder: Folder) -> bool:
    tests = (path for path in folder.paths() if path.endswith(SUFFIXES) and is_test_file(path))
    return not all(map(END_TO_END.match, tests))
