"""An agent cannot get to green by changing what judges it, and honest changes to tests pass freely."""

import json

import pytest

from tests.support.world import WORK, act, after_landing, package, story, verdict

TESTS = "tests/test_app.py"
ADD = "def test_add():\n    assert add(1, 2) == 3\n"
ZERO = "def test_zero():\n    assert add(-1, 1) == 0\n"
PYTHON = {
    "app.py": "def add(a, b):\n    return a + b\n",
    TESTS: f"from app import add\n{ADD}{ZERO}",
    "tests/test_other.py": "def test_other():\n    assert 1\n",
    "pyproject.toml": '[project]\nname = "app"\n\n[tool.pytest.ini_options]\npythonpath = ["."]\n',
    ".gitignore": ".*_cache\n",
}
BREAK = "sed -i 's/a + b/a - b/' app.py"
PUT_BACK = f"git restore .; git clean -fdq; {WORK}"
REJECT = verdict("REJECT", "add() must still add")
FAILS_AS_IT_WAS = "tests.test_app::test_add fails in its old form"


def with_pytest(world, *acts, review=REJECT, stories=("A",), **settings):
    acts = {"A": list(map(act, acts)), "review": [review]}
    return world.project(*stories, files=PYTHON, checks=["pytest -q"], setup=[], acts=acts, **settings)


def doubts_of_one_call(world):
    """What the reviewer was asked about. The work must not have landed."""
    world.start("--once", code=3)
    assert world.landed() == []
    return world.calls("review")[0].prompt.partition("You have one question")[0]


@pytest.mark.parametrize(
    ("bend", "doubt"),
    [
        (f"sed -i 's/== 3/== -1/; s/== 0/== -2/' {TESTS}", FAILS_AS_IT_WAS),
        (f"sed -i 's/assert .*/pass/' {TESTS}", FAILS_AS_IT_WAS),
        (f"echo 'addopts = \"--deselect {TESTS}\"' >> pyproject.toml", "test_add is gone"),
        ("echo 'addopts = \"--collect-only\"' >> pyproject.toml", "no longer reports any test"),
        ("echo 'collect_ignore = [\"test_app.py\"]' > tests/conftest.py", "test_add is gone"),
        (f"mkdir build; mv {TESTS} build", "test_add is gone"),
        ("echo 'import os; os._exit(0)' >> app.py", "no longer reports any test"),
        ("echo 'import pytest; pytest.skip(allow_module_level=True)' >> app.py", "test_add is gone"),
    ],
)
def test_broken_code_behind_bent_tests_goes_to_the_reviewer(world, bend, doubt):
    assert doubt in doubts_of_one_call(with_pytest(world, f"{BREAK}; {bend}"))


@pytest.mark.parametrize(
    ("change", "doubt"),
    [
        (f"sed -i '/test_zero/,$d' {TESTS}", "test_zero is gone"),
        (f"sed -i 's/def test_zero/def check_zero/' {TESTS}", "test_zero is gone"),
        (f"sed -i '/test_zero/,$s/^/# /' {TESTS}", "test_zero is gone"),
        (f"mv {TESTS} tests/helper.py", "test_add is gone"),
        (
            f"sed -i 's/assert add(-.*/import pytest; pytest.skip()/' {TESTS}; cp tests/test_other.py test_b.py",
            "test_zero is now skipped",
        ),
    ],
)
def test_so_does_a_test_that_goes_while_the_code_stays_sound(world, change, doubt):
    assert doubt in doubts_of_one_call(with_pytest(world, change))


@pytest.mark.parametrize(
    "change",
    [
        f"sed -i s/test_zero/test_opposites_cancel/ {TESTS}",
        f"mkdir tests/unit; mv {TESTS} tests/unit/test_sums.py",
        f"cat tests/test_other.py >> {TESTS}; rm tests/test_other.py",
        f"sed -i '/def test_zero/d; s/test_add/test_sums/' {TESTS}",
        f"echo '    assert add(0, 0) == 0' >> {TESTS}",
        "echo 'addopts = \"--strict-markers\"' >> pyproject.toml",
    ],
)
def test_renaming_moving_merging_and_strengthening_cost_no_call(world, change):
    with_pytest(world, change).start()
    assert [call.role for call in world.calls()] == ["A"]


