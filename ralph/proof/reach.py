"""Following the checks through the scripts that they start, in one commit."""

import fnmatch
import posixpath
import re
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from functools import cached_property

from ralph.checks.scripts import scripts_named_by
from ralph.ecosystems import ECOSYSTEMS
from ralph.ecosystems.base import Ecosystem
from ralph.ecosystems.commands import without_comments
from ralph.ecosystems.commit_files import CommitFiles, Folder
from ralph.process.command_line import placed_commands

_SHELL_SUFFIXES = (".sh", ".bash", ".zsh", ".mk")
_WORD = re.compile(r"[\w.:/*+-]+")
_SETTINGS_OPTION = re.compile(
    r"""\s(?:-[cp]|--[\w-]*(?:config|project|rcfile|require|setup|ignore-path)[\w-]*)[= ]["']?([\w./-]+)"""
)
_SETTINGS_NAME = re.compile(r"conf|setup|ignore|rc\b|\.(json|toml|ini|cfg|ya?ml|xml|neon)$")


class Reach:
    def __init__(self, files: CommitFiles, checks: Iterable[str], own_checks: Iterable[str]) -> None:
        self.words: set[str] = set()
        """All those of the commands, and of what they start."""
        self.programs: dict[str, int] = {}
        """The files that are run, each with the number of others that lead to it."""
        self.settings: set[str] = set()
        """The files that an option names as a tool's settings, and the manifests of make and its like."""
        self.scripts: dict[tuple[str, str], str] = {}
        """Those of manifests, by folder and name."""
        self._files = files
        self._declared: dict[Ecosystem, list[tuple[Folder, dict[str, str]]]] = {}
        self._unread = deque[tuple[Folder, str, int]]()
        self._follow(checks)
        self.shared_programs = set(self.programs)
        """Without those that only a story's own checks run."""
        self._follow(own_checks)

    def _follow(self, commands: Iterable[str]) -> None:
        self._unread.extend((self._files.top, command, 0) for command in commands)
        while self._unread:
            self._read(*self._unread.popleft())

    def _read(self, folder: Folder, text: str, depth: int) -> None:
        text = without_comments(text)
        words = set(_WORD.findall(text))
        self.words |= words
        self._follow_scripts(words, depth)
        for path in self._programs_in(folder, text, words):
            if path not in self.programs:
                self.programs[path] = depth
                if self.is_shell(path):
                    self._unread.append((folder, self._files.text(path), depth + 1))
        places = [folder, *(folder.at(way) for line in text.splitlines() for way, _ in placed_commands(line))]
        named = filter(_SETTINGS_NAME.search, _SETTINGS_OPTION.findall(text))
        self.settings |= {place.join(way) for way in named for place in places if way in place}

    def is_shell(self, path: str) -> bool:
        if path.endswith(_SHELL_SUFFIXES):
            return True
        return "." not in posixpath.basename(path) and bool(re.match(r"#!.*sh\b", self._files.text(path)))

    def _programs_in(self, folder: Folder, text: str, words: set[str]) -> Iterator[str]:
        named = [way for line in text.splitlines() for way in scripts_named_by(line)]
        found = [folder.join(way) for way in named if way in folder]
        yield from found
        # Scripts find each other through variables, so a name is all there is to go by.
        names = {posixpath.basename(word) for word in words if word.endswith(_SHELL_SUFFIXES)}
        for name in sorted(names - set(map(posixpath.basename, found))):
            yield from self._shell_scripts[name]

    def _follow_scripts(self, words: set[str], depth: int) -> None:
        """In any package, since a workspace has many ways to start its members' scripts."""
        wanted = words | {word.partition(":")[2] for word in words if word.startswith("npm:")} | {""}
        wanted |= {hook + word for word in words for hook in ("pre", "post")}
        patterns = [word for word in wanted if ":*" in word]
        for ecosystem in ECOSYSTEMS:
            for folder, scripts in self._scripts_of(ecosystem) if self.words & set(ecosystem.script_runners) else ():
                matched = [name for pattern in patterns for name in fnmatch.filter(scripts, pattern)]
                for name in sorted({*matched, *wanted & scripts.keys()}):
                    if (folder.path, name) not in self.scripts:
                        self.scripts[folder.path, name] = scripts[name]
                        self._unread.append((folder, scripts[name], depth))

    def _scripts_of(self, ecosystem: Ecosystem) -> list[tuple[Folder, dict[str, str]]]:
        if ecosystem not in self._declared:
            folders = [folder for folder in self._files.top.walk() if folder.matching(*ecosystem.manifests)]
            self._declared[ecosystem] = [(folder, dict(ecosystem.scripts(folder))) for folder in folders]
            if not ecosystem.part_judges:
                self.settings |= {each.join(name) for each in folders for name in each.matching(*ecosystem.manifests)}
        return self._declared[ecosystem]

    @cached_property
    def _shell_scripts(self) -> defaultdict[str, list[str]]:
        """By name."""
        found = defaultdict(list)
        for path in self._files.entries:
            if path.endswith(_SHELL_SUFFIXES):
                found[posixpath.basename(path)].append(path)
        return found
