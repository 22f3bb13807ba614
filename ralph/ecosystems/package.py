"""A package, and the commands that prepare and check it."""

import re
import shlex
from dataclasses import dataclass, field
from enum import IntEnum


class Role(IntEnum):
    """In the order in which they run."""

    INSTALL = 0
    PREPARE = 1
    BUILD = 2
    TYPES = 3
    LINT = 4
    TEST = 5


@dataclass(frozen=True)
class Step:
    folder: str
    command: str
    role: Role
    needs: str = field(default="", compare=False)
    """A program that setup does not bring, where that is not the package's own tool."""

    @property
    def line(self) -> str:
        """As it is typed at the top of the repository."""
        return in_folder(self.folder, self.command)

    @property
    def is_setup(self) -> bool:
        return self.role < Role.BUILD


@dataclass
class Package:
    folder: str
    tool: str
    """The program without which none of its steps can run."""
    steps: list[Step] = field(default_factory=list)
    """Each of its checks covers it. A step may be a workspace's, and so run in another folder."""
    serve: str = ""
    """The line that serves its pages on $PORT."""
    language: str = ""
    manifest: str = ""

    def add(self, role: Role, command: str, needs: str = "") -> None:
        self.steps.append(Step(self.folder, command, role, needs))

    def has(self, *roles: Role) -> bool:
        return any(step.role in roles for step in self.steps)

    @property
    def checks(self) -> list[Step]:
        return [step for step in self.steps if not step.is_setup]

    @property
    def setup(self) -> list[Step]:
        return [step for step in self.steps if step.is_setup]


def in_folder(folder: str, command: str) -> str:
    way = f"./{folder}" if folder.startswith("-") else folder
    return f"cd {shlex.quote(way)} && {command}" if folder else command


def names_folder(text: str, folder: str) -> bool:
    return bool(re.search(rf"(?<![\w-]){re.escape(folder)}(?![\w-])", text))


def shown(folder: str) -> str:
    return f"{folder}/" if folder else "the top folder"
