"""Choosing a Node package's checks among its scripts, and those of the workspace around it."""

import re
import shlex
from collections.abc import Iterable, Iterator

from ralph.ecosystems.commands import cannot_run_unattended, is_idle, is_idle_script, is_named_as_no_check, role_of
from ralph.ecosystems.commit_files import Folder, is_inside, per_commit, table
from ralph.ecosystems.node import workspace
from ralph.ecosystems.node.scripts import Call, Script, calls, ci_calls
from ralph.ecosystems.node.workspace import dependencies, manifest, members, root_of, scripts
from ralph.ecosystems.package import Role, Step
from ralph.ecosystems.testfiles import is_test_file, is_test_path

SUFFIXES = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts", ".vue", ".svelte", ".astro")
_CHECKS = (Role.TYPES, Role.LINT, Role.TEST)
_PROGRAMS = {
    Role.TYPES: r"(vue-)?tsc .*--noEmit|tsgo .*--noEmit|svelte-check|(astro|ng) check|nux[it] typecheck",
    Role.LINT: r"eslint|oxlint|biome (lint|check|ci)|(next|ng|expo) lint|standard|xo|ultracite check"
    r"|prettier .*--check",
    Role.TEST: r"vitest|jest|mocha|ava|tape?|uvu|bun test|(node|tsx) .*--test",
}
_GATHERING = ("check", "checks", "validate", "verify")
_ALSO_IN_CI = re.compile(r"(format|fmt|prettier)[:-]?check|check[:-](format|fmt)|(lint|check|typecheck):[\w:-]+")
_OTHER_LANGUAGES = ("pytest", "ruff", "mypy", "python", "python3", "uv", "go", "cargo", "php", "composer", "dotnet")
_OTHER_MANIFESTS = ("pyproject.toml", "requirements*.txt", "go.mod", "Cargo.toml", "composer.json")
_MAKE_MANUALS = ("@docusaurus/core", "vitepress", "vuepress", "@astrojs/starlight", "nextra", "fumadocs-core")
_BUNDLERS = ("vite", "next", "nuxt", "astro", "react-scripts", "vue-cli-service", "ng", "parcel")
_GENERATES = re.compile(r"(prisma|nux[it]|astro|wrangler|next|react-router) (generate|prepare|sync|typegen)")


def checks(folder: Folder) -> list[Step]:
    """A script of a folder above takes the place of those that it starts, since it knows their order."""
    if folder.json("package.json") is None:
        return [Step(folder.path, workspace.run(folder, "test"), Role.TEST)]  # let its own tool say what is wrong
    chosen = _chosen(folder)
    outer = {script: role for parent in folder.parents for script, role in _chosen(parent).items()}
    outer = {script: role for script, role in outer.items() if _covers(script, role, folder)}
    own = {script: role for script, role in chosen.items() if _adds_to(outer, script) and _works_in(script, folder)}
    steps = [_step(script, role) for script, role in (outer | own).items()]
    roles = {step.role for step in steps} | set(chosen.values())
    steps += [step for step in _without_a_script(folder) if step.role not in roles]
    roles |= {step.role for step in steps}
    build = _build(folder, roles)
    is_worth_building = _works_in(Script(folder, "build"), folder) and not _is_beside_the_product(folder)
    return [*build, *steps] if steps or is_worth_building else []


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


@per_commit
def _chosen(folder: Folder) -> dict[Script, Role]:
    """Its scripts that are checks, without those that another of them starts."""
    usable = [name for name in scripts(folder) if _is_usable(Script(folder, name))]
    in_ci = {
        script.name for _, call in ci_calls(folder.files.top) for script in call.through if script.folder == folder
    }
    names: dict[str, Role] = {}
    for role in _CHECKS:
        names |= dict.fromkeys(_best(folder, role, usable, in_ci), role)
    for name in usable:
        if name in in_ci and _ALSO_IN_CI.fullmatch(name) and not is_named_as_no_check(name):
            names.setdefault(name, Role.LINT)
    # By what they run, whatever they are called.
    others = [name for name in usable if name in _GATHERING or (name in in_ci and not is_named_as_no_check(name))]
    for name in (name for name in others if not (name in names or role_of(name) or _rewrites(Script(folder, name)))):
        found = {_role_of_call(call) for call in calls(Script(folder, name))}
        done = [Script(folder, other) for other in names]
        if lacking := [role for role in _CHECKS if role in found and role not in names.values()]:
            names[name] = Role.TEST if Role.TEST in found else lacking[0]
        elif name in _GATHERING and name in in_ci and Role.TEST not in found and _adds_to(done, Script(folder, name)):
            names[name] = Role.LINT
    chosen = {Script(folder, name): role for name, role in names.items()}
    started = {each for script in chosen for call in calls(script) for each in call.through[1:]}
    return {script: role for script, role in chosen.items() if script not in started}


