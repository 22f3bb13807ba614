import os
import shutil

import pytest

from ralph.ecosystems import ECOSYSTEMS
from ralph.ecosystems.commit_files import CommitFiles
from ralph.ecosystems.detection import Detection
from ralph.git.command import Git


@pytest.fixture
def detect(inside):
    """Every tool is on the PATH but those named, so that it makes no difference what this machine has."""
    git = shutil.which("git")
    os.environ["PATH"] = str(inside.folder / "bin")
    inside.program("git", git)

    def in_commit(files, without=()):
        for tool in {tool for ecosystem in ECOSYSTEMS for tool in ecosystem.tools} - set(without):
            inside.program(tool, "true")
        inside.commit({"README": "", **files})
        return Detection(CommitFiles(Git(inside.repo), "HEAD"))

    return in_commit
