import pytest

from ralph.checks.scripts import scripts_named_by


@pytest.mark.parametrize(
    ("command", "named"),
    [
        ("sh ci.sh", ["ci.sh"]),
        ("CI=1 ./bin/check --all && bash -e tests/run.sh", ["bin/check", "tests/run.sh"]),
        ("cd app; uv run python tools/verify.py src/x.py", ["app/tools/verify.py"]),
        ("sh -c 'sh inner.sh'", ["inner.sh"]),
        ("ruff check src/app.py; grep x README.md; python -m pytest app.py", []),
        ("python tests/test_a.py; node a.test.js; sh test_b.sh", []),
    ],
)
def test_the_scripts_that_a_check_runs(command, named):
    assert list(scripts_named_by(command)) == named
