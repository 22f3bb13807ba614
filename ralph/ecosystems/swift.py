"""Swift, with its package manager. An Xcode project needs a scheme and a destination, so its checks are configured."""

from ralph.ecosystems.base import Ecosystem
from ralph.ecosystems.commit_files import Folder
from ralph.ecosystems.package import Package, Role


class Swift(Ecosystem):
    name = "Swift"
    manifests = ("Package.swift",)
    suffixes = (".swift",)
    tools = {"swift": "Install Swift from https://www.swift.org"}
    installed = {"Pods": ("Manifest.lock",)}
    outputs = (".build",)
    caches = {"swift": ("~/.swiftpm/cache",), "xcodebuild": ("~/Library/Developer/Xcode/DerivedData",)}
    judges = (".swiftlint.yml",)

    def package(self, folder: Folder) -> Package:
        package = Package(folder.path, "swift")
        # Its own sandbox cannot start inside another.
        if ".testTarget" in folder.text("Package.swift"):
            package.add(Role.TEST, "swift test --disable-sandbox")
        else:
            package.add(Role.BUILD, "swift build --disable-sandbox")
        return package
