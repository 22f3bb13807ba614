import pytest

from ralph.checks.results import Conclusion, Excerpt, conclude


@pytest.mark.parametrize(
    ("command", "code", "output", "conclusion"),
    [
        ("cargo test", 101, "", Conclusion.ABSENT),
        ("python -m pytest", 1, "No module named pytest", Conclusion.ABSENT),
        ("npm test", 1, '> echo "..."\nError: no test specified', Conclusion.ABSENT),
        ("npm test", 1, "No test files found, exiting with code 1", Conclusion.ABSENT),
        ("npm test", 0, "# tests 0\n# pass 0", Conclusion.ABSENT),
        ("npm test", 1, "No tests found\nTests: 2 failed", Conclusion.FAILED),
        ("npm test", 1, "expected 'no tests found'", Conclusion.FAILED),
        ("sh ci.sh", 127, "cannot open ci.sh", Conclusion.FAILED),
        ("make -C sub test", 2, "Error 1", Conclusion.FAILED),
        ("npm test", 1, "ℹ tests 0\nℹ tests 2\nℹ fail 1", Conclusion.FAILED),
        ("npm test", 0, "ℹ tests 2\nℹ tests 0", Conclusion.PASSED),
        ("npm run lint", 1, 'npm error Missing script: "lint"', Conclusion.ABSENT),
        ("npm test", 1, 'npm error Missing script: "build"', Conclusion.FAILED),
        ("npm test", 1, 'not well\nnpm error workspace b@1\nnpm error Missing script: "test"', Conclusion.FAILED),
        ("cargo test", 127, "sh: 1: cargo: not found", Conclusion.FAILED),
        ("pytest", 127, "sh: pytest: command not found", Conclusion.ABSENT),
        ("cd web && npm test", 2, "can't cd to web", Conclusion.ABSENT),
        ("npm test", 0, "ok", Conclusion.PASSED),
    ],
)
def test_what_is_not_yet_a_check(tmp_path, command, code, output, conclusion):
    (tmp_path / "package.json").touch()
    excerpt = Excerpt()
    for line in output.splitlines():
        excerpt.add(line.encode())
    assert conclude(command, code, excerpt, tmp_path) == conclusion


def test_the_excerpt_finds_the_error_in_the_middle_and_keeps_the_end():
    excerpt = Excerpt()
    for line in [*["fine"] * 5000, "\x1b[31mAssertionError: 1 != 2\x1b[0m", "  at a.py:3", *["fine"] * 5000, "1 bad"]:
        excerpt.add(line.encode())
    assert excerpt.text().startswith("AssertionError: 1 != 2\n  at a.py:3") and excerpt.text().endswith("1 bad")
    assert len(excerpt.text()) <= 3000
