"""A project: where its files are, and finding it from what a person typed."""

import contextlib
import hashlib
import json
import os
import re
import shlex
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import platformdirs

from ralph import files
from ralph.errors import RalphError, did_you_mean
from ralph.prd.folder import members
from ralph.text import some

STORES = ("projects", "ralph/projects", "tasks")
COMPANIONS = ("prd.md", "requirements.md", "GOALS.md")
MAX_DOCUMENTS = 40
PLACES_OF_A_PLAN = ("tasks.md", "tasks/tasks.json", "tasks.json", "tasks")
"""In a folder of another tool's."""
RUNTIME_FILES = ("status.json", "journal.jsonl", "logs/", "*.bak", ".*.tmp")


def state_home() -> Path:
    return platformdirs.user_state_path("ralph").resolve()


def make_state_home() -> Path:
    """It holds copies of .env files."""
    files.make_private(state_home())
    return state_home()


def stand_ins_home() -> Path:
    return state_home() / "agents"


def worktrees_home() -> Path:
    return state_home() / "worktrees"


def digest(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:10]


def safe_name(name: str) -> str:
    """A name that works as a folder, a git branch and a tmux session."""
    plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    return re.sub(r"[^A-Za-z0-9_-]+", "-", plain).strip("-_")[:60] or "project"


@dataclass(frozen=True)
class Project:
    root: Path
    """The top of the user's checkout."""
    prd: Path

    @property
    def folder(self) -> Path:
        return self.prd.parent

    @cached_property
    def owns_folder(self) -> bool:
        """A PRD elsewhere lies among the user's own files, and that folder is not Ralph's."""
        return self.prd.stem == "prd" and any(self.folder.parent == self.root / store for store in STORES)

    @cached_property
    def name(self) -> str:
        """It names the branch and the refs, so two PRDs of one repository should not share it."""
        folders = self.folder.relative_to(self.root).parts if self.folder.is_relative_to(self.root) else ()
        if self.prd.stem.lower() != "prd":
            words = "-".join([*folders[1:], self.prd.stem])
        else:
            words = "-".join(folders) if folders and not self.owns_folder else self.folder.name
        return safe_name(words) + ("" if words.isascii() else f"-{digest(words)[:4]}")

    @cached_property
    def argument(self) -> str:
        """What to type after a command to mean this project."""
        if self.prd == _prd_in(self.root / "projects" / self.folder.name):
            return shlex.quote(self.folder.name)
        return shlex.quote(self.shown(self.prd))

    @cached_property
    def runtime(self) -> Path:
        return self.folder if self.owns_folder else self.folder / ".ralph" / self.prd.stem

    @cached_property
    def key(self) -> str:
        return f"{self.name}-{digest(str(self.prd.with_suffix('')))}"

    @cached_property
    def state(self) -> Path:
        return state_home() / "projects" / self.key

    @property
    def journal(self) -> Path:
        return self.runtime / "journal.jsonl"

    @property
    def status(self) -> Path:
        return self.runtime / "status.json"

    @property
    def logs(self) -> Path:
        return self.runtime / "logs"

    @property
    def progress(self) -> Path:
        return self.folder / "progress.txt"

    @property
    def lock(self) -> Path:
        """It stays when the run ends, and says where the project is."""
        return self.state / "run.lock"

    @property
    def following_lock(self) -> Path:
        return self.state / "following.lock"

    @property
    def last_good(self) -> Path:
        """Exists only from a run's start to its orderly end."""
        return self.state / f"last-good{self.prd.suffix}"

    @property
    def as_left(self) -> Path:
        """The PRD's file as it was when the last run ended."""
        return self.state / f"as-left{self.prd.suffix}"

    @property
    def left_out(self) -> Path:
        """For copies of what was not committed, by story."""
        return self.state / "left-out"

    @property
    def prompt(self) -> Path | None:
        return next(filter(Path.is_file, (self.folder / "PROMPT.md", self.folder / "prompt.md")), None)

    def companions(self, documents: Iterable[Path] = ()) -> list[Path]:
        """With those `documents` of its format that no link leads out of the repository."""
        inside = [files.real(path) for path in documents if files.real(path).is_relative_to(self.root)]
        usual = (self.folder / name for name in COMPANIONS)
        paths = dict.fromkeys([*inside[:MAX_DOCUMENTS], *usual, self.progress, self.prd])
        return [path for path in paths if path.is_file() and (path != self.prd or path.suffix != ".json")]

    def protected(self) -> list[str]:
        """Ralph's own paths in the repository."""
        names = (self.prd.name, "progress.txt", "PROMPT.md", "prompt.md", "ralph.toml", ".ralph", *COMPANIONS)
        paths = [self.folder] if self.owns_folder else [self.folder / name for name in names]
        inside = [path for path in paths if path.is_relative_to(self.root)]
        return ["ralph.toml", *(path.relative_to(self.root).as_posix() for path in inside)]

    def make_runtime(self) -> None:
        files.make_private(self.logs)
        ignore = self.runtime / ".gitignore"
        present = files.read_text(ignore).splitlines() if ignore.exists() else []
        if missing := [line for line in (RUNTIME_FILES if self.owns_folder else "*") if line not in present]:
            files.write_atomically(ignore, "\n".join([*present, *missing, ""]).encode())

    def shown(self, path: Path) -> str:
        return str(path.relative_to(self.root) if path.is_relative_to(self.root) else path)


