"""Results by test, from the real runners."""

import os
import shutil
from pathlib import Path

import pytest

from ralph.checks.check import CheckSpec, check
from ralph.ecosystems.base import Check, Kind
from tests.checks.suites import MAVEN_REPOSITORY, SUITES
from tests.support.workers import room
from tests.support.world import RUSTUP_HOME, need, package

# Read before a test replaces the environment.
PATH = os.environ["PATH"]


@pytest.fixture
def run(inside, worker, monkeypatch):
    def run(command, **options):
        spec = CheckSpec(room=room(inside), checks=[Check(command=command, kind=Kind.TEST)], **options)
        return check(spec, worker).checks[0]

    monkeypatch.setenv("PATH", f"{inside.env['PATH']}:{PATH}")
    monkeypatch.setenv("RUSTUP_HOME", RUSTUP_HOME)
    monkeypatch.setenv("npm_config_update_notifier", "false")
    return run


def provide(world, program):
    if program in ("jest", "vitest", "mocha"):
        world.with_node(program)
    need(shutil.which(program), program)
    need(program not in ("mvn", "gradle") or Path(MAVEN_REPOSITORY, "junit").is_dir(), "Debian's JUnit")


@pytest.mark.parametrize("suite", SUITES.values(), ids=SUITES)
def test_each_test_is_named_and_the_failed_one_can_run_alone(inside, run, suite):
    provide(inside, suite.program)
    inside.commit(suite.files)
    result = run(suite.command)

    assert result.tests.passed == [suite.passes], result.output
    assert list(result.tests.failed) == [suite.fails]
    assert len(result.tests.skipped) == 1
    assert "off by one" in result.tests.failed[suite.fails].message
    assert suite.fails in result.explanation

    assert bool(result.tests.selection) == suite.can_narrow
    if suite.can_narrow:
        alone = run(suite.command, only=result.tests.selection)
        assert (alone.tests.passed, list(alone.tests.failed)) == ([], [suite.fails]), alone.output


@pytest.mark.parametrize(
    ("name", "broken", "failed"),
    [
        ("pytest", {"test_new.py": "import absent"}, "test_new"),
        ("jest", {"test/new.test.js": "require('absent')"}, "test/new.test.js"),
        ("vitest", {"test/new.test.js": "import 'absent'"}, "test/new.test.js"),
        ("node:test", {"new.test.js": "require('absent')"}, "new.test.js"),
    ],
)
def test_a_file_that_cannot_be_loaded_fails_by_its_name_and_the_others_run(inside, run, name, broken, failed):
    suite = SUITES[name]
    provide(inside, suite.program)
    inside.commit(suite.files | broken)
    tests = run(suite.command, keeps_going=True).tests

    assert set(tests.failed) == {failed, suite.fails}
    assert tests.passed == [suite.passes]


def test_so_does_a_go_package_that_does_not_compile(inside, run):
    provide(inside, "go")
    inside.commit(SUITES["go"].files | {"new/new_test.go": "package new\nvar _ = absent\n"})
    failed = run("go test ./...").tests.failed
    assert "absent" in failed["sums/new"].message


def test_the_tests_see_nothing_of_the_reporting(inside, run):
    provide(inside, "jest")
    test = """it("is alone", () => {
        expect(process.env.NODE_OPTIONS).toBe("--no-warnings");
        expect(process.env.PATH).not.toContain("reports");
    });"""
    inside.commit({"package.json": package({"test": "NODE_OPTIONS=--no-warnings jest"}), "a.test.js": test})
    assert run("npm test").tests.passed == ["a.test.js › is alone"]


def test_a_pytest_that_a_test_starts_is_not_the_checks(inside, run):
    test = "import subprocess\ndef test_outer(): assert subprocess.call(['pytest', 'inner.py'])"
    inside.commit({"test_outer.py": test, "inner.py": "def test_inner(): assert 0"})
    assert run("pytest").tests.names == {"test_outer::test_outer"}


def test_a_node_that_may_not_read_the_reporter_does_without(inside, run):
    inside.commit({"package.json": "{}"})
    flag = "$(node --help | grep -Eom1 -- '--(experimental-)?permission')"
    assert run(f"node {flag} -e 0").passed


def test_namesakes_in_two_runs_both_count(inside, run):
    inside.commit({f"{folder}/test_a.py": "def test_a(): pass" for folder in "xy"})
    assert run("cd x && pytest && cd ../y && pytest").tests.passed == ["test_a::test_a", "test_a::test_a (2)"]


@pytest.mark.parametrize(
    ("command", "passed"),
    [
        ('cp junit.txt "$RALPH_REPORTS/any.xml"', ["Cart::totals"]),
        ('ln -s "$PWD/junit.txt" "$RALPH_REPORTS/any.xml"', []),
        ('head -c 30 junit.txt > "$RALPH_REPORTS/any.xml"', []),
        ('mkfifo "$RALPH_REPORTS/any.xml"', []),
        ("""echo '<?xml version="1.0" encoding="odd"?><a/>' > "$RALPH_REPORTS/any.xml" """, []),
        ('rm -r "$RALPH_REPORTS"', []),
    ],
)
def test_any_command_may_write_junit_xml_and_a_bad_report_is_none(inside, run, command, passed):
    inside.commit({"junit.txt": '<testsuite><testcase classname="Cart" name="totals"/></testsuite>'})
    result = run(command)
    assert result.passed
    assert result.tests.passed == passed
