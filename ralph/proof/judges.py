"""Telling what judges from what is judged in a story's change."""

import posixpath
import re
from collections.abc import Sequence
from functools import cached_property

from ralph.ecosystems import ECOSYSTEMS, LANGUAGES
from ralph.ecosystems.commit_files import CommitFiles
from ralph.ecosystems.coverage import is_code
from ralph.ecosystems.testfiles import is_test_file, serves_tests
from ralph.git.command import Git
from ralph.git.patch import Change
from ralph.proof.reach import Reach
from ralph.proof.tool_settings import SETTINGS, by_name, loaded_by_settings

MANIFESTS = by_name(pattern for language in LANGUAGES for pattern in language.manifests)
_LOCKS = by_name(("*.lock", "*.lockb", "*-lock.*", "npm-shrinkwrap.json", "pnpm-workspace.yaml", "go.sum"))
_OWNERS = {by_name(ecosystem.part_judges): ecosystem for ecosystem in ECOSYSTEMS if ecosystem.part_judges}
_READ_GITIGNORE = {"ruff", "black", "prettier", "biome", "oxlint"}
_LOADED_UNASKED = re.compile(r"conftest\.py$|__mocks__/|(^|/)tests?/[^/]+$")
_NAMED_AS_A_JUDGE = re.compile(r"(?<![a-z])(tests?|checks?|ci|lint|verify|accept\w*|e2e)(?![a-z])|\.mk$")


class Judges:
    """Of one story. Each list has only paths that the story changes."""

    def __init__(
        self,
        git: Git,
        changed: list[Change],
        commits: tuple[CommitFiles, CommitFiles],
        checks: Sequence[str],
        own_checks: Sequence[str],
        test_files: Sequence[str],
    ) -> None:
        """`commits` are the base and the story's. `test_files` are those from which the base's runners took tests."""
        self.changed = changed
        self.base, self.story = commits
        self.reaches = [Reach(files, checks, own_checks) for files in commits]
        self._git = git
        self._test_files = tuple(f"/{file}" for file in test_files)
        self._texts: dict[str, tuple[str, str]] = {}
        paths = sorted({path for change in changed for path in (change.old_path, change.path)})
        self._loaded = loaded_by_settings(self.base, paths)
        judging = set(filter(self._is_judge, paths))
        code = [path for path in paths if is_code(path) and path not in judging]
        self.whole = [path for path in sorted(judging) if not self._is_new_and_imported(path, code)]
        others = sorted(set(paths) - set(self.whole))
        self.parts = list(filter(self._has_other_judges, others))
        """In these, what judges stands beside what is judged."""
        self.programs = {path: depth for path in others if (depth := self._depth_as_program(path)) is not None}
        """The checks run these, and they may be the product. Each has the number of others that lead to it."""
        self.dependencies = [path for path in paths if MANIFESTS.match(path) or _LOCKS.match(path)]
        self.tests = [*filter(self._is_test, self.whole), *(path for path in self.parts if not _is_settings(path))]
        self.paths = sorted({*self.whole, *self.parts, *self.programs})
        self.edited = [path for path in self.paths if path in self.base.entries]

    def texts(self, path: str) -> tuple[str, str]:
        """The base's and the story's, byte for byte."""
        if path not in self._texts:
            self._texts[path] = self._text(self.base, path), self._text(self.story, path)
        return self._texts[path]

    def graft(self, path: str, judges: str, code: str) -> str:
        """One text of the file, with what judges in it as the other has it."""
        owners = (ecosystem for pattern, ecosystem in _OWNERS.items() if pattern.match(path))
        return next(owners).with_judges_of(judges, code, posixpath.basename(path), self._script_names)

    def is_shell(self, path: str) -> bool:
        return any(reach.is_shell(path) for reach in self.reaches)

    def _is_test(self, path: str) -> bool:
        if serves_tests(path):
            return True
        return f"/{path}".endswith(self._test_files) and "import.meta.vitest" not in self.base.text(path)

    def _is_judge(self, path: str) -> bool:
        if self._is_test(path) or SETTINGS.match(path):
            return True
        if path in self._loaded or any(path in reach.settings for reach in self.reaches):
            return not (_is_settings(path) and _has_owner(path))
        if posixpath.basename(path) == ".gitignore":
            return bool(self.reaches[0].words & _READ_GITIGNORE)
        is_run = any(path in reach.programs for reach in self.reaches)
        return is_run and bool(_NAMED_AS_A_JUDGE.search(path.lower()))

    def _is_new_and_imported(self, path: str, code: list[str]) -> bool:
        """Such as sample data that the story's own code needs. No runner loads it unasked."""
        if path in self.base.entries or not serves_tests(path) or is_test_file(path) or _LOADED_UNASKED.search(path):
            return False
        module = re.sub(r"(/index|/__init__)?\.\w+$", "", path).split("/")[-2:]
        mention = re.compile("[./]".join(map(re.escape, module)) + r"\b")
        return any(mention.search(self.texts(source)[1]) for source in code)

    def _depth_as_program(self, path: str) -> int | None:
        """A story's own check usually runs the product, unless through a shell script."""
        if not (any(path in reach.shared_programs for reach in self.reaches) or path.endswith("sh")):
            return None
        return min((reach.programs[path] for reach in self.reaches if path in reach.programs), default=None)

    def _has_other_judges(self, path: str) -> bool:
        if not _has_owner(path):
            return False
        base, story = self.texts(path)
        return self.graft(path, base, story) != story

    @cached_property
    def _script_names(self) -> list[str]:
        return sorted({name for reach in self.reaches for _, name in reach.scripts})

    def _text(self, files: CommitFiles, path: str) -> str:
        _, kind, name = files.entries.get(path, "- - -").split()
        return self._git.output("cat-file", "blob", name) if kind == "blob" else ""


def _has_owner(path: str) -> bool:
    return any(pattern.match(path) for pattern in _OWNERS)


def _is_settings(path: str) -> bool:
    """Of the files that judge in part, those that hold no code."""
    return path.endswith((".json", ".toml", ".cfg"))
