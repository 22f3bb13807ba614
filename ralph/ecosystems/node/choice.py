"""Which of a package's own scripts are checks."""

import re

from ralph.ecosystems.commands import is_named_as_no_check, role_of
from ralph.ecosystems.commit_files import Folder, per_commit
from ralph.ecosystems.node.scripts import Script, calls, ci_calls
from ralph.ecosystems.node.work import adds_to, is_usable, rewrites, role_of_call
from ralph.ecosystems.node.workspace import scripts
from ralph.ecosystems.package import Role

ROLES = (Role.TYPES, Role.LINT, Role.TEST)
_GATHERING = ("check", "checks", "validate", "verify")
_ALSO_IN_CI = re.compile(r"(format|fmt|prettier)[:-]?check|check[:-](format|fmt)|(lint|check|typecheck):[\w:-]+")


@per_commit
def chosen_scripts(folder: Folder) -> dict[Script, Role]:
    """Its scripts that are checks, without those that another of them starts."""
    usable = [name for name in scripts(folder) if is_usable(Script(folder, name))]
    run_in_ci = (script for _, call in ci_calls(folder.files.top) for script in call.through)
    in_ci = {script.name for script in run_in_ci if script.folder == folder}
    names: dict[str, Role] = {}
    for role in ROLES:
        names |= dict.fromkeys(_best(folder, role, usable, in_ci), role)
    for name in usable:
        if name in in_ci and _ALSO_IN_CI.fullmatch(name) and not is_named_as_no_check(name):
            names.setdefault(name, Role.LINT)
    _add_by_what_they_run(folder, names, usable, in_ci)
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


def _add_by_what_they_run(folder: Folder, names: dict[str, Role], usable: list[str], in_ci: set[str]) -> None:
    """Those with names such as `check`, and those that CI runs, where they do more than the others."""
    for name in usable:
        script = Script(folder, name)
        is_candidate = name in _GATHERING or (name in in_ci and not is_named_as_no_check(name))
        if not is_candidate or name in names or role_of(name) or rewrites(script):
            continue
        found = set(map(role_of_call, calls(script)))
        others = [Script(folder, other) for other in names]
        if lacking := [role for role in ROLES if role in found and role not in names.values()]:
            names[name] = Role.TEST if Role.TEST in found else lacking[0]
        elif name in _GATHERING and name in in_ci and Role.TEST not in found and adds_to(others, script):
            names[name] = Role.LINT
