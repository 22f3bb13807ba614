"""Java and Kotlin, with Maven or Gradle."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from ralph.ecosystems.base import Ecosystem
from ralph.ecosystems.commit_files import Folder
from ralph.ecosystems.package import Package, Role
from ralph.ecosystems.reporting import Case, Reporter, junit_cases
from ralph.ecosystems.workflows import ci_runs
from ralph.files import signature

_GRADLE_FILES = ("settings.gradle*", "build.gradle*")
_GRADLE_LINTERS = re.compile(r"lint(Debug)?|detekt|(ktlint|spotless|ktfmt)Check|checkstyleMain")
_GRADLE_CACHES = tuple(
    f"{home}/{name}"
    for home in ("~/.gradle", "$GRADLE_USER_HOME")
    for name in ("caches", "wrapper", "native", "daemon", "jdks", "notifications", "workers", ".tmp")
)
_BUILD_FILES = ("pom.xml", "build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts")
_REPORT = re.compile(r".*/((surefire|failsafe)-reports|test-results(/[^/]+)?)/TEST-[^/]*\.xml")


class JvmTests(Reporter):
    """Maven and Gradle write JUnit XML unasked."""

    runner = "jvm"

    def prepare(self) -> None:
        self._before = {path: signature(path) for path in self._reports()}
        program, *arguments = self.run.last_words() or [""]
        classes = sorted({selector.partition("::")[0] for selector in self.only})
        if classes and program in ("mvn", "mvnw"):
            self.run.append([f"-Dtest={','.join(classes)}", "-Dsurefire.failIfNoSpecifiedTests=false"])
        elif classes and program in ("gradle", "gradlew") and arguments[-1:] == ["test"]:
            self.run.append(word for name in classes for word in ("--tests", name))

    def cases(self) -> Iterable[Case]:
        return junit_cases(path for path in self._reports() if signature(path) != self._before.get(path))

    def _reports(self) -> Iterator[Path]:
        places = self.run.places
        for folder, below, names in os.walk(places.worktree) if places.holds(*_BUILD_FILES) else ():
            below[:] = set(below) - {".git", "node_modules", "src", "classes"}
            yield from (Path(folder, name) for name in names if _REPORT.fullmatch(f"{folder}/{name}"))


class Jvm(Ecosystem):
    name = "JVM"
    manifests = ("pom.xml", *_GRADLE_FILES, "gradlew")
    suffixes = (".java", ".kt", ".scala", ".groovy")
    tools = {
        "java": "Install a JDK, for example from https://adoptium.net",
        "mvn": "Install Maven from https://maven.apache.org",
        "gradle": "Install Gradle from https://gradle.org, or commit its wrapper",
    }
    outputs = ("target", "build", "out", ".gradle")
    caches = {
        "mvn": ("~/.m2/repository",),
        "mvnw": ("~/.m2/repository", "~/.m2/wrapper"),
        **dict.fromkeys(("gradle", "gradlew"), _GRADLE_CACHES),
    }
    reporters = (JvmTests,)
    judges = ("maven.config", "testng.xml", "checkstyle*.xml", "detekt*.y*ml", "lint*.xml")

    def package(self, folder: Folder) -> Package | None:
        """A module is part of the build above it."""
        if "pom.xml" in folder:
            is_module = any(f">{parent.way_to(folder)}</module>" in parent.text("pom.xml") for parent in folder.parents)
            return None if is_module else _with_maven(folder)
        is_module = "gradlew" not in folder and any(parent.matching(*_GRADLE_FILES) for parent in folder.parents)
        return None if is_module else _with_gradle(folder)


def _with_maven(folder: Folder) -> Package:
    package, program = _built_by(folder, "mvnw", "mvn")
    package.add(Role.TEST, f"{program} --batch-mode test")
    return package


def _with_gradle(folder: Folder) -> Package:
    package, program = _built_by(folder, "gradlew", "gradle")
    in_ci = (word for name in ("gradlew", "gradle") for command in ci_runs(folder, name) for word in command.words)
    if linters := list(dict.fromkeys(filter(_GRADLE_LINTERS.fullmatch, in_ci))):
        package.add(Role.LINT, f"{program} --no-daemon {' '.join(linters)}")
    package.add(Role.TEST, f"{program} --no-daemon test")
    return package


def _built_by(folder: Folder, wrapper: str, program: str) -> tuple[Package, str]:
    """The package, and the command for its build tool."""
    if wrapper in folder:
        return Package(folder.path, "java"), folder.script(wrapper)
    return Package(folder.path, program), program
