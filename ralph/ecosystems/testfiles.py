"""Recognising tests in the common languages, by their paths."""

import re

_TEST_FILE = re.compile(r"(^|/)(test[_-][^/]+|[^/]+[._-](test|spec)s?|[^/]*[a-z0-9](Tests?|Spec))\.\w+$")
_TEST_FOLDER = re.compile(r"(^|/)(tests?|specs?|__tests__|e2e|testdata|__snapshots__)/|(^|/)(conftest|tests?)\.\w+$")
END_TO_END = re.compile(r"((?:.*?/)?(?:e2e|playwright))/")
_TEST_SUPPORT = re.compile(
    r"(^|/)(_*(fixtures|mocks|snapshots|tests?)_*|goldens?|expected|test[-_]?(data|utils|helpers|support)"
    r"|step_definitions|[^/]+\.\w*Tests?)/"
    r"|(^|/)expected[._-][^/]*$|\.(snap|ambr|golden|expected|out|stdout|stderr|approved\.\w+)$"
    r"|\.(bats|feature|(test|spec)-d\.ts)$"
)
_WEB_PAGE = re.compile(r"(^|/)src/(routes|pages)/(.*/)?test/|(^|/)app/(.*/)?test/(page|layout|route)\.")


def is_test_file(path: str) -> bool:
    return bool(_TEST_FILE.search(path))


def is_test_path(path: str) -> bool:
    """A test, or a helper or fixture that tests use."""
    return is_test_file(path) or bool(_TEST_FOLDER.search(path))


def serves_tests(path: str) -> bool:
    """A test, or anything that seems to be there for tests to read: also a mock, a snapshot or an expected output."""
    if path.startswith(".github/"):
        return False
    if _WEB_PAGE.search(path):  # at the address /test
        return is_test_file(path)
    return is_test_path(path) or bool(_TEST_SUPPORT.search(path))
