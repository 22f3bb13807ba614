"""A package.json, the workspace that it belongs to, and the manager that installs it."""

import re
import shlex

from ralph.ecosystems.commit_files import Folder, Table, per_commit, strings, table
from ralph.ecosystems.package import Role, Step
from ralph.ecosystems.workflows import ci_runs

MANAGERS = ("npm", "pnpm", "yarn", "bun")
LOCKS = {
    "pnpm-lock.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
    "package-lock.json": "npm",
    "npm-shrinkwrap.json": "npm",
}
_INSTALLING = ("install", "i", "ci")
_LENIENT = ("--legacy-peer-deps", "--force", "--ignore-engines", "--ignore-scripts")
_RUN_ON_INSTALL = {"preinstall", "install", "postinstall", "prepare"}


@per_commit
def manifest(folder: Folder) -> Table:
    return folder.json("package.json") or {}


@per_commit
def scripts(folder: Folder) -> dict[str, str]:
    return {name: line for name, line in table(manifest(folder), "scripts").items() if isinstance(line, str)}


def dependencies(folder: Folder) -> Table:
    return table(manifest(folder), "dependencies") | table(manifest(folder), "devDependencies")


@per_commit
def members(root: Folder) -> list[Folder]:
    declared = manifest(root).get("workspaces")
    patterns = strings(table(declared).get("packages", declared))
    patterns += strings(root.yaml("pnpm-workspace.yaml").get("packages"))
    if not patterns:
        return []
    below = (folder for folder in root.walk() if folder != root and "package.json" in folder)
    return [folder for folder in below if is_selected(root.way_to(folder), patterns)]


@per_commit
def root_of(folder: Folder) -> Folder:
    """Its workspace's, or else itself."""
    return next((parent for parent in folder.parents if folder in members(parent)), folder)


def is_left_out(folder: Folder) -> bool:
    """Whether nobody installs it: it lies in a locked workspace, and is no member, has no lock and is not in CI."""
    is_inside_one = any(members(parent) and parent.matching(*LOCKS) for parent in folder.parents)
    return is_inside_one and root_of(folder) == folder and not (folder.matching(*LOCKS) or ci_runs(folder))


def has_lost_its_workspace(folder: Folder) -> bool:
    """It needs members of one that does not list it, and so cannot be installed."""
    needs_members = any(str(version).startswith("workspace:") for version in dependencies(folder).values())
    return needs_members and root_of(folder) == folder and not members(folder)


def is_selected(name: str, patterns: list[str]) -> bool:
    wanted = [pattern for pattern in patterns if not pattern.startswith("!")] or ["**"]
    unwanted = [pattern[1:] for pattern in patterns if pattern.startswith("!")]
    return any(_matches(name, each) for each in wanted) and not any(_matches(name, each) for each in unwanted)


@per_commit
def manager(folder: Folder) -> str:
    """What is declared comes first, and then what CI installs with, since a second lock file is often stale."""
    root = root_of(folder)
    declared = str(manifest(root).get("packageManager")).partition("@")[0]
    locked = [name for lock, name in LOCKS.items() if lock in root]
    if "pnpm-workspace.yaml" in root and not locked:
        return "pnpm"
    if not (locked or _needs_install(root)):
        return "npm"
    used = [name for name in MANAGERS if _ci_installs(root, name)]
    agreed = [name for name in locked if name in used]
    return next(name for name in (declared, *agreed, *used, *locked, "npm") if name in MANAGERS)


def run(folder: Folder, script: str) -> str:
    tool = manager(folder)
    return f"{tool} test" if script == "test" and tool != "bun" else f"{tool} run {shlex.quote(script)}"


def execute(folder: Folder, words: list[str]) -> str:
    """A program of its own dependencies. Nothing is downloaded for it."""
    runner = {"npm": "npx --no --", "pnpm": "pnpm exec", "yarn": "yarn", "bun": "bun run"}[manager(folder)]
    return f"{runner} {shlex.join(words)}"


def with_options(folder: Folder, command: str, options: str) -> str:
    return f"{command} -- {options}" if manager(folder) == "npm" else f"{command} {options}"


def install(folder: Folder) -> list[Step]:
    root = root_of(folder)
    tool = manager(root)
    is_locked = any(lock in root for lock, name in LOCKS.items() if name == tool)
    if not (is_locked or _needs_install(root)):
        return []
    in_ci = _ci_installs(root, tool)
    options = [option for option in _LENIENT if in_ci and all(option in words for words in in_ci)]
    command = _locked_install(root, tool, in_ci) if is_locked else _unlocked_install(root, tool)
    return [Step(root.path, " ".join([command, *options]), Role.INSTALL)]


def _locked_install(root: Folder, tool: str, in_ci: list[list[str]]) -> str:
    """Where CI lets the lock file lag behind, so does this."""
    match tool:
        case "npm":
            return "npm install --no-save" if in_ci and not any("ci" in words for words in in_ci) else "npm ci"
        case "pnpm":
            lags = in_ci and all("--no-frozen-lockfile" in words for words in in_ci)
            return "pnpm install --no-frozen-lockfile" if lags else "pnpm install --frozen-lockfile"
        case "yarn":
            return "yarn install --immutable" if _is_modern_yarn(root) else "yarn install --frozen-lockfile"
    lags = in_ci and not any({"ci", "--frozen-lockfile"} & set(words) for words in in_ci)
    return f"bun install {'--no-save' if lags else '--frozen-lockfile'} --backend=copyfile"


def _unlocked_install(root: Folder, tool: str) -> str:
    if tool == "yarn" and _is_modern_yarn(root):
        return "yarn install --no-immutable"
    options = {"npm": "--no-package-lock", "bun": "--no-save --backend=copyfile"}
    return f"{tool} install {options.get(tool, '--no-lockfile')}"


def _ci_installs(root: Folder, tool: str) -> list[list[str]]:
    """Of the project, as against a tool or a named package."""
    found = []
    for command in ci_runs(root, tool):
        verbs = [word for word in command.words[1:] if not word.startswith("-")]
        is_yarn_alone = tool == "yarn" and not verbs and not {"-v", "--version"} & set(command.words)
        if is_yarn_alone or (len(verbs) == 1 and verbs[0] in _INSTALLING):
            found.append(command.words)
    return found


def _is_modern_yarn(root: Folder) -> bool:
    declared = re.match(r"yarn@(?!1\.)", str(manifest(root).get("packageManager")))
    return bool(declared) or ".yarnrc.yml" in root or "__metadata:" in root.text("yarn.lock")


def _needs_install(folder: Folder) -> bool:
    return bool(_RUN_ON_INSTALL & set(scripts(folder)) or dependencies(folder) or members(folder))


def _matches(name: str, pattern: str) -> bool:
    literal = re.escape(pattern.removeprefix("./").rstrip("/"))
    return bool(re.fullmatch(literal.replace(r"\*\*/", "(.*/)?").replace(r"\*\*", ".*").replace(r"\*", "[^/]*"), name))
