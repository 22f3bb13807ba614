"""Dart and Flutter."""

from ralph.ecosystems.base import Ecosystem
from ralph.ecosystems.commit_files import Folder, table
from ralph.ecosystems.package import Package, Role
from ralph.ecosystems.workflows import ci_runs


class Dart(Ecosystem):
    name = "Dart"
    manifests = ("pubspec.yaml",)
    suffixes = (".dart",)
    tools = {"dart": "Install Dart from https://dart.dev", "flutter": "Install Flutter from https://flutter.dev"}
    installed = {".dart_tool": ("package_config.json",)}
    outputs = ("build",)
    caches = dict.fromkeys(("dart", "flutter"), ("~/.pub-cache", "$PUB_CACHE", "~/.dartServer", "~/.dart-tool"))
    judges = ("analysis_options.yaml", "dart_test.yaml")

    def package(self, folder: Folder) -> Package | None:
        if not any(map(folder.has_folder, ("lib", "bin", "test"))):
            return None  # the top of a workspace
        tool = "flutter" if "flutter" in table(folder.yaml("pubspec.yaml"), "dependencies") else "dart"
        package = Package(folder.path, tool)
        package.add(Role.INSTALL, f"{tool} pub get")
        if any("build_runner" in command.words for command in ci_runs(folder)):
            package.add(Role.PREPARE, "dart run build_runner build --delete-conflicting-outputs")
        package.add(Role.TYPES, f"{tool} analyze")
        if folder.has_folder("test"):
            package.add(Role.TEST, f"{tool} test")
        return package