def _best(folder: Folder, role: Role, usable: list[str], in_ci: set[str]) -> list[str]:
    named = sorted((name for name in usable if role_of(name) == role), key=lambda name: (name not in in_ci, len(name)))
    if named:
        return named[:1]
    # Without a script for the whole, the parts count: test:client and test:server.
    parts = [name for name in usable if ":" in name and role_of(name.partition(":")[0]) == role and not role_of(name)]
    parts = [name for name in parts if not is_named_as_no_check(name)]
    return [name for name in parts if name in in_ci] or [name for name in parts if "cov" not in name] or parts


@per_commit
def _is_usable(script: Script) -> bool:
    found = calls(script)
    if any(call.words is None or cannot_run_unattended(call.words) or _finds_no_tests(call) for call in found):
        return False
    work = list(filter(_does_work, found))
    # Such a package has checks of its own, with its own environment.
    foreign = [call for call in work if call.words and call.words[0] in _OTHER_LANGUAGES]
    if any(call.folder != script.folder for call in foreign):
        return False
    if foreign == work and script.folder.matching(*_OTHER_MANIFESTS):
        return False
    working = {call.through[-1] for call in work}
    has_failing_placeholder = any(call.words == ["exit", "1"] and call.through[-1] not in working for call in found)
    return bool(work) and not has_failing_placeholder


def _finds_no_tests(call: Call) -> bool:
    """Below the top, that failure would count against every other package too."""
    return bool(call.folder.path) and _lacks_tests(call) and "--passWithNoTests" not in (call.words or ())


def _lacks_tests(call: Call) -> bool:
    is_runner = (call.words or [""])[0] in ("vitest", "jest", "mocha")
    return is_runner and not any(map(is_test_path, call.folder.paths()))


def _adds_to(others: Iterable[Script], script: Script) -> bool:
    return bool(_commands_of(script).difference(*map(_commands_of, others)))


@per_commit
def _commands_of(script: Script) -> set[tuple[Folder, str]]:
    return {(call.folder, str(call.words)) for call in calls(script)}


def _rewrites(script: Script) -> bool:
    return any(word in ("--fix", "--write") for call in calls(script) for word in call.words or ())


def _does_work(call: Call) -> bool:
    words = call.words or []
    if words[:1] in (["sh"], ["bash"]) and words[1:] and words[1] in call.folder:
        return not is_idle_script(call.folder.text(words[1]))
    return not (is_idle(words) or ("--passWithNoTests" in words and _lacks_tests(call)))


def _works_in(script: Script, folder: Folder) -> bool:
    return folder in _workplaces(script)


@per_commit
def _workplaces(script: Script) -> set[Folder | None]:
    return {_owner(call.folder) for call in calls(script) if _does_work(call)}


def _owner(folder: Folder) -> Folder | None:
    return next((each for each in (folder, *folder.parents) if "package.json" in each), None)


def _covers(script: Script, role: Role, folder: Folder) -> bool:
    """Whether a script of a folder above starts something in this one, or looks at its files from there."""
    if _works_in(script, folder):
        return True
    has_own = role in _chosen(folder).values()
    if has_own or root_of(folder) != script.folder or (role == Role.TEST and not _has_tests(folder)):
        return False
    return any(call.folder == script.folder and _looks_at(call, folder) for call in calls(script))


