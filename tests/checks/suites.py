"""For each runner, a small suite in which one test passes, one is skipped and one fails with "off by one"."""

from typing import NamedTuple

from tests.support.world import package


class Suite(NamedTuple):
    program: str
    command: str
    files: dict
    passes: str
    fails: str
    can_narrow: bool = True


PYTEST = """
import pytest
def test_adds(): pass
@pytest.mark.parametrize("n", ["a b"])
def test_subtracts(n): assert 1 == 2, "off by one"
@pytest.mark.skip
def test_later(): pass
"""
UNITTEST = """
import unittest
class Sums(unittest.TestCase):
    def test_adds(self):
        "Says what it does."
    def test_subtracts(self): self.fail("off by one")
    @unittest.skip("not yet")
    def test_later(self): pass
"""
JAVASCRIPT = """
describe("sums", () => {
  it("adds", () => {});
  it("subtracts (a - b)", () => { throw new Error("off by one"); });
  it.skip("later", () => {});
});
"""
NODE_TEST = """
const { describe, it, test } = require("node:test");
describe("sums", () => {
  it("adds", () => {});
  it.skip("later", () => {});
});
test("subtracts (a - b)", () => { throw new Error("off by one"); });
"""
GO = """package sums
import "testing"
func TestAdds(t *testing.T) { print("an open line") }
func TestSubtracts(t *testing.T) { t.Parallel(); t.Error("off by one") }
func TestLater(t *testing.T) { t.Skip() }
"""
RUST = """
#[test] fn adds() {}
#[test] fn subtracts() { panic!("off by one") }
#[test] #[ignore] fn later() {}
"""
PHP = """<?php
class SumsTest extends PHPUnit\\Framework\\TestCase {
    function testAdds() { $this->assertTrue(true); }
    function testSubtracts() { $this->fail("off by one"); }
    function testLater() { $this->markTestSkipped(); }
}
"""
JAVA = {
    "src/test/java/AddTest.java": """import org.junit.*;
        public class AddTest { @Test public void adds() {} @Ignore @Test public void later() {} }""",
    "src/test/java/SubtractTest.java": """import org.junit.*;
        public class SubtractTest { @Test public void subtracts() { Assert.fail("off by one"); } }""",
}
# Debian's packages stand in for Maven Central.
POM = """<project><modelVersion>4.0.0</modelVersion>
<groupId>sums</groupId><artifactId>sums</artifactId><version>1</version>
<properties><maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target></properties>
<dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version></dependency>
</dependencies></project>"""
MAVEN_REPOSITORY = "/usr/share/maven-repo"
GRADLE = """apply plugin: 'java'
dependencies { testImplementation files('/usr/share/java/junit4.jar', '/usr/share/java/hamcrest.jar') }
"""


def python(command, can_narrow=True, **files):
    names = ("test_sums::test_adds", "test_sums::test_subtracts[a b]")
    return Suite("python3", command, {"test_sums.py": PYTEST, **files}, *names, can_narrow)


def javascript(program, script):
    files = {"package.json": package({"test": "npm run unit", "unit": script}), "test/sums.test.js": JAVASCRIPT}
    suite = "test/sums.test.js › sums"
    return Suite(program, "npm test", files, f"{suite} › adds", f"{suite} › subtracts (a - b)")


def node_test(script):
    files = {"package.json": package({"test": script}), "sums.test.js": NODE_TEST}
    return Suite("node", "npm test", files, "sums › adds", "subtracts (a - b)")


SUITES = {
    "pytest": python("python3 -m pytest -q"),
    "pytest behind make": python("make test", Makefile="test:\n\tPYTHONPATH=. python3 -m pytest\n"),
    "pytest with a report of its own": python("python3 -m pytest --junitxml=out.xml || ! test -s out.xml", False),
    "pytest with one in its settings": python(
        "python3 -m pytest || ! test -s out.xml", False, **{"pytest.ini": "[pytest]\naddopts = --junitxml=out.xml\n"}
    ),
    "unittest": Suite(
        "python3",
        "python3 -m unittest -v",
        {"test_sums.py": UNITTEST},
        "test_sums.Sums::test_adds",
        "test_sums.Sums::test_subtracts",
        can_narrow=False,
    ),
    "jest": javascript("jest", "jest"),
    "jest with its own NODE_OPTIONS": javascript("jest", "NODE_OPTIONS=--no-warnings jest --runInBand -- sums"),
    "vitest": javascript("vitest", "vitest run --globals"),
    "mocha": javascript("mocha", "mocha --reporter dot"),
    "mocha that starts itself again": javascript("mocha", "mocha --expose-gc"),
    "mocha in parallel": javascript("mocha", "mocha --parallel"),
    "vitest with a report of its own": Suite(
        "vitest",
        "vitest run --globals",
        {
            "a.test.js": JAVASCRIPT,
            "vitest.config.mjs": "export default {test: {reporters: 'junit', outputFile: 'o.xml'}}",
        },
        "a.test.js::sums > adds",
        "a.test.js::sums > subtracts (a - b)",
        can_narrow=False,
    ),
    "phpunit with a report of its own": Suite(
        "phpunit",
        "phpunit tests",
        {"tests/SumsTest.php": PHP, "phpunit.xml": '<phpunit><logging><junit outputFile="o.xml"/></logging></phpunit>'},
        "SumsTest::testAdds",
        "SumsTest::testSubtracts",
        can_narrow=False,
    ),
    "node:test": node_test("node --test"),
    "node:test as spec": node_test("node --test --test-reporter=spec"),
    "go": Suite(
        "go",
        "go vet ./... && go test ./...",
        {"go.mod": "module sums\n\ngo 1.19\n", "sums_test.go": GO},
        "sums::TestAdds",
        "sums::TestSubtracts",
    ),
    "cargo": Suite(
        "cargo",
        "cargo test --offline",
        {"Cargo.toml": '[package]\nname = "sums"\nversion = "0.1.0"\n', "src/lib.rs": RUST},
        "sums::adds",
        "sums::subtracts",
    ),
    "phpunit": Suite(
        "phpunit", "phpunit tests", {"tests/SumsTest.php": PHP}, "SumsTest::testAdds", "SumsTest::testSubtracts"
    ),
    "maven": Suite(
        "mvn",
        f"mvn --batch-mode --offline -Dmaven.repo.local={MAVEN_REPOSITORY} test",
        {"pom.xml": POM, **JAVA},
        "AddTest::adds",
        "SubtractTest::subtracts",
    ),
    "gradle": Suite(
        "gradle",
        "gradle --no-daemon --offline --gradle-user-home=home test",
        {"build.gradle": GRADLE, **JAVA},
        "AddTest::adds",
        "SubtractTest::subtracts",
    ),
}
