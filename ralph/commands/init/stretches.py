"""Dividing a repository's code into the parts that are broken one at a time, and naming those that go unnoticed."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from ralph.ecosystems.commit_files import is_inside
from ralph.ecosystems.coverage import Coverage, is_product
from ralph.ecosystems.detection import Detection
from ralph.ecosystems.package import shown
from ralph.git.patterns import matcher


@dataclass
class Stretch:
    """A package's code, or a folder's that belongs to none."""

    name: str
    folder: str
    code: list[str]
    checks: list[str] = field(default_factory=list)
    is_unchecked: bool = False


def stretches_of(detection: Detection) -> list[Stretch]:
    coverage = Coverage(detection)
    stretches = []
    for package in detection.packages:
        name = package.manifest or shown(package.folder)
        checks = [step.line for step in package.checks]
        stretches.append(Stretch(name, package.folder, list(coverage.code_of(package)), checks))
    unowned = defaultdict(list)
    for path in detection.files.entries:
        if is_product(path) and not coverage.owners(path):
            unowned[path.partition("/")[0] if "/" in path else ""].append(path)
    return stretches + [Stretch(f"other code in {shown(folder)}", folder, code) for folder, code in unowned.items()]


def patterns_for_unchecked(stretches: Sequence[Stretch]) -> list[str]:
    """A whole folder where it can be. Otherwise by suffix, with exceptions for the checked packages inside it."""
    checked = {path for stretch in stretches if not stretch.is_unchecked for path in stretch.code}
    patterns: list[str] = []
    for stretch in sorted(stretches, key=lambda stretch: (len(stretch.folder), not stretch.is_unchecked)):
        start = "/" + re.sub(r"[\\*?[\]]", r"\\\g<0>", stretch.folder) if stretch.folder else ""
        is_listed = matcher(patterns)
        if not stretch.is_unchecked:
            patterns += (f"!{start}/**/*{suffix}" for suffix in _suffixes(filter(is_listed, stretch.code)))
        elif start and not any(is_inside(path, stretch.folder) for path in checked):
            patterns.append(f"{start}/")
        else:
            unlisted = (path for path in stretch.code if path not in checked and not is_listed(path))
            patterns += (f"{start}/**/*{suffix}" for suffix in _suffixes(unlisted))
    return list(dict.fromkeys(patterns))


def _suffixes(paths: Iterable[str]) -> list[str]:
    return sorted({posixpath.splitext(path)[1] for path in paths})
