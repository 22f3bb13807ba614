"""Go. Its build cache lies in the home folder and goes by content, so a clean room may share it."""

from ralph.ecosystems.base import Ecosystem
from ralph.ecosystems.commit_files import Folder
from ralph.ecosystems.package import Package, Role
from ralph.ecosystems.workflows import ci_runs, ci_uses


class Go(Ecosystem):
    name = "Go"
    manifests = ("go.mod", "go.work")
    suffixes = (".go",)
    tools = {
        "go": "Install Go from https://go.dev/dl",
        "golangci-lint": "Install it from https://golangci-lint.run",
    }
    programs = ("go",)
    caches = {"go": ("~/go/pkg", "$GOPATH/pkg", "$GOMODCACHE", "$GOCACHE")}

    def package(self, folder: Folder) -> Package | None:
        if "go.mod" not in folder:
            return None
        package = Package(folder.path, "go")
        if ci_runs(folder, "go", "generate"):
            package.add(Role.PREPARE, "go generate ./...")
        package.add(Role.TYPES, "go vet ./...")
        if folder.matching(".golangci.*") or ci_uses(folder, "golangci-lint") or ci_runs(folder, "golangci-lint"):
            package.add(Role.LINT, "golangci-lint run", needs="golangci-lint")
        package.add(Role.TEST, "go test ./...")
        return package
