"""Telling what judges from what is judged in a story's change, and making the commits that cross the two."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from functools import cached_property

from ralph.ecosystems import ECOSYSTEMS, LANGUAGES
from ralph.ecosystems.base import Ecosystem
from ralph.ecosystems.commands import is_idle_script, swallows_failure
from ralph.ecosystems.commit_files import CommitFiles, Folder
from ralph.ecosystems.testfiles import serves_tests
from ralph.git.command import Git
from ralph.git.patch import Change, Patch, with_entries
from ralph.proof.reach import Reach

_SETTINGS = [pattern for ecosystem in ECOSYSTEMS for pattern in ecosystem.judges]
_MANIFESTS = [pattern for language in LANGUAGES for pattern in language.manifests]
_LOCKS = ("*.lock", "*.lockb", "*-lock.*", "npm-shrinkwrap.json", "pnpm-workspace.yaml", "go.sum")
_READ_GITIGNORE = {"ruff", "black", "prettier", "biome", "oxlint"}
_NAMED_AS_A_JUDGE = re.compile(r"(?<![a-z])(tests?|checks?|ci|lint|verify|accept\w*|e2e)(?![a-z])|\.mk$")
Entries = dict[str, str | None]


class Judges:
    """Of one story. A file that a check runs may also be the product, so it counts as each in turn."""

    def __init__(
        self,
        git: Git,
        patch: Patch,
        changed: list[Change],
        base: CommitFiles,
        story: CommitFiles,
        checks: Sequence[str],
    ) -> None:
        self.changed = changed
        self._git = git
        self._patch = patch
        self._base = base
        self._story = story
        self._reaches = Reach(base, checks), Reach(story, checks)
        self._paths = sorted({path for change in changed for path in (change.old_path, change.path)})
        self._whole = list(filter(self._is_judge, self._paths))
        others = sorted(set(self._paths) - set(self._whole))
        self._programs = {path: depth for path in others if (depth := self._depth(path)) is not None}
        self._parts = [path for path in others if _owner(path) and self._has_other_judges(path)]

    @property
    def paths(self) -> list[str]:
        return sorted({*self._whole, *self._parts, *self._programs})

    @property
    def edited(self) -> list[str]:
        """Those that the base has."""
        return [path for path in self.paths if path in self._base.entries]

    @property
    def tests(self) -> list[str]:
        """Without scripts and settings."""
        return [*filter(serves_tests, self._whole), *(path for path in self._parts if not _is_named(path, _MANIFESTS))]

    def texts(self, path: str) -> tuple[str, str]:
        """The base's and the story's, byte for byte."""
        return self._text(self._base, path), self._text(self._story, path)

    def old_tests_on_new_code(self) -> list[Patch]:
        """Usually one. Each further one has more of the programs as they were, the outermost first."""
        entries: Entries = {path: self._base.entries.get(path) for path in self._whole}
        entries |= {path: self._grafted(path, self._base, self._story) for path in self._parts}
        entries = {path: entry for path, entry in entries.items() if not self._is_in_a_new_package(path)}
        crossings = [entries]
        for depth in sorted(set(self._programs.values())):
            programs = (path for path in self._programs if self._programs[path] == depth)
            crossings.append(crossings[-1] | {path: self._base.entries.get(path) for path in programs})
        return [with_entries(self._git, self._patch.commit, crossing) for crossing in crossings if crossing]

    def new_tests_on_old_code(self) -> Patch | None:
        """With the story's dependencies, since a test that fails for want of its runner shows nothing."""
        entries: Entries = {path: self._grafted(path, self._story, self._base) for path in self._parts}
        entries |= {path: self._story.entries.get(path) for path in (*self._whole, *self.dependencies)}
        patch = with_entries(self._git, self._patch.base, entries)
        return None if patch.tree == self._patch.tree else patch

    @property
    def dependencies(self) -> list[str]:
        return [path for path in self._paths if _is_named(path, [*_MANIFESTS, *_LOCKS])]

    def defused(self) -> Iterator[str]:
        """The scripts that can no longer fail. On sound code no run shows that, and the next story would go free."""
        before, after = ({_script_name(*key): text for key, text in each.scripts.items()} for each in self._reaches)
        for path in filter(self._reaches[0].programs.__contains__, self.edited):
            if path in self._story.entries and self._reaches[0].is_shell(path):
                before[path], after[path] = self.texts(path)
        yield from (
            name for name in filter(None, after) if _can_fail(before.get(name, "")) and not _can_fail(after[name])
        )

    def _is_judge(self, path: str) -> bool:
        if serves_tests(path) or _is_named(path, _SETTINGS) or any(path in each.settings for each in self._reaches):
            return not (_is_named(path, _MANIFESTS) and _owner(path)) or serves_tests(path)
        if posixpath.basename(path) == ".gitignore":
            return bool(self._reaches[0].words & _READ_GITIGNORE)
        return self._depth(path) is not None and bool(_NAMED_AS_A_JUDGE.search(path.lower()))

    def _depth(self, path: str) -> int | None:
        return min((each.programs[path] for each in self._reaches if path in each.programs), default=None)

    def _has_other_judges(self, path: str) -> bool:
        base, story = self.texts(path)
        return self._graft(path, base, story) != story

    def _graft(self, path: str, judges: str, code: str) -> str:
        owner = _owner(path)
        assert owner
        return owner.with_judges_of(judges, code, posixpath.basename(path), self._script_names)

    def _grafted(self, path: str, judges: CommitFiles, code: CommitFiles) -> str | None:
        text = self._graft(path, self._text(judges, path), self._text(code, path))
        if text == self._text(judges, path):
            return judges.entries.get(path)
        return f"100644 blob {self._git('hash-object', '-w', '--stdin', stdin=text)}"

    @cached_property
    def _script_names(self) -> list[str]:
        return sorted({name for reach in self._reaches for _, name in reach.scripts})

    def _is_in_a_new_package(self, path: str) -> bool:
        """The base's checks may come to it, and nothing in it can have been bent."""
        folders = self._story.top.at(path).parents[:-1]
        packages = (folder for folder in folders if folder.matching(*_MANIFESTS))
        return any(not self._base.below(package.path) for package in packages)

    def _text(self, files: CommitFiles, path: str) -> str:
        _, kind, name = files.entries.get(path, "- - -").split()
        return self._git.output("cat-file", "blob", name) if kind == "blob" else ""


def _is_named(path: str, patterns: Iterable[str]) -> bool:
    name = posixpath.basename(path)
    return any(fnmatchcase(name, pattern) for pattern in patterns)


def _owner(path: str) -> Ecosystem | None:
    """Of a file that judges in part."""
    return next((ecosystem for ecosystem in ECOSYSTEMS if _is_named(path, ecosystem.part_judges)), None)


def _script_name(folder: Folder, name: str) -> str:
    return f"the script {name!r}" + (f" in {folder.path}/" if folder.path else "") if name else ""


def _can_fail(script: str) -> bool:
    ends_at_once = re.match(r"\s*exit 0\b", re.sub(r"(?m)^\s*#.*", "", script))
    is_one_line = len(script.strip().splitlines()) == 1
    return not (ends_at_once or is_idle_script(script) or (is_one_line and swallows_failure(script)))