def _looks_at(call: Call, member: Folder) -> bool:
    """Where in doubt, it does not."""
    program, *arguments = call.words or [""]
    way = call.folder.way_to(member)
    named = [_fixed_part(word) for word in arguments if not word.startswith("-")]
    configs = [word for word in named if word.endswith(".json")] if named else ["tsconfig.json"]
    if program == "tsc" and configs:
        return is_inside(configs[0], way) or ("/" not in configs[0] and _includes(call.folder.text(configs[0]), way))
    if any(word and _overlap(word, way) for word in named):
        return True
    has_project = any(word.partition("=")[0] in ("-p", "--project", "--projects", "--dir") for word in arguments)
    names_a_place = any("/" in word or call.folder.has_folder(word) or word in call.folder for word in named if word)
    return bool(_role_of_call(call)) and not (has_project or names_a_place)


def _includes(tsconfig: str, way: str) -> bool:
    """By patterns, since the file may have comments."""
    lists = re.findall(r'(?s)"(include|files|exclude|references)"\s*:\s*\[(.*?)\]', tsconfig)
    places = {key: list(map(_fixed_part, re.findall(r'"(.*?)"', entries))) for key, entries in lists}
    excluded = places.pop("exclude", [])
    if not tsconfig or any(place and is_inside(way, place) for place in excluded):
        return False
    return not places or any(_overlap(place, way) for entries in places.values() for place in entries)


def _fixed_part(pattern: str) -> str:
    return pattern.removeprefix("./").partition("*")[0].rstrip("/")


def _overlap(place: str, way: str) -> bool:
    return place == "." or is_inside(way, place) or is_inside(place, way)


def _role_of_call(call: Call) -> Role | None:
    line = " ".join(call.words or [])
    by_program = (role for role, programs in _PROGRAMS.items() if re.match(rf"({programs})( |$)", line))
    return next(by_program, None)


def _step(script: Script, role: Role) -> Step:
    folder, name = script
    root = root_of(folder)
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
    for role in _CHECKS:
        words = next((call.words for call in plain if _role_of_call(call) == role), None)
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


def _build(folder: Folder, roles: set[Role]) -> list[Step]:
    """Where later checks need it, or where nothing else would look at the types."""
    script = Script(folder, "build")
    if not (_is_usable(script) and "build" in scripts(folder)):
        return []
    # Tests seldom load the whole of an app, which its bundler does.
    is_an_app = any((call.words or [""])[0] in _BUNDLERS for call in calls(script))
    looks_at_types = Role.TYPES not in roles and (Role.TEST not in roles or is_an_app or "tsconfig.json" in folder)
    is_needed = _ci_builds_first(script) or _is_imported_as_built(folder)
    if not (is_needed or (looks_at_types and _works_in(script, folder))):
        return []
    if any(script in call.through for check in _chosen(folder) for call in calls(check)):
        return []
    outer = Script(root_of(folder), "build")
    if is_needed and _is_usable(outer) and any(script in call.through for call in calls(outer)):
        script = outer
    return [_step(script, Role.BUILD)]


def _ci_builds_first(build: Script) -> bool:
    built_in = set()
    for job, call in ci_calls(build.folder.files.top):
        named = [role_of(script.name) for script in call.through]
        if build in call.through:
            built_in.add(job)
        elif job in built_in and (Role.TEST in named or Role.TYPES in named or _runs_tests(call)):
            return True
    return False


def _runs_tests(call: Call) -> bool:
    line = " ".join(call.words or [])
    return _role_of_call(call) == Role.TEST or bool(re.match(r"pest|phpunit|pytest|(go|cargo|php artisan) test", line))


def _is_imported_as_built(folder: Folder) -> bool:
    root = root_of(folder)
    package = manifest(folder)
    entries = str([package.get(key) for key in ("main", "exports", "types")])
    is_built = any(f"{name}/" in entries and not folder.has_folder(name) for name in ("dist", "build", "lib"))
    users = (each for each in (root, *members(root)) if str(package.get("name")) in dependencies(each))
    return is_built and "turbo.json" not in root and any(users)


def _is_beside_the_product(folder: Folder) -> bool:
    """A manual is slow to install and build, and every story would wait for that."""
    is_manual = folder.name in ("doc", "docs") or any(name in dependencies(folder) for name in _MAKE_MANUALS)
    return bool(folder.path) and (is_manual or workspace.is_left_out(folder))


def _has_tests(folder: Folder) -> bool:
    return any(path.endswith(SUFFIXES) and is_test_file(path) for path in folder.paths())
