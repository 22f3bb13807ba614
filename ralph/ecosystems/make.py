"""A Makefile's targets."""

import re
from collections.abc import Iterator

from ralph.ecosystems.base import Check, Ecosystem, Kind
from ralph.ecosystems.commit_files import CommitFiles


class Make(Ecosystem):
    manifests = ("Makefile", "makefile", "GNUmakefile")
    programs = ("make",)

    def checks(self, files: CommitFiles) -> Iterator[Check]:
        targets = re.findall(r"(?m)^([\w-]+)\s*:(?!=)", files.text("Makefile"))
        for name in ("typecheck", "lint"):
            if name in targets:
                yield Check(command=f"make {name}", kind=Kind.LINT)
        if name := next((name for name in ("test", "check") if name in targets), ""):
            yield Check(command=f"make {name}", kind=Kind.TEST)
