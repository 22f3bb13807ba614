"""The files of the user's checkout that no commit has, and that a worktree needs all the same."""

import os
import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property

from ralph.files import read_if_there
from ralph.git.command import Git, nul_separated
from ralph.git.patterns import matcher
from ralph.git.private import COMMIT_HOOKS

INCLUDE_LIST = ".worktreeinclude"
_ALWAYS_INCLUDED = ".claude/settings.local.json"
_INSTRUCTIONS = ("CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", "AGENTS.override.md", "GEMINI.md")
_INSTRUCTION_FOLDERS = (
    *(f".claude/{name}" for name in ("skills", "agents", "commands", "rules")),
    *(f"{home}/skills" for home in (".agents", ".codex", ".gemini", ".opencode")),
)
_HOOK_SETTINGS = (
    ".pre-commit-config.yaml",
    *(f"{dot}lefthook{local}.{suffix}" for dot in ("", ".") for local in ("", "-local") for suffix in ("yml", "yaml")),
)
_INSTALLED = {"node_modules", ".venv", "venv", "vendor", "__pycache__", ".git"}
_MAX_FOLDERS = 2000
_MAX_SCRIPT_BYTES = 200_000
IMPORT = re.compile(r"(?<!\S)@([\w./-]+\.md)\b")
_PATH = re.compile(r"[\w./-]+")
_SOURCES = re.compile(r"(^|[;&|{]|\bthen)\s*(\.|source)\s")
_SCRIPTS = (".sh", ".bash", ".py", ".js", ".mjs", ".cjs", ".rb")


class Untracked:
    def __init__(self, git: Git) -> None:
        self._git = git
        self._root = git.folder

    @cached_property
    def included(self) -> list[str]:
        """What every worktree gets."""
        paths = [path for path in [_ALWAYS_INCLUDED] if self._has(path)]
        if (self._root / INCLUDE_LIST).is_file():
            named = self._git.paths("ls-files", "-z", "--others", "--ignored", f"--exclude-from={INCLUDE_LIST}")
            ignored = (self._git.ask("check-ignore", "-z", "--stdin", stdin=nul_separated(named)) or "").split("\0")
            paths += [path for path in ignored if (self._root / path).is_file()]
            paths += self._included_links()
        return list(dict.fromkeys(paths))

    @cached_property
    def instructions(self) -> list[str]:
        """What an agent would read in the user's checkout."""
        named = [path for path in self._entries if posixpath.basename(path) in _INSTRUCTIONS]
        start = [*_INSTRUCTIONS, ".claude/CLAUDE.md", *named]
        found = self._reached(start, self._imported_by)
        return list(dict.fromkeys([*found, *filter(self._has, self._walk(_INSTRUCTION_FOLDERS))]))

    def hook_files(self, hooks_folder: str) -> list[str]:
        """The hooks in a folder of the checkout, and the helpers that any hook reaches."""
        folder = posixpath.normpath(hooks_folder)
        is_own = _is_inside(folder) and not _INSTALLED & set(folder.split("/"))
        places = [folder, posixpath.dirname(folder)] if folder.endswith("/_") else [folder]  # husky has two
        hooks = [posixpath.join(place, name) for place in places for name in COMMIT_HOOKS]
        beside = filter(self._has, self._walk([folder])) if is_own else ()
        return list(dict.fromkeys([*beside, *self._reached([*hooks, *_HOOK_SETTINGS], self._run_by)]))

    @cached_property
    def _entries(self) -> set[str]:
        """Ignored or not. A folder with nothing tracked in it is one entry."""
        return {path.rstrip("/") for path in self._git.paths("ls-files", "-z", "--others", "--directory")}

    def _has(self, path: str) -> bool:
        if not (_is_inside(path) and (self._root / path).is_file()):
            return False
        parts = path.split("/")
        return any("/".join(parts[: depth + 1]) in self._entries for depth in range(len(parts)))

    def _included_links(self) -> list[str]:
        """To git, a link is a file, so `data/` would not match one that leads to a folder."""
        lines = read_if_there(self._root / INCLUDE_LIST).decode("utf-8-sig", "replace").splitlines()
        is_included = matcher(lines)
        links = (path for path in sorted(self._entries) if (self._root / path).is_symlink())
        return [path for path in links if (self._root / path).is_dir() and is_included(f"{path}/any")]

    def _walk(self, folders: Iterable[str]) -> Iterator[str]:
        """Through links too, since that is how skills are shared."""
        seen: set[tuple[str, str]] = set()
        for top in folders:
            for folder, below, names in os.walk(self._root / top, followlinks=True):
                if (top, os.path.realpath(folder)) in seen or len(seen) > _MAX_FOLDERS:
                    below.clear()
                    continue
                seen.add((top, os.path.realpath(folder)))
                below[:] = [name for name in below if name not in _INSTALLED]
                yield from (os.path.relpath(f"{folder}/{name}", self._root) for name in names)

    def _reached(self, start: Iterable[str], named_by: Callable[[str, str], Iterable[str]]) -> list[str]:
        """The untracked among these files, those that they name, and so on."""
        reached = [path for path in dict.fromkeys(start) if (self._root / path).is_file()]
        for path in reached:
            file = self._root / path
            text = os.fsdecode(read_if_there(file)) if file.stat().st_size <= _MAX_SCRIPT_BYTES else ""
            named = dict.fromkeys(map(posixpath.normpath, named_by(path, text)))
            fresh = (each for each in named if each not in reached and not _INSTALLED & set(each.split("/")))
            reached += [each for each in fresh if _is_inside(each) and (self._root / each).is_file()]
        return list(filter(self._has, reached))

    def _imported_by(self, path: str, text: str) -> Iterator[str]:
        return (posixpath.join(posixpath.dirname(path), name) for name in IMPORT.findall(text))

    def _run_by(self, path: str, text: str) -> Iterator[str]:
        """A path may start with any variable, so it is tried from the top and from the script's own folder."""
        for line in text.splitlines():
            for word in _PATH.findall(re.sub(r"\$\w+|(^|\s)#.*", " ", line)):
                for named in (word.lstrip("/"), f"{posixpath.dirname(path) or '.'}/{word}"):
                    if _SOURCES.search(line) or word.endswith(_SCRIPTS) or os.access(self._root / named, os.X_OK):
                        yield named


def _is_inside(path: str) -> bool:
    return path.partition("/")[0] not in ("", ".", "..")
