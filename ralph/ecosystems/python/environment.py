"""The variables with which Python imports the worktree's code, and never the user's checkout."""

import functools
import os
import re
import subprocess
import sys
from pathlib import Path

from ralph.ecosystems.places import Places
from ralph.ecosystems.python.project import PACKAGING


def adjust(env: dict[str, str], places: Places) -> None:
    env["PYTHONDONTWRITEBYTECODE"] = "1"  # where git does not ignore it, it would be committed
    env["POETRY_VIRTUALENVS_IN_PROJECT"] = "true"
    env["PIPENV_VENV_IN_PROJECT"] = "1"
    env["UV_LINK_MODE"] = "copy"  # through a hard link, an edit in .venv would reach uv's cache
    env.pop("UV_PROJECT_ENVIRONMENT", None)
    active = env.pop("VIRTUAL_ENV", None) or env.get("CONDA_PREFIX") or sys.prefix
    imports = [entry for entry in env.get("PYTHONPATH", "").split(os.pathsep) if entry]
    imports = [places.in_worktree(entry) or entry for entry in imports]
    # A tool that the worktree's own environment lacks is found in the user's, whose editable
    # install would import the user's checkout. PYTHONPATH comes before any such install.
    site_packages = list(Path(active).glob("lib/python*/site-packages"))
    if places.holds(*PACKAGING):
        site_packages += _site_packages_on_path()
    for folder in site_packages:
        imports += filter(None, map(places.in_worktree, _editable_installs(folder)))
    venv = places.worktree / ".venv"
    if (venv / "bin/python").exists():
        env["VIRTUAL_ENV"] = str(venv)
        env["PATH"] = f"{venv / 'bin'}{os.pathsep}{env['PATH']}"
    if imports:
        env["PYTHONPATH"] = os.pathsep.join(dict.fromkeys(imports))


@functools.cache
def _site_packages_on_path() -> list[Path]:
    """Those of the user's `python3`, which need not be an active environment."""
    ask = "python3 -c 'import site; print(*site.getsitepackages(), site.getusersitepackages(), sep=chr(10))'"
    listed = subprocess.run(ask, shell=True, cwd="/", capture_output=True)
    return [Path(os.fsdecode(line)) for line in listed.stdout.splitlines()]


@functools.cache
def _editable_installs(site_packages: Path) -> list[str]:
    """The folders from which it imports in place."""
    found = []
    for file in site_packages.glob("*.pth"):
        found += file.read_text(errors="replace").splitlines()
    for file in site_packages.glob("__editable__*finder.py"):
        mapping = re.search(r"(?m)^MAPPING.*", file.read_text(errors="replace"))
        found += [str(Path(path).parent) for path in re.findall(r"'(/[^']+)'", mapping[0] if mapping else "")]
    return found
