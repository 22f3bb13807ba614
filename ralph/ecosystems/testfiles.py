"""Recognising tests in the common languages, well enough to notice when one disappears."""

import itertools
import re

_TEST_FILE = re.compile(r"(^|/)(test[_-][^/]+|[^/]+[._-](test|spec)s?|[^/]*[a-z0-9](Tests?|Spec))\.\w+$")
_TEST_FOLDER = re.compile(r"(^|/)(tests?|specs?|__tests__|e2e|testdata|__snapshots__)/|(^|/)(conftest|tests?)\.\w+$")
END_TO_END = re.compile(r"((?:.*?/)?(?:e2e|playwright))/")
_DEFINITION = re.compile(
    # Its decorators, whose arguments may run over several lines.
    r"^[ \t]*(?:(?:@(?!Test\b)|#\[(?!(?:\w+::)?[tT]est\b))(?:.*[(\[]\n(?:.+\n){1,60}?[ \t]*[)\]])?.*\n[ \t]*){0,10}(?:"
    r"(?:async |public |static )*(?:def|func|function) (?P<named>[tT]est\w*)"
    r"|[xf]?(?:it|test)(?:\.\w+)*[( ]\s*(?P<quote>['\"`])(?P<quoted>.{1,300}?)(?P=quote)"
    r"|(?:#\[(?:\w+::)?[tT]est\b|@Test\b)[\s\S]{0,200}?\b(?:fn|void|fun|function|func) (?P<marked>\w+)"
    r"|(?<![ \t])(?P<helper>(?:async )?def \w+|class \w+)"
    r")",
    re.MULTILINE,
)
SKIP = re.compile(
    r"\bmark\.(?:skip|skipif|xfail)\b|\bpytest\.(?:skip|xfail)\(|@(?:unittest\.)?(?:skip|expectedFailure)"
    r"|\bskipTest\(|\b(?:it|test|describe|context|suite)\.(?:skip|todo|fixme)|^\s*x(?:it|test|describe)\b"
    r"|\bt\.(?:Skip(?:Now|f)?|skip)\(|#\[ignore|markTest(?:Skipped|Incomplete)|->skip\(\)|@Disabled|@Ignore"
    r"|['\"`],\s*\{\s*skip:\s*true",
    re.MULTILINE,
)
ONLY = re.compile(r"\b(?:it|test|describe|context|suite)\.only\b|^\s*f(?:it|describe)\(['\"`]|->only\(\)", re.MULTILINE)
TABLE_DRIVEN = re.compile(r"parametrize|\.each\b|[dD]ataProvider|\bt\.Run\(|subTest|ParameterizedTest|->with\(|rstest")


def is_test_file(path: str) -> bool:
    return bool(_TEST_FILE.search(path))


def is_test_path(path: str) -> bool:
    """A test, or a helper or fixture that tests use."""
    return is_test_file(path) or bool(_TEST_FOLDER.search(path))


def names_a_test(name: str) -> bool:
    return name != "" and not name.startswith((" def ", " async ", " class "))


def tests_in(source: str) -> list[tuple[str, str]]:
    """Each test's name and text, with its decorators. Helpers and the top of the file are listed too."""
    starts = [
        (found.start(), found["named"] or found["quoted"] or found["marked"] or f" {found['helper']}")
        for found in _DEFINITION.finditer(source)
    ]
    cuts = itertools.pairwise([(0, ""), *starts, (len(source), "")])
    return [(name, source[start:end]) for (start, name), (end, _) in cuts]
