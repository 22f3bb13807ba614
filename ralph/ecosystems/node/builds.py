"""Whether a package's build is one of its checks."""

import re

from ralph.ecosystems.commands import role_of
from ralph.ecosystems.commit_files import Folder
from ralph.ecosystems.node import workspace
from ralph.ecosystems.node.choice import chosen_scripts
from ralph.ecosystems.node.scripts import Call, Script, calls, ci_calls
from ralph.ecosystems.node.work import is_usable, role_of_call, works_in
from ralph.ecosystems.node.workspace import dependencies, manifest, members, root_of, scripts
from ralph.ecosystems.package import Role

_MAKE_MANUALS = ("@docusaurus/core", "vitepress", "vuepress", "@astrojs/starlight", "nextra", "fumadocs-core")
_BUNDLERS = ("vite", "next", "nuxt", "astro", "react-scripts", "vue-cli-service", "ng", "parcel")


def build_to_run(folder: Folder, roles: set[Role]) -> Script | None:
    """Where later checks need it, or where nothing else would look at the types."""
    script = Script(folder, "build")
    if not (is_usable(script) and "build" in scripts(folder)):
        return None
    # Tests seldom load the whole of an app, which its bundler does.
    is_an_app = any((call.words or [""])[0] in _BUNDLERS for call in calls(script))
    looks_at_types = Role.TYPES not in roles and (Role.TEST not in roles or is_an_app or "tsconfig.json" in folder)
    is_needed = _ci_builds_first(script) or _is_imported_as_built(folder)
    if not (is_needed or (looks_at_types and works_in(script, folder))):
        return None
    if any(script in call.through for check in chosen_scripts(folder) for call in calls(check)):
        return None
    outer = Script(root_of(folder), "build")
    if is_needed and is_usable(outer) and any(script in call.through for call in calls(outer)):
        return outer
    return script


def is_beside_the_product(folder: Folder) -> bool:
    """A manual is slow to install and build, and every story would wait for that."""
    is_manual = folder.name in ("doc", "docs") or any(name in dependencies(folder) for name in _MAKE_MANUALS)
    return bool(folder.path) and (is_manual or workspace.is_left_out(folder))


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
    return role_of_call(call) == Role.TEST or bool(re.match(r"pest|phpunit|pytest|(go|cargo|php artisan) test", line))


def _is_imported_as_built(folder: Folder) -> bool:
    root = root_of(folder)
    package = manifest(folder)
    entries = str([package.get(key) for key in ("main", "exports", "types")])
    is_built = any(f"{name}/" in entries and not folder.has_folder(name) for name in ("dist", "build", "lib"))
    users = (each for each in (root, *members(root)) if str(package.get("name")) in dependencies(each))
    return is_built and "turbo.json" not in root and any(users)
