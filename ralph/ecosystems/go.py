"""Go. Its build cache lies in the home folder and goes by content, so a clean room may share it."""

from collections.abc import Iterator

from ralph.ecosystems.base import Check, Ecosystem, Kind
from ralph.ecosystems.commit_files import CommitFiles


class Go(Ecosystem):
    manifests = ("go.mod", "go.work")
    programs = ("go",)
    caches = {"go": ("~/go/pkg", "$GOPATH/pkg", "$GOMODCACHE", "$GOCACHE")}

    def checks(self, files: CommitFiles) -> Iterator[Check]:
        if "go.mod" in files:
            yield Check(command="go vet ./...", kind=Kind.LINT)
            yield Check(command="go test ./...", kind=Kind.TEST)
