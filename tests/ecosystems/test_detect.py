import json
import os
import shlex
import shutil

import pytest

from ralph.ecosystems.commit_files import CommitFiles
from ralph.ecosystems.detection import Detection
from ralph.git.command import Git

PACKAGE = json.dumps({"scripts": {"test": "x", "lint": "x", "dev": "x"}, "dependencies": {"a": "1"}})
VENV = "python3 -m venv .venv && .venv/bin/pip install -q"
LIBRARY = '[build-system]\n[project.optional-dependencies]\ndev = ["pytest"]\n[tool.ruff]\n[tool.mypy]\nfiles = "a"'


@pytest.fixture
def committed(inside):
    """On a PATH with git alone, so that it makes no difference whether this machine has uv."""
    inside.program("git", shutil.which("git"))
    for tool in ("npm", "pnpm", "python3", "composer", "cargo", "make", "go"):
        inside.program(tool, "true")
    os.environ["PATH"] = str(inside.folder / "bin")

    def commit(files):
        inside.commit({"README": "", **files})
        return Detection(CommitFiles(Git(inside.repo), "HEAD"))

    return commit


@pytest.mark.parametrize(
    ("files", "checks", "setup"),
    [
        ({}, [], []),
        ({"package.json": PACKAGE}, ["npm run lint", "npm test"], ["npm install --no-package-lock"]),
        ({"package.json": "\ufeff" + PACKAGE, "package-lock.json": ""}, ["npm run lint", "npm test"], ["npm ci"]),
        (
            {"package.json": PACKAGE, "pnpm-lock.yaml": ""},
            ["pnpm run lint", "pnpm test"],
            ["pnpm install --frozen-lockfile"],
        ),
        (
            {"pyproject.toml": LIBRARY},
            ["ruff check .", "mypy", "python3 -m pytest"],
            [f"{VENV} -e '.[dev]' ruff mypy pytest"],
        ),
        ({"requirements.txt": "", "app/test_a.py": ""}, ["python3 -m pytest"], [f"{VENV} -r requirements.txt pytest"]),
        (
            {"pyproject.toml": "", "uv.lock": "", "tests/test_a.py": ""},
            ["uv run python3 -m pytest"],
            ["uv sync --locked"],
        ),
        ({"composer.json": "{}", "artisan": ""}, ["php artisan test"], ["composer install --no-interaction"]),
        ({"Cargo.toml": "", "Makefile": "test:\nlint:\nX := 1"}, ["make lint", "cargo test"], []),
        ({"package.json": '{"scripts": {"prepare": "x"}}'}, [], ["npm install --no-package-lock"]),
        ({"go.mod": ""}, ["go vet ./...", "go test ./..."], []),
    ],
)
def test_what_a_repository_declares(committed, files, checks, setup):
    commit = committed(files)
    assert [check.command for check in commit.checks] == checks
    assert commit.setup() == setup


def test_nothing_is_installed_for_checks_that_do_not_need_it(committed):
    assert committed({"tests/test_a.py": ""}).setup(["sh ci.sh"]) == []


def test_a_manifest_may_be_a_link(inside, committed):
    (inside.repo / "Makefile").symlink_to("build/main.mk")
    assert [check.command for check in committed({"build/main.mk": "test:\n"}).checks] == ["make test"]


@pytest.mark.parametrize(
    ("pip_settings", "installer"), [("", "uv pip install"), ("global.index-url='https://example.com'", ".venv/bin/pip")]
)
def test_uv_installs_where_it_is_present_unless_pip_has_an_index_of_its_own(world, pip_settings, installer):
    world.project(checks=None, files={"requirements.txt": ""})
    world.program("uv", "true")
    world.program("python3", f"echo {shlex.quote(pip_settings)}")
    assert installer in world.start("--dry-run")
