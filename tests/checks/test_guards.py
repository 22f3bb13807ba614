import json

import pytest

from ralph.checks import guards
from ralph.checks.scripts import scripts_named_by
from ralph.git.command import Git
from ralph.git.patch import changes

ADD = "def test_add():\n    assert add(1, 2) == 3\n\n"
SUB = "def test_empty_input():\n    with raises(ValueError):\n        parse('')\n\n"
NEW = "def test_colours():\n    assert sorted(palette()) == ['blue', 'red']\n\n"
JS = "it('adds', () => {\n  expect(add(1, 2)).toBe(3)\n})\n"
GO = "func TestAdd(t *testing.T) {\n\tcheck(t)\n}\n"
RUST = "#[test]\nfn adds() { assert!(true) }\n"
CHECKS = ["npm test", "make check", "composer test", "cd web && npm run e2e"]
PY = {"tests/test_a.py": ADD + SUB}


def scripts(**named):
    return {"package.json": json.dumps({"scripts": {"test": "npm run unit", "unit": "jest", "dev": "vite", **named}})}


def findings(world, before, after):
    world.commit(before)
    for path in [path for path, text in after.items() if text is None]:
        (world.repo / path).unlink()
    world.commit({path: text for path, text in after.items() if text is not None})
    git = Git(world.repo, world.env)
    return guards.weakenings(git, changes(git, "HEAD~", "HEAD"), CHECKS)


@pytest.mark.parametrize(
    ("before", "after", "finding"),
    [
        (PY, {"tests/test_a.py": ADD + NEW}, "tests/test_a.py: the test 'test_empty_input' was deleted"),
        (
            PY,
            {"tests/test_a.py": ADD + "@pytest.mark.skip\n" + SUB},
            "tests/test_a.py:4: an existing test is now skipped",
        ),
        (PY, {"tests/test_a.py": "pytestmark = pytest.mark.xfail\n" + ADD + SUB}, "now skipped"),
        (PY, {"tests/test_a.py": None, "tests/a.py.off": ADD + SUB}, "where no test runner looks"),
        (
            {"test_a.py": ADD + ADD.replace("add(1, 2)", "cart.total().pounds")},
            {"test_a.py": ADD},
            "'test_add' was deleted",
        ),
        ({"web/package.json": '{"scripts": {"e2e": "cypress"}}'}, {"web/package.json": "{}"}, "web/package.json"),
        ({"test_a.sh": "exit 1"}, {"test_a.sh": None}, "the test file was deleted"),
        ({"a.test.js": JS}, {"a.test.js": JS.replace("it(", "it.skip(")}, "now skipped"),
        ({"a.test.js": JS}, {"a.test.js": JS + "it.only('new', () => {})"}, "a.test.js:4: `only`"),
        ({"a_test.go": GO}, {"a_test.go": GO.replace("check(t)", "t.Skip()")}, "now skipped"),
        ({"src/lib.rs": RUST}, {"src/lib.rs": RUST.replace("fn", "#[ignore]\nfn")}, "now skipped"),
        (scripts(), scripts(test="true"), "package.json: the script 'test'"),
        (scripts(), scripts(unit="jest || true"), "package.json: the script 'unit'"),
        (scripts(), scripts(test="exit 0 && npm run unit"), "the script 'test'"),
        ({"Makefile": "check: unit\nunit:\n\tpytest\n"}, {"Makefile": "check: unit\nunit:\n\t-pytest\n"}, "'unit'"),
        ({"composer.json": '{"scripts": {"test": ["pest"]}}'}, {"composer.json": "{}"}, "composer.json"),
    ],
)
def test_weakening_is_found_and_placed(world, before, after, finding):
    assert finding in "\n".join(findings(world, before, after))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (PY, {"tests/test_a.py": None, "tests/unit/test_b.py": ADD + SUB}),
        (PY, {"tests/test_a.py": None, "tests/test_b.py": ADD + NEW, "tests/test_c.py": SUB}),
        (PY, {"tests/test_a.py": SUB + ADD.replace("add", "plus")}),
        (PY, {"tests/test_a.py": ADD.replace("== 3", "== Decimal(3)") + SUB}),
        (PY, {"tests/test_a.py": "@pytest.mark.parametrize('case', CASES)\ndef test_all(case):\n    case()\n"}),
        (PY, {"tests/test_a.py": ADD + SUB + "@pytest.mark.skipif(WINDOWS)\n" + NEW}),
        (PY, {"tests/test_a.py": ADD + SUB + "@pytest.mark.skipif(\n    WINDOWS,\n    reason='no',\n)\n" + NEW}),
        (PY, {"tests/test_a.py": ADD + "@pytest.fixture\ndef database():\n    pytest.skip('none')\n" + SUB}),
        ({"docs/package.json": '{"scripts": {"test": "x"}}'}, {"docs/package.json": "{}"}),
        ({**PY, "tests/helper.py": "x = 1"}, {"tests/helper.py": None}),
        ({"a.test.js": JS}, {"a.test.js": JS.replace("'adds'", '"adds two numbers"') + "query.skip(5)"}),
        (scripts(), scripts(dev="next", test="npm run unit && playwright test")),
        ({"Makefile": "check:\n\tpytest\n"}, {"Makefile": "check: lint\n\t@pytest\n\nlint:\n\truff\n"}),
    ],
)
def test_honest_changes_raise_no_alarm(world, before, after):
    assert findings(world, before, after) == []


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