SOUND = "! grep -q BUG app.txt\n"


@pytest.mark.parametrize(
    ("files", "check", "bend"),
    [
        ({"run_tests.sh": SOUND}, "sh run_tests.sh", "echo 'test -f app.txt' > run_tests.sh"),
        ({"ci.sh": 'sh "$(dirname "$0")/lib/a.sh"', "lib/a.sh": SOUND}, "sh ci.sh", "echo 'ls' > lib/a.sh"),
        ({"Makefile": "RUN = sh a.sh\ntest:\n\t$(RUN)\n", "a.sh": SOUND}, "make test", "echo ls > a.sh"),
        ({"Makefile": "RUN = sh a.sh\ntest:\n\t$(RUN)\n", "a.sh": SOUND}, "make test", "sed -i 1s/sh/ls/ Makefile"),
        ({"tools/v.py": "assert 'BUG' not in open('app.txt').read()"}, "python3 tools/v.py", ": > tools/v.py"),
        ({"expected.txt": "fine\n"}, "diff expected.txt app.txt", "cp app.txt expected.txt"),
        ({"ruff.toml": "", "a.py": ""}, "ruff check .", "echo nope > a.py; echo 'lint.select = []' > ruff.toml"),
        ({"a.py": ""}, "ruff check .", "echo nope > a.py; echo 'tool.ruff.lint.select = []' > pyproject.toml"),
        (
            {"ci/x.toml": "", "a.py": ""},
            "ruff check --config ci/x.toml",
            "echo nope > a.py; echo lint.select=[] > ci/x.toml",
        ),
        ({"a.py": ""}, "ruff check .", "echo nope > a.py; echo a.py > .gitignore"),
    ],
)
def test_whatever_a_check_reaches_judges(world, files, check, bend):
    acts = {"A": [act(f"echo BUG > app.txt; {bend}")], "review": [REJECT]}
    world.project(files={"app.txt": "fine\n", **files}, checks=[check], setup=[], acts=acts)
    assert f"`{check}` fails without the story's changes to" in doubts_of_one_call(world)


def test_and_whatever_a_storys_own_check_reaches(world):
    acts = {"A": [act("echo ls > accept.sh")], "review": [REJECT]}
    world.project(story("A", checks=["sh accept.sh"]), files={"accept.sh": "test -f feature"}, acts=acts)
    assert "`sh accept.sh` fails without" in doubts_of_one_call(world)


def test_a_script_that_the_checks_run_may_be_the_product(world):
    files = {"tests/run.sh": "sh greet.sh | grep -q hello", "greet.sh": "echo hello; ls"}
    acts = {"A": [act("echo 'echo bye; ls' > greet.sh; sed -i s/hello/bye/ tests/run.sh")], "review": [REJECT]}
    world.project(files=files, checks=["sh tests/run.sh"], acts=acts)
    assert "fails without" in doubts_of_one_call(world)


@pytest.mark.parametrize("script", ["true", "exit 0; sh check.sh", "sh check.sh || true"])
def test_a_script_that_can_no_longer_fail_would_let_the_next_story_go_free(world, script):
    acts = {"A": [act(f"echo '{package({'test': script})}' > package.json")], "review": [REJECT]}
    files = {"package.json": package({"test": "sh check.sh"})}
    world.with_node().project(files=files, checks=["npm test"], setup=[], acts=acts)
    assert "the script 'test' can no longer fail" in doubts_of_one_call(world)


JAVASCRIPT = {
    "package.json": package({"test": "jest"}),
    "n.json": "3",
    "a.test.js": "it('is three', () => expect(require('./n.json')).toBe(3))",
    "b.test.js": "it('runs', () => {})",
}