def root_above(start: Path) -> Path | None:
    return next((folder for folder in (start, *start.parents) if (folder / ".git").exists()), None)


def repository_root() -> Path:
    if root := root_above(Path.cwd()):
        return root
    raise RalphError(f"{Path.cwd()} is not in a git repository. Change to one, or run `git init`.")


def stored(root: Path) -> list[Project]:
    folders = (folder for store in STORES if (root / store).is_dir() for folder in sorted((root / store).iterdir()))
    return [Project(root, prd) for folder in folders if (prd := _prd_in(folder))]


def ever_run() -> list[Project]:
    """On this machine, also those that have been deleted since."""
    projects = []
    for lock in sorted((state_home() / "projects").glob("*/run.lock")):
        with contextlib.suppress(OSError, ValueError):
            last = json.loads(lock.read_bytes())
            projects.append(Project(Path(last["root"]), Path(last["prd"])))
    return projects


def remembered() -> list[Project]:
    """Those of them that are still there. While a run goes on from its own copy of the PRD, its journal will do."""
    return [
        project
        for project in ever_run()
        if (project.prd.exists() or (project.last_good.exists() and project.journal.is_file()))
        and (project.prd.suffix == ".json" or not project.prd.with_suffix(".json").exists())
    ]


def find(argument: str | None) -> Project:
    """By name, by the path of a PRD or its folder, or else the repository's only project."""
    if argument is None:
        return only(candidates(repository_root()) or _remembered_in(repository_root()))
    root = root_above(Path.cwd())
    if root and "/" not in argument and argument not in (".", ".."):
        for store in STORES:
            if prd := _prd_in(root / store / argument):
                return Project(root, prd)
    for base in (Path.cwd(), root):
        path = base and Path(os.path.normpath(base / argument))
        if path and (prd := path.parent.resolve() / path.name if path.is_file() else _prd_in(path.resolve())):
            return Project(root_above(prd.parent) or repository_root(), prd)
    known = candidates(repository_root())
    suffixed = re.compile(re.escape(argument) + r"-\w+")
    matches = [p for p in known if p.folder.parent.name == "tasks" and suffixed.fullmatch(p.folder.name)]
    matches = matches or [project for project in known if project.name == argument]
    if matches := matches or [p for p in _remembered_in(repository_root()) if argument in (p.name, str(p.prd))]:
        return only(matches)
    for base in (Path.cwd(), repository_root()):
        if plan := _plan_in((base / argument).resolve()):
            return Project(root_above(plan.parent) or repository_root(), plan)
    if "/" in argument or Path(argument).suffix:
        raise RalphError(f"There is no PRD at {argument}. Give the path of a PRD file or of its folder.")
    names = [project.name for project in known]
    choices = f" The projects are: {some(names, 20)}." if names else ""
    raise RalphError(
        f"There is no project {argument!r} (no projects/{argument}/prd.json).{did_you_mean(argument, names)}"
        f"{choices} Create it with `ralph new {safe_name(argument)}`."
    )


def candidates(root: Path) -> list[Project]:
    in_place = (root / "prd.json", root / "plans" / "prd.json")
    return stored(root) + [Project(root, prd) for prd in in_place if prd.is_file()]


def only(projects: list[Project]) -> Project:
    if not projects:
        raise RalphError("This repository has no project. Create one with `ralph new NAME`.")
    if len(projects) > 1:
        raise RalphError(f"Name the project that you mean: {some((p.argument for p in projects), 50)}.")
    return projects[0]


def create(root: Path, name: str, prd_text: str | None = None, file: str = "prd.md") -> Project:
    project = Project(root, vacant_folder(root, name) / file)
    project.folder.mkdir(parents=True)
    files.write_atomically(project.prd, (prd_text or files.template("prd.md")).encode(errors="replace"))
    for template in ("PROMPT.md", "progress.txt"):
        files.write_atomically(project.folder / template, files.template(template).encode())
    project.make_runtime()
    return project


def vacant_folder(root: Path, name: str) -> Path:
    if name != safe_name(name):
        raise RalphError(f"{name!r} is not safe as a folder, branch and tmux name. Try `ralph new {safe_name(name)}`.")
    folder = root / "projects" / name
    if folder.exists():
        raise RalphError(f"projects/{name} exists already. Edit it, or choose another name.")
    return folder


def _remembered_in(root: Path) -> list[Project]:
    return [project for project in remembered() if project.root == root]


def _prd_in(folder: Path) -> Path | None:
    return next(filter(Path.is_file, (folder / name for name in ("prd.json", "PRD.json", "prd.md"))), None)


def _plan_in(folder: Path) -> Path | None:
    """Another tool's plan, which may be a folder of task files."""
    if not folder.is_dir() or folder == root_above(folder):
        return None
    places = (*(folder / name for name in PLACES_OF_A_PLAN), folder)
    return next((place for place in places if place.exists() and members(place)), None)
