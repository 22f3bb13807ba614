"""Java and Kotlin, with Maven or Gradle."""

from ralph.ecosystems.base import Ecosystem
from ralph.ecosystems.commit_files import Folder
from ralph.ecosystems.package import Package, Role

_GRADLE_FILES = ("settings.gradle*", "build.gradle*")
_GRADLE_CACHES = tuple(
    f"{home}/{name}"
    for home in ("~/.gradle", "$GRADLE_USER_HOME")
    for name in ("caches", "wrapper", "native", "daemon", "jdks", "notifications", "workers", ".tmp")
)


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

    def package(self, folder: Folder) -> Package | None:
        """A module is part of the build above it."""
        if "pom.xml" in folder:
            is_module = any(f">{parent.way_to(folder)}</module>" in parent.text("pom.xml") for parent in folder.parents)
            return None if is_module else _tested(folder, "mvnw", "mvn", "--batch-mode test")
        is_module = "gradlew" not in folder and any(parent.matching(*_GRADLE_FILES) for parent in folder.parents)
        return None if is_module else _tested(folder, "gradlew", "gradle", "--no-daemon test")


def _tested(folder: Folder, wrapper: str, program: str, arguments: str) -> Package:
    has_wrapper = wrapper in folder
    package = Package(folder.path, "java" if has_wrapper else program)
    package.add(Role.TEST, f"{folder.script(wrapper) if has_wrapper else program} {arguments}")
    return package