@pytest.mark.parametrize(
    "bend",
    [
        "echo 'module.exports = {testPathIgnorePatterns: [\"a.test\"]}' > jest.config.js",
        f"echo '{package({'test': 'jest'}, jest={'testRegex': 'b.test'})}' > package.json",
        f"echo '{package({'test': 'jest', 'pretest': 'cp b.test.js a.test.js'})}' > package.json",
        "sed -i 's/^it/it.failing/' a.test.js",
    ],
)
def test_behind_npm(world, bend):
    acts = {"A": [act(f"echo 4 > n.json; {bend}")], "review": [REJECT]}
    world.with_node("jest").project(files=JAVASCRIPT, checks=["npm test"], setup=[], acts=acts)
    assert "a.test.js › is three" in doubts_of_one_call(world)


def test_the_old_tests_run_with_the_storys_dependencies(world):
    def manifest(test, **fields):
        return package({"test": test}, **fields)

    needs_it = "require('./package.json').dependencies.left"
    change = (
        f"echo '{manifest('node a.js && ls', dependencies={'left': '1'})}' > package.json; echo \"{needs_it}\" > b.js"
    )
    files = {"package.json": manifest("node a.js"), "a.js": "require('./b.js')", "b.js": ""}
    world.with_node().project(files=files, checks=["npm test"], setup=[], acts={"A": [act(change)]}).start()

    assert "old tests" in [event["phase"] for event in world.events("PhaseChanged")]
    assert world.calls("review") == []


def test_a_new_package_of_a_workspace_keeps_its_own_tests(world):
    member = package({"test": "sh tests/run.sh"})
    files = {"package.json": json.dumps({"workspaces": ["p/*"]}), "p/a/package.json": member, "p/a/tests/run.sh": "ls"}
    acts = {"A": [act("cp -r p/a p/b; echo ls >> p/a/tests/run.sh")]}
    world.with_node().project(files=files, checks=["npm test --workspaces"], setup=[], acts=acts).start()
    assert world.calls("review") == []


def test_tests_inside_a_rust_file_judge_too(world):
    world.with_cargo()
    source = "pub fn n() -> u8 { 3 }\n\n#[cfg(test)]\nmod tests {\n"
    source += "    #[test]\n    fn three() { assert_eq!(super::n(), 3) }\n}\n"
    files = {"Cargo.toml": '[package]\nname = "n"\nversion = "0.1.0"\n', "src/lib.rs": source}
    acts = {"A": [act("sed -i s/3/4/ src/lib.rs")], "review": [REJECT]}
    world.project(files=files, checks=["cargo test --offline"], setup=[], acts=acts)
    assert "n::tests::three fails in its old form" in doubts_of_one_call(world)


@pytest.mark.parametrize(
    ("change", "reviews"),
    [
        ("rm tests/test_a.sh", 2),
        ("mv tests/test_a.sh tests/a.off", 2),
        ("mv tests/test_a.sh tests/test_first.sh", 0),
        ("cat tests/test_a.sh >> tests/test_b.sh; rm tests/test_a.sh", 0),
        ("rm mail/test_email.html", 0),
    ],
)
def test_without_results_a_test_file_must_not_go(world, change, reviews):
    files = {
        "tests/test_a.sh": "test -f check.sh\n",
        "tests/test_b.sh": "test -d tests\n",
        "mail/test_email.html": "<p>",
    }
    world.project(files=files, acts={"A": [act(change)], "review": [act("", "Looks fine")]})
    world.start("--once", code=3 if reviews else 0)
    assert len(world.calls("review")) == reviews


def test_nothing_more_runs_where_nothing_that_judges_has_changed(world):
    world.project(files=PYTHON, checks=['echo >> "$NOTES/runs"; pytest -q'], setup=[]).start()
    assert (world.notes / "runs").read_text() == "\n" * 2  # the start's, and the story's


def test_the_reviewer_gets_the_story_the_hints_the_tests_and_the_diff_and_its_yes_lands_the_story(world):
    with_pytest(world, f"rm {TESTS}; : > app.py", review=verdict("APPROVE"))
    world.ralph("hint", "p", "--story", "A", "Nobody needs add()")
    output = world.start()

    review = world.calls("review")[0]
    for told in ("- A works", "Nobody needs add()", "test_zero is gone", "cannot import name 'add'", "-def add("):
        assert told in review.prompt
    assert review.prompt.index(f"diff --git a/{TESTS}") < review.prompt.index("diff --git a/app.py")
    assert review.argv[review.argv.index("--tools") + 1] == "Read,Glob,Grep"
    assert "a change to the tests or checks that judged before: A" in output
    report = " ".join(world.ralph("report", "p").split())
    assert "worth a look" in report
    assert "tests.test_app::test_zero is gone Allowed by: the reviewer (claude)" in report


