"""The commits that have one side's judges and the other side's code."""

from typing import NamedTuple

from ralph.ecosystems.testfiles import is_test_path
from ralph.git.command import Git
from ralph.git.patch import Patch, with_entries
from ralph.proof.judges import MANIFESTS, Judges

type Entries = dict[str, str | None]


class Crossing(NamedTuple):
    patch: Patch
    may_have_old_code: bool = False


def old_tests_on_new_code(git: Git, story: Patch, judges: Judges) -> list[Crossing]:
    """Usually one. A program that the checks run counts as the product first, and then as a judge."""
    entries: Entries = {path: judges.base.entries.get(path) for path in judges.whole}
    for path in judges.parts:
        old, new = judges.texts(path)
        text = judges.graft(path, old, new)
        entries[path] = judges.base.entries.get(path) if text == old else _stored(git, text, path, judges)
    entries = {path: entry for path, entry in entries.items() if not _is_in_a_new_package(path, judges)}
    crossings = [Crossing(with_entries(git, story.commit, entries))] if entries else []
    for depth in sorted(set(judges.programs.values())):
        programs = [path for path in judges.programs if judges.programs[path] <= depth]
        patch = with_entries(git, story.commit, entries | {path: judges.base.entries.get(path) for path in programs})
        crossings.append(Crossing(patch, may_have_old_code=not all(map(judges.is_shell, programs))))
    return crossings


def new_tests_on_old_code(git: Git, story: Patch, judges: Judges) -> Patch | None:
    """With the story's dependencies, since a test that fails for want of its runner shows nothing.

    None if the story has no code, or has only moved its tests.
    """
    moved = {path for each in judges.changed if each.old_blob == each.blob for path in (each.old_path, each.path)}
    if not any(path in judges.story.entries for path in set(judges.tests) - moved):
        return None
    entries: Entries = {}
    for path in judges.parts:
        old, new = judges.texts(path)
        entries[path] = _stored(git, judges.graft(path, new, old), path, judges)
    entries |= {path: judges.story.entries.get(path) for path in (*judges.whole, *judges.dependencies)}
    patch = with_entries(git, story.base, entries)
    return None if patch.tree == story.tree else patch


def _stored(git: Git, text: str, path: str, judges: Judges) -> str:
    mode = (judges.story.entries.get(path) or judges.base.entries[path]).split()[0]
    return f"{mode} blob {git('hash-object', '-w', '--stdin', stdin=text)}"


def _is_in_a_new_package(path: str, judges: Judges) -> bool:
    """The base's checks may come to it, and nothing in it can have been bent."""
    folders = judges.story.top.at(path).parents[:-1]
    packages = (folder.path for folder in folders if any(map(MANIFESTS.match, folder.matching("*"))))
    return any(not (judges.base.below(package) or is_test_path(f"{package}/")) for package in packages)
