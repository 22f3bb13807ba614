"""Python, with uv, Poetry, Pipenv or pip."""

from collections.abc import Collection, Sequence

from ralph.ecosystems.base import Ecosystem
from ralph.ecosystems.commit_files import Folder, strings, table
from ralph.ecosystems.package import Package, Role, Step, in_folder
from ralph.ecosystems.places import Places
from ralph.ecosystems.python import checkers, environment, judges
from ralph.ecosystems.python.installers import Pip, installer
from ralph.ecosystems.python.project import MANIFESTS, Project, project_in
from ralph.ecosystems.python.reporters import Pytest, Unittest


class Python(Ecosystem):
    name = "Python"
    manifests = MANIFESTS
    needs_manifest = False
    suffixes = (".py",)
    sources = ("*.py", "*/*.py", "*/*/*.py")
    tools = {
        "python3": "Install Python from https://www.python.org",
        **{name: f"Run `pipx install {name}`" for name in ("uv", "poetry", "pipenv")},
    }
    programs = ("ruff", "mypy", "pytest", "uv", "poetry")
    installed = {
        **dict.fromkeys(("*venv*", "env", ".env"), ("pyvenv.cfg",)),
        "*.egg-info": ("PKG-INFO",),
        "__pycache__": ("*.pyc",),
    }
    outputs = ("dist", "build", "htmlcov", ".coverage", ".hypothesis", ".tox")
    caches = {
        "python3": ("$PIP_CACHE_DIR", "$PRE_COMMIT_HOME", "$HF_HOME"),
        "uv": ("$UV_CACHE_DIR", "~/.local/share/uv/python", "$XDG_DATA_HOME/uv/python", "$UV_PYTHON_INSTALL_DIR"),
        "poetry": ("$POETRY_CACHE_DIR", "~/.local/share/virtualenv"),
    }
    reporters = (Pytest, Unittest)
    judges = judges.FILES
    part_judges = ("pyproject.toml", "setup.cfg", "*.py")

    def package(self, folder: Folder) -> Package | None:
        project = project_in(folder)
        if folder.path and set(project.code) <= {"conf.py", "source/conf.py"}:
            return None  # the requirements of a manual, or of a deployment
        if not folder.matching(*MANIFESTS) and not any(map(_is_near_the_top, project.tests)):
            return None
        manager = installer(project.root)
        found = checkers.used_by(project, may_use_tox=type(manager) is Pip)
        package = Package(folder.path, manager.program)
        package.steps += _install(project.root, manager, [tool.name for tool in found])
        if project.root is not project:
            outer = self.package(project.root.folder)
            package.steps += _reaching(project, outer.checks if outer else [])
        taken = {step.role for step in package.steps}
        for tool in found:
            if tool.role not in taken:
                package.add(tool.role, manager.run(tool.command, tool.name))
        if "manage.py" in folder:
            package.serve = in_folder(folder.path, manager.run("python3 manage.py runserver $PORT", ""))
        return package

    def setup_for(self, package: Package, folder: Folder, checks: Sequence[str]) -> list[Step]:
        """Of the tools, only those that the checks name."""
        root = project_in(folder).root
        words = " ".join(checks).split()
        return _install(root, installer(root), [name for name in checkers.NAMES if name in words])

    def with_judges_of(self, other: str, text: str, name: str, scripts: Collection[str]) -> str:
        graft = {"setup.cfg": judges.in_setup_cfg, "pyproject.toml": judges.in_pyproject}.get(name, judges.in_source)
        return graft(other, text)

    def adjust(self, env: dict[str, str], places: Places) -> None:
        environment.adjust(env, places)


def _install(project: Project, manager: Pip, names: list[str]) -> list[Step]:
    command = manager.install(list(dict.fromkeys(filter(None, names))))
    return [Step(project.folder.path, command, Role.INSTALL)] if command else []


def _is_near_the_top(test: str) -> bool:
    """Without a manifest, a test deep in the tree says nothing of the whole."""
    return "/" not in test or test.partition("/")[0] in ("test", "tests")


def _reaching(member: Project, checks: list[Step]) -> list[Step]:
    """The checks of its workspace that look at it."""
    root = member.root
    way = root.folder.way_to(member.folder).partition("/")[0]
    paths = strings(table(root.pyproject, "tool", "pytest", "ini_options").get("testpaths"))
    are_collected = member.tests and (not paths or any(path.startswith(way) for path in paths))
    return [
        step
        for step in checks
        if (are_collected if step.role == Role.TEST else step.command.endswith(" .") or way in step.command)
    ]
