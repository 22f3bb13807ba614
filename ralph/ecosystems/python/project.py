"""What a folder declares about its Python code."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import cached_property

from ralph.ecosystems.commit_files import Folder, Table, is_inside, per_commit, strings, table
from ralph.ecosystems.testfiles import is_test_file

PACKAGING = ("pyproject.toml", "setup.py", "setup.cfg")
MANIFESTS = (*PACKAGING, "Pipfile", "pytest.ini", "tox.ini", "requirements*.txt", "*-requirements.txt", "manage.py")
_DEVELOPING = re.compile(r"dev|develop|development|tests?|testing|lint|linting|typing|types|typecheck|check|qa|ci")


class Project:
    def __init__(self, folder: Folder) -> None:
        self.folder = folder
        parsed = folder.toml("pyproject.toml")
        # If it cannot be read, let the installer say what is wrong.
        self.pyproject: Table = {"build-system": "unknown"} if parsed is None else parsed

    @cached_property
    def configuration(self) -> str:
        return self.folder.text(*PACKAGING, "Pipfile", "pytest.ini", "tox.ini", *self.requirement_files)

    @cached_property
    def code(self) -> list[str]:
        """Its own, without that of the projects inside it which are no members of its workspace."""
        inner = [each for each in self.folder.walk() if each != self.folder and _is_project(each)]
        ways = [self.folder.way_to(each) for each in inner if each not in self.members]
        paths = (path for path in self.folder.paths() if path.endswith(".py") and not re.search(r"(^|/)\.", path))
        return [path for path in paths if not any(is_inside(path, way) for way in ways)]

    @cached_property
    def tests(self) -> list[str]:
        return [path for path in self.code if is_test_file(path) or path.rpartition("/")[2] == "tests.py"]

    @cached_property
    def members(self) -> list[Folder]:
        """Of its uv workspace."""
        patterns = strings(table(self.pyproject, "tool", "uv", "workspace").get("members"))
        below = (each for each in self.folder.walk() if patterns and "pyproject.toml" in each and each != self.folder)
        return [each for each in below if any(fnmatchcase(self.folder.way_to(each), name) for name in patterns)]

    @property
    def root(self) -> Project:
        """Its workspace's, or else itself."""
        outer = (project_in(parent) for parent in self.folder.parents if "pyproject.toml" in parent)
        return next((project for project in outer if self.folder in project.members), self)

    @cached_property
    def requirement_files(self) -> list[str]:
        names = self.folder.matching("requirements*.txt", "*[-_]requirements.txt")
        names += [f"requirements/{name}" for name in self.folder.at("requirements").matching("*.txt")]
        names += filter(self.folder.__contains__, ["tests/requirements.txt"])
        kinds = {name: re.sub(r"requirements|\.txt|[-_./]", "", name) for name in names}
        return [name for name, kind in kinds.items() if kind in ("", "base") or _DEVELOPING.fullmatch(kind)]

    @property
    def is_installable(self) -> bool:
        return "setup.py" in self.folder or "build-system" in self.pyproject

    @property
    def extras(self) -> list[str]:
        """Those that a developer installs."""
        declared = list(table(self.pyproject, "project", "optional-dependencies"))
        older = self.folder.text("setup.py", "setup.cfg").partition("extras_require")[2]
        declared += re.findall(r"""(?m)(?:["']|^)(\w+)["']?\s*[:=]""", older)
        return list(dict.fromkeys(filter(_DEVELOPING.fullmatch, declared)))

    @property
    def groups(self) -> list[str]:
        return list(filter(_DEVELOPING.fullmatch, table(self.pyproject, "dependency-groups")))

    def needs_of_group(self, name: str, seen: tuple[str, ...] = ()) -> Iterator[str]:
        entries = table(self.pyproject, "dependency-groups").get(name)
        for entry in entries if isinstance(entries, list) and name not in seen else ():
            yield from strings(entry)
            for included in strings(table(entry).get("include-group")):
                yield from self.needs_of_group(included, (*seen, name))

    def has_tool_table(self, tool: str) -> bool:
        return tool in table(self.pyproject, "tool")

    def depends_on(self, name: str) -> bool:
        return bool(re.search(rf"""(?mi)(^|["'])\s*{re.escape(name)}\s*(["'=<>~!\[;]|$)""", self._dependencies))

    @cached_property
    def _dependencies(self) -> str:
        declared = [table(self.pyproject, key) for key in ("project", "dependency-groups")]
        declared += [table(self.pyproject, "tool", key) for key in ("poetry", "uv", "pdm")]
        return f"{declared}\n{self.folder.text('setup.py', 'setup.cfg', 'Pipfile', *self.requirement_files)}"


@per_commit
def project_in(folder: Folder) -> Project:
    return Project(folder)


def _is_project(folder: Folder) -> bool:
    is_of_tests = folder.name in ("test", "tests")
    return not is_of_tests and any(name in folder for name in (*PACKAGING, "requirements.txt", "Pipfile"))