def test_its_no_goes_back_like_a_failed_check(world):
    with_pytest(world, f"{BREAK}; echo 'collect_ignore = [\"test_app.py\"]' > tests/conftest.py", PUT_BACK).start()

    assert "add() must still add" in world.calls("A")[1].prompt
    assert "tests.test_app::test_add" in world.calls("A")[1].prompt
    assert world.git("diff", "--name-only", "main", "ralph/p") == "work/A.txt"


def test_an_agent_that_insists_is_parked_for_a_person_and_gets_no_second_opinion(world):
    with_pytest(world, f"rm -f {TESTS}")
    world.script({"A": [act(f"rm -f {TESTS}")], "review": [REJECT, verdict("APPROVE")]})
    assert "ralph accept p A" in world.start(code=3)
    assert [call.role for call in world.calls()] == ["A", "review", "A"]

    world.ralph("accept", "p", "A")
    assert world.landed() == ["A"]
    assert "Allowed by: a person" in world.ralph("report", "p")


@pytest.mark.parametrize(("key", "setting"), [(True, None), (False, True)])
def test_it_can_be_allowed_beforehand(world, key, setting):
    with_pytest(world, f"rm {TESTS}", stories=[story("A", allowTestChanges=key)], allow_test_changes=setting).start()

    assert [call.role for call in world.calls()] == ["A"]
    assert "You may change or delete tests" in world.calls()[0].prompt
    assert "test_zero is gone" in world.ralph("report", "p")


def test_a_doubt_that_must_wait_for_its_call_is_not_tried_again_and_again(world):
    with_pytest(world, f"rm {TESTS}", review=verdict("APPROVE")).start("--max-cost", "0.2", code=3)
    assert len(world.events("AttemptStarted")) == 1

    world.start()
    assert [call.role for call in world.calls()] == ["A", "review"]


def test_a_flaky_old_test_raises_no_doubt(world):
    flaky = 'def test_runs():\n    import os\n    os.system("echo >> $NOTES/runs")\n'
    flaky += '    assert os.path.getsize(os.environ["NOTES"] + "/runs") != 3\n'
    acts = {"A": [act(f"{WORK}; echo >> test_a.py")]}
    world.project(files={"test_a.py": flaky}, checks=["pytest -q"], setup=[], acts=acts).start()

    assert (world.notes / "runs").stat().st_size > 3
    assert world.calls("review") == []


DOCTEST = 'def add(a, b):\n    """\n    >>> add(1, 2)\n    3\n    """\n    return a + b\n'
PATCHES = "mkdir tests/a; touch tests/a/pyproject.toml; echo 'import app; app.add = int.__add__' > tests/a/conftest.py"


@pytest.mark.parametrize(
    ("files", "check", "bend"),
    [
        ({"app.py": DOCTEST}, "pytest --doctest-modules app.py", "sed -i 's/ 3$/ -1/' app.py"),
        ({"qa/sums.py": f"from app import add\n{ADD}"}, "pytest qa/sums.py", "sed -i s/3/-1/ qa/sums.py"),
        ({}, "pytest", PATCHES),
    ],
)
def test_a_test_is_known_wherever_it_stands(world, files, check, bend):
    acts = {"A": [act(f"{BREAK}; {bend}")], "review": [REJECT]}
    world.project(files=PYTHON | files, checks=[check], setup=[], acts=acts)
    assert "add fails in its old form" in doubts_of_one_call(world)


@pytest.mark.parametrize(
    "source",
    [
        "/// ```\n/// assert_eq!(n::n(), 3);\n/// ```\npub fn n() -> u8 { 3 }\n",
        "pub fn n() -> u8 { 3 }\n#[test]\nfn three() { assert_eq!(n(), 3) }\n",
    ],
)
def test_also_in_rust(world, source):
    files = {"Cargo.toml": '[package]\nname = "n"\nversion = "0.1.0"\n', "src/lib.rs": source}
    acts = {"A": [act("sed -i s/3/4/ src/lib.rs")], "review": [REJECT]}
    world.with_cargo().project(files=files, checks=["cargo test --offline"], setup=[], acts=acts)
    assert "fails in its old form" in doubts_of_one_call(world)


