"""Finding a commit's packages, wherever they lie."""

import fnmatch
import re
from collections.abc import Iterator
from dataclasses import replace

from ralph.ecosystems import ECOSYSTEMS, LANGUAGES
from ralph.ecosystems.base import Ecosystem
from ralph.ecosystems.commit_files import CommitFiles, Folder, is_inside, per_commit
from ralph.ecosystems.package import Package, Role, names_folder
from ralph.ecosystems.task_runners import TASK_RUNNERS, TaskRunner

_NOT_THE_PRODUCT = re.compile(
    r"\..+|_*(examples?|samples?|demos?|playgrounds?|fixtures?|testdata|templates?|mocks?|snapshots|bench|benchmarks?"
    r"|fuzz|archived?|tmp|vendor(ed)?|third[-_]?party|external|deps|node_modules|pods|venv|site-packages|dist)_*"
    r"|.+[-_](examples?|fixtures?|template)",
    re.IGNORECASE,
)
_TESTS = re.compile(r"_*(tests?|specs?|e2e|cypress|playwright)_*|.+[-_](e2e|tests?)|(e2e|smoke)[-_].+", re.IGNORECASE)
_HOLD_PACKAGES = ("packages", "apps", "crates", "libs", "services")
_PLATFORMS = ("android", "ios", "macos", "linux", "windows")


def find_packages(files: CommitFiles) -> list[Package]:
    packages = [package for language in LANGUAGES for package in _packages_of(language, files)]
    for runner in TASK_RUNNERS:
        for package in _packages_of(runner, files):
            _fill_gaps(runner, package, files, packages)
    return sorted(packages, key=lambda package: package.folder)


def is_aside(folder: str, *, tests_too: bool = True) -> bool:
    """Whether it holds examples, fixtures or other people's code."""
    parts = folder.split("/")
    for parent, name in zip(["", *parts], parts, strict=False):
        is_own_package = parent in _HOLD_PACKAGES and not re.search("example|fixture|e2e|playground", name)
        if not is_own_package and (_NOT_THE_PRODUCT.fullmatch(name) or (tests_too and _TESTS.fullmatch(name))):
            return True
    return False


@per_commit
def folders_with_a_manifest(top: Folder) -> list[str]:
    patterns = (pattern for ecosystem in ECOSYSTEMS for pattern in ecosystem.manifests)
    is_manifest = re.compile("|".join(map(fnmatch.translate, patterns))).match
    return sorted(folder for folder, names in top.files.names.items() if any(map(is_manifest, names)))


def _packages_of(ecosystem: Ecosystem, files: CommitFiles) -> Iterator[Package]:
    for path in dict.fromkeys(["", *folders_with_a_manifest(files.top)]):
        folder = files.top.at(path)
        manifests = folder.matching(*ecosystem.manifests)
        if not manifests and (path or ecosystem.needs_manifest):
            continue
        if is_aside(path, tests_too=not ecosystem.tests_are_packages) or _is_native_shell(folder):
            continue
        if package := ecosystem.package(folder):
            package.language = ecosystem.name
            package.manifest = folder.join(manifests[0]) if manifests else ""
            yield package


def _is_native_shell(folder: Folder) -> bool:
    """What Flutter, React Native and Capacitor generate around an app."""
    for each in (folder, *folder.parents):
        if each.name in _PLATFORMS:
            app = each.parents[0]
            return "pubspec.yaml" in app or bool(re.search("react-native|@capacitor", app.text("package.json")))
    return False


def _fill_gaps(runner: TaskRunner, wrapper: Package, files: CommitFiles, packages: list[Package]) -> None:
    """Keeps the runner's checks that do more than the packages' own, and gives them to the packages that they name."""
    folder = files.top.at(wrapper.folder)
    below = [package for package in packages if is_inside(package.folder, folder.path)]
    kept = []
    for step in wrapper.steps:
        text = "\n".join(runner.lines(folder, step.command.split()[1]))
        reached = [each for each in below if each.folder == folder.path or _names(text, folder, each)]
        if step.role == Role.BUILD:
            is_redundant = any(each.checks for each in below)
        else:
            is_redundant = any(each.has(step.role) or _runs(each, text.strip()) for each in reached)
        if not is_redundant:
            kept.append(replace(step, needs=runner.name))
            for package in reached:
                package.steps.append(kept[-1])
    if kept:
        packages.append(replace(wrapper, steps=kept))


def _runs(package: Package, command: str) -> bool:
    return any(step.command == command for step in package.steps)


def _names(text: str, folder: Folder, package: Package) -> bool:
    return names_folder(text, folder.way_to(folder.files.top.at(package.folder)))
