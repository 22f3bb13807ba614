import json

import pytest

from ralph.checks.results import Excerpt, Verdict, judge
from ralph.ecosystems.detect import Declared

PACKAGE = json.dumps({"scripts": {"test": "x", "lint": "x", "dev": "x"}, "dependencies": {"a": "1"}})
VENV = "python3 -m venv --clear .venv && .venv/bin/pip install -q"
LIBRARY = '[build-system]\n[project.optional-dependencies]\ndev = ["pytest"]\n[tool.ruff]\n[tool.mypy]\nfiles = "a"'


def declared(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    return Declared(folder, lambda: list(files))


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
        ({"go.mod": ""}, ["go vet ./...", "go test ./..."], []),
    ],
)
def test_what_a_repository_declares(tmp_path, files, checks, setup):
    found = declared(tmp_path, files)
    assert ([check.command for check in found.checks()], found.setup()) == (checks, setup)


def test_nothing_is_installed_for_checks_that_do_not_need_it(tmp_path):
    assert declared(tmp_path, {"tests/test_a.py": ""}).setup(["sh ci.sh"]) == []


@pytest.mark.parametrize(
    ("command", "code", "output", "verdict"),
    [
        ("cargo test", 101, "", Verdict.ABSENT),
        ("python -m pytest", 1, "No module named pytest", Verdict.ABSENT),
        ("npm test", 1, '> echo "..."\nError: no test specified', Verdict.ABSENT),
        ("npm test", 1, "No test files found, exiting with code 1", Verdict.ABSENT),
        ("npm test", 0, "# tests 0\n# pass 0", Verdict.ABSENT),
        ("npm test", 1, "No tests found\nTests: 2 failed", Verdict.FAILED),
        ("npm test", 1, "expected 'no tests found'", Verdict.FAILED),
        ("sh ci.sh", 127, "cannot open ci.sh", Verdict.FAILED),
        ("make -C sub test", 2, "Error 1", Verdict.FAILED),
        ("npm test", 1, "ℹ tests 0\nℹ tests 2\nℹ fail 1", Verdict.FAILED),
        ("npm test", 0, "ℹ tests 2\nℹ tests 0", Verdict.PASSED),
        ("npm run lint", 1, 'npm error Missing script: "lint"', Verdict.ABSENT),
        ("npm test", 1, 'npm error Missing script: "build"', Verdict.FAILED),
        ("cd web && npm test", 2, "can't cd to web", Verdict.ABSENT),
        ("npm test", 0, "ok", Verdict.PASSED),
    ],
)
def test_what_is_not_yet_a_check(tmp_path, command, code, output, verdict):
    (tmp_path / "package.json").touch()
    excerpt = Excerpt()
    for line in output.splitlines():
        excerpt.add(line.encode())
    assert judge(command, code, excerpt, tmp_path).verdict == verdict


def test_the_excerpt_finds_the_error_in_the_middle_and_keeps_the_end():
    excerpt = Excerpt()
    for line in [*["fine"] * 5000, "\x1b[31mAssertionError: 1 != 2\x1b[0m", "  at a.py:3", *["fine"] * 5000, "1 bad"]:
        excerpt.add(line.encode())
    assert excerpt.text().startswith("AssertionError: 1 != 2\n  at a.py:3") and excerpt.text().endswith("1 bad")
    assert len(excerpt.text()) <= 3000
