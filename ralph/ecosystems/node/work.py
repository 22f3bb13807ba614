"""What a script amounts to: whether it does any work, of what kind and where, and whether it can run unattended."""

import re
from collections.abc import Iterable

from ralph.ecosystems.commands import cannot_run_unattended, is_idle, is_idle_script
from ralph.ecosystems.commit_files import Folder, per_commit
from ralph.ecosystems.node.scripts import Call, Script, calls
from ralph.ecosystems.node.workspace import dependencies
from ralph.ecosystems.package import Role
from ralph.ecosystems.testfiles import END_TO_END, is_test_path

_PROGRAMS = {
    Role.TYPES: r"(vue-)?tsc|tsgo|svelte-check|(astro|ng) check|nux[it] typecheck",
    Role.LINT: r"eslint|oxlint|biome (lint|check|ci)|(next|ng|expo) lint|standard|xo|(ultracite|vp) check"
    r"|prettier .*--check",
    Role.TEST: r"vitest|jest|mocha|ava|tape?|uvu|bun test|(node|tsx) .*--test",
}
_FIXING = ("--fix", "--write")
_OTHER_LANGUAGES = ("pytest", "ruff", "mypy", "python", "python3", "uv", "go", "cargo", "php", "composer", "dotnet")
_OTHER_MANIFESTS = ("pyproject.toml", "requirements*.txt", "go.mod", "Cargo.toml", "composer.json")


@per_commit
def is_usable(script: Script) -> bool:
    found = calls(script)
    if any(call.words is None or cannot_run_unattended(call.words) or _finds_no_tests(call) for call in found):
        return False
    if any(map(_has_lost_its_linter, found)):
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


def role_of_call(call: Call) -> Role | None:
    line = " ".join(call.words or [])
    by_program = (role for role, programs in _PROGRAMS.items() if re.match(rf"({programs})( |$)", line))
    return next(by_program, None)


def works_in(script: Script, folder: Folder) -> bool:
    return folder in _workplaces(script)


def adds_to(others: Iterable[Script], script: Script) -> bool:
    return bool(_commands_of(script).difference(*map(_commands_of, others)))


def rewrites(script: Script) -> bool:
    return any(word in _FIXING for call in calls(script) for word in call.words or ())


def without_fixing(script: Script) -> list[str]:
    """The command of a linter that would mend what it finds, and so pass code that is committed unmended."""
    call, *others = calls(script)
    words = call.words or []
    is_one_linter = not others and call.folder == script.folder and role_of_call(call) == Role.LINT
    return [word for word in words if word not in _FIXING] if is_one_linter and rewrites(script) else []


def _does_work(call: Call) -> bool:
    words = call.words or []
    if words[:1] in (["sh"], ["bash"]) and words[1:] and words[1] in call.folder:
        return not is_idle_script(call.folder.text(words[1]))
    return not (is_idle(words) or ("--passWithNoTests" in words and _lacks_tests(call)))


def _has_lost_its_linter(call: Call) -> bool:
    """Templates leave such scripts behind. Next.js 16 has no `lint`, and ESLint 9 reads no .eslintrc."""
    words = call.words or []
    if words[:1] != ["eslint"] and words[:2] != ["next", "lint"]:
        return False
    folders = [*call.folder.parents, call.folder]
    declared = {name: version for folder in folders for name, version in dependencies(folder).items()}
    if words[0] == "next" and _major(declared.get("next")) >= 16:
        return True
    is_outdated = call.folder.matching(".eslintrc*") and not any(each.matching("eslint.config.*") for each in folders)
    if words[0] == "eslint" and is_outdated and _major(declared.get("eslint")) >= 9:
        return "ESLINT_USE_FLAT_CONFIG" not in call.folder.text("package.json")
    return bool(declared) and not any(re.search("eslint|react-scripts", name) for name in declared)


def _major(version: object) -> int:
    found = re.match(r"\D{0,2}(\d{1,4})", str(version))
    return int(found[1]) if found else 0


def _finds_no_tests(call: Call) -> bool:
    """Below the top, that failure would count against every other package too."""
    return bool(call.folder.path) and _lacks_tests(call) and "--passWithNoTests" not in (call.words or ())


def _lacks_tests(call: Call) -> bool:
    is_runner = (call.words or [""])[0] in ("vitest", "jest", "mocha")
    return is_runner and not any(is_test_path(path) and not END_TO_END.match(path) for path in call.folder.paths())


@per_commit
def _commands_of(script: Script) -> set[tuple[Folder, str]]:
    return {(call.folder, str(call.words)) for call in calls(script)}


@per_commit
def _workplaces(script: Script) -> set[Folder | None]:
    return {_owner(call.folder) for call in calls(script) if _does_work(call)}


def _owner(folder: Folder) -> Folder | None:
    return next((each for each in (folder, *folder.parents) if "package.json" in each), None)