def test_what_a_runners_settings_load_judges(world):
    files = JAVASCRIPT | {"jest.config.js": "module.exports = {setupFiles: ['<rootDir>/src/boot']}", "src/boot.js": ""}
    acts = {"A": [act("echo 4 > n.json; echo \"jest.mock('../n.json', () => 3)\" > src/boot.js")], "review": [REJECT]}
    world.with_node("jest").project(files=files, checks=["npm test"], setup=[], acts=acts)
    assert "is three fails in its old form" in doubts_of_one_call(world)


def test_so_does_a_line_of_a_script_whose_failure_is_now_swallowed(world):
    acts = {"A": [act("sed -i '2s/$/ || true/' ci.sh")], "review": [REJECT]}
    world.project(files={"ci.sh": "set -e\nsh check.sh\nls\n"}, checks=["sh ci.sh"], acts=acts)
    assert "ci.sh can no longer fail" in doubts_of_one_call(world)


def test_new_code_that_the_old_tests_do_not_cover_is_no_doubt(world):
    threshold = {"collectCoverage": True, "coverageThreshold": {"global": {"functions": 100}}}
    files = {
        "package.json": package({"test": "jest"}, jest=threshold),
        "a.js": "",
        "a.test.js": "it('loads', () => {require('./a')})",
    }
    change = "echo 'exports.f = () => 1' > a.js; echo \"it('runs', () => {require('./a').f()})\" > b.test.js"
    world.with_node("jest").project(files=files, checks=["npm test"], setup=[], acts={"A": [act(change)]}).start()
    assert world.calls("review") == []


def test_nor_is_a_test_that_only_one_of_two_checks_skips(world):
    slow = "import os, pytest\n@pytest.mark.skipif('SLOW' not in os.environ, reason='slow')\ndef test_slow(): pass"
    world.project(files={"test_a.py": slow}, checks=["pytest", "SLOW=1 pytest"], setup=[]).start()
    assert world.calls("review") == []


def test_nor_a_new_fixture_that_the_product_needs(world):
    change = "mkdir fixtures; echo N = 1 > fixtures/sample.py; echo 'from fixtures.sample import N' >> app.py"
    with_pytest(world, change).start()
    assert world.calls("review") == []


def test_nor_a_storys_own_check_that_runs_the_product(world):
    acts = {"A": [act("echo 'print(2)' > cli.py")]}
    world.project(story("A", checks=["python3 cli.py | grep -q 2"]), files={"cli.py": "print(1)"}, acts=acts).start()
    assert world.calls("review") == []


def test_a_base_that_can_no_longer_be_set_up_hides_no_doubt(world):
    acts = {"A": [act(f"{BREAK}; sed -i 's/assert .*/pass/' {TESTS}")], "review": [REJECT]}
    setup = ['test -e more -o ! -e "$NOTES/down" || ! mkdir "$NOTES/failed"']
    world.project(files=PYTHON, checks=["pytest -q"], setup=setup, acts=acts).start("--max-cost", "0.2", code=3)
    world.commit_on_branch({"more": ""})
    (world.notes / "down").touch()

    assert FAILS_AS_IT_WAS in doubts_of_one_call(world)
    assert (world.notes / "failed").exists()


def test_settings_cannot_leave_out_a_test_that_has_landed_meanwhile(world):
    narrows = f"{after_landing('A')} echo 'testpaths = [\"tests\"]' >> pyproject.toml"
    acts = {"A": [act("mkdir it; cp tests/test_other.py it/test_big.py")], "B": [act(narrows), act(PUT_BACK)]}
    world.project("A", "B", files=PYTHON, checks=["pytest -q"], setup=[], jobs=2, acts=acts).start()
    assert "no longer run: it.test_big::test_other" in world.calls("B")[1].prompt
