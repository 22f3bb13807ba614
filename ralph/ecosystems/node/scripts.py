"""Following a script through the scripts that it starts, in its own package and in others."""

import fnmatch
from collections.abc import Iterator
from typing import NamedTuple

from ralph.ecosystems.commands import bare, swallows_failure
from ralph.ecosystems.commit_files import CommitFiles, Folder, per_commit
from ralph.ecosystems.node.workspace import MANAGERS, is_selected, manifest, members, root_of, scripts
from ralph.ecosystems.workflows import ci_commands
from ralph.process.command_line import placed_commands

_FOLDER_OPTIONS = ("--prefix", "-C", "--dir", "--cwd")
_MEMBER_OPTIONS = ("-w", "--workspace", "--filter", "-F", "--scope")
_OTHER_OPTIONS = ("--concurrency", "--workspace-concurrency", "--jobs", "-j", "--reporter", "--loglevel")
_EVERY_MEMBER = {"-r", "--recursive", "--workspaces", "-ws", "--ws", "workspaces"}
_VERBS = ("run", "run-script", "run-many", "affected", "workspaces", "foreach")
_ORCHESTRATORS = ("turbo", "lerna", "nx")
_SEQUENCERS = ("run-s", "run-p", "npm-run-all", "npm-run-all2")


class Script(NamedTuple):
    folder: Folder
    name: str

    @property
    def files(self) -> CommitFiles:
        return self.folder.files


class Call(NamedTuple):
    """A command that does work itself."""

    through: tuple[Script, ...]
    """The scripts that lead to it, the outermost first."""
    folder: Folder
    words: list[str] | None
    """None where the last of those scripts does not exist."""


@per_commit
def calls(script: Script) -> list[Call]:
    return list(_follow(script, (), set()))


@per_commit
def ci_calls(top: Folder) -> list[tuple[str, Call]]:
    """All that CI runs, in order, each with its job."""
    commands = ci_commands(top)
    return [(each.job, call) for each in commands for call in _command(each.folder, each.words, (), set())]


def _follow(script: Script, through: tuple[Script, ...], seen: set[Script]) -> Iterator[Call]:
    if script in seen:
        return
    seen.add(script)
    through = (*through, script)
    declared = scripts(script.folder)
    if script.name not in declared:
        yield Call(through, script.folder, None)
        return
    for name in (f"pre{script.name}", script.name, f"post{script.name}"):
        line = declared.get(name, "")
        yield from _line(script.folder, "true" if swallows_failure(line) else line, through, seen)


def _line(folder: Folder, line: str, through: tuple[Script, ...], seen: set[Script]) -> Iterator[Call]:
    for way, words in placed_commands(line):
        yield from _command(folder.at(way), bare(words), through, seen)


def _command(folder: Folder, words: list[str], through: tuple[Script, ...], seen: set[Script]) -> Iterator[Call]:
    if words[:1] == ["concurrently"]:
        for word in words[1:]:
            tool, _, name = word.partition(":")
            line = f"run-s {name}" if tool in MANAGERS and name else word
            yield from _line(folder, line if " " in line else "", through, seen)
    elif (started := _started_by(folder, words)) is not None:
        for script in started:
            yield from _follow(script, through, seen)
    else:
        is_binary = words[1:] and words[0] in ("yarn", "pnpm")
        yield Call(through, folder, words[1:] if is_binary else words)


def _started_by(folder: Folder, words: list[str]) -> list[Script] | None:
    """None if it starts no script."""
    program = words[0] if words else ""
    if program in _SEQUENCERS:
        patterns = (word.split()[0] for word in words[1:] if word.strip() and not word.startswith("-"))
        return [Script(folder, name) for pattern in patterns for name in fnmatch.filter(scripts(folder), pattern)]
    if program not in (*MANAGERS, *_ORCHESTRATORS) or words[:2] == ["bun", "test"]:
        return None
    folder, selectors, names = _parse(folder, words)
    if names[:1] and names[0] in _ORCHESTRATORS and names[0] not in scripts(folder):
        return _started_by(folder, words[words.index(names[0]) :])
    if program in _ORCHESTRATORS:
        wanted = [name for listed in names for name in listed.split(",")]
        if program == "turbo" and (unknown := _unknown_to_turbo(folder, wanted)):
            return [Script(folder, f"turbo {unknown[0]}")]  # it fails as a missing script does
        return [Script(each, name) for each in _selected(folder, selectors) for name in wanted if name in scripts(each)]
    if not names:
        return None
    name = "test" if names[0] == "t" else names[0]
    insists = program == "npm" and "--if-present" not in words and (name == "test" or "run" in words)
    if selectors or _EVERY_MEMBER & set(words):
        return [Script(each, name) for each in _selected(folder, selectors) if insists or name in scripts(each)]
    return [Script(folder, name)] if insists or name in scripts(folder) else None


def _unknown_to_turbo(folder: Folder, names: list[str]) -> list[str]:
    root = root_of(folder)
    declared = "".join(each.text("turbo.json", "turbo.jsonc") for each in (root, *members(root)))
    return [name for name in names if declared and f'{name}"' not in declared]


def _parse(folder: Folder, words: list[str]) -> tuple[Folder, list[str], list[str]]:
    """The folder that it works in, the members that it selects, and its other words but options and verbs."""
    selectors, names = [], []
    rest = iter(words[1 : words.index("--")] if "--" in words else words[1:])
    for word in rest:
        option, _, value = word.partition("=")
        if option in _FOLDER_OPTIONS:
            folder = folder.at(value or next(rest, "."))
        elif option in (*_MEMBER_OPTIONS, "workspace") and (words[0], option) != ("pnpm", "-w"):
            selectors.append(value or next(rest, ""))
        elif word in _OTHER_OPTIONS:
            next(rest, "")
        elif option in ("--target", "--targets") and value:
            names.append(value)
        elif not (word.startswith("-") or word in _VERBS):
            names.append(word)
    return folder, selectors, names


def _selected(folder: Folder, selectors: list[str]) -> list[Folder]:
    root = root_of(folder)
    patterns = ["**" if selector == "*" else selector.replace("...", "") for selector in selectors]
    wanted = [pattern for pattern in patterns if not pattern.startswith("!")]
    unwanted = [pattern for pattern in patterns if pattern.startswith("!")]
    chosen = []
    for member in members(root):
        full_name = str(manifest(member).get("name"))
        names = (root.way_to(member), full_name, full_name.rpartition("/")[2])
        if any(is_selected(name, wanted) for name in names) and all(is_selected(name, unwanted) for name in names):
            chosen.append(member)
    return chosen
