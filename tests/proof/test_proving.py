"""Which stories are proven, and what follows for those that are not."""

import pytest

from tests.support.world import WORK, act, story, verdict

FILES = {
    "app.py": "def add(a, b):\n    return a + b\n",
    "test_app.py": "import app\ndef test_add():\n    assert app.add(1, 2) == 3\n",
    ".gitignore": ".*_cache\n",
}
TWICE = "echo 'def twice(a): return 2 * a' >> app.py"
NEW_TEST = r"printf 'from app import twice\ndef test_twice(): assert twice(2) == 4\n' > test_twice.py"
EMPTY_TEST = "echo 'def test_nothing(): pass' > test_nothing.py"


def with_pytest(world, acts, files=FILES, **settings):
    stories = [name for name in acts if name != "review"]
    acts = {name: [each if isinstance(each, dict) else act(each) for each in calls] for name, calls in acts.items()}
    return world.project(*stories, files=files, acts=acts, **{"checks": ["pytest -q"], "setup": [], **settings})


def proving(world):
    return world.events("Landing")[-1]["evidence"]["proving"]


@pytest.mark.parametrize(
    ("change", "tests"),
    [
        (f"{TWICE}; {NEW_TEST}; {EMPTY_TEST}", ["test_twice::test_twice"]),
        (f"{TWICE}; echo '    assert app.twice(1) == 2' >> test_app.py", ["test_app::test_add"]),
        (f"{TWICE}; {NEW_TEST}; cat test_twice.py >> test_app.py; rm test_twice.py", ["test_app::test_twice"]),
        (f"{TWICE}; sed -i '1a from app import twice' test_app.py", ["`pytest -q` with test_app.py"]),
        (f"{TWICE}; {EMPTY_TEST}", []),
        (TWICE, []),
        (EMPTY_TEST, []),
    ],
)
def test_the_tests_that_fail_on_the_old_code_prove_a_story(world, change, tests):
    with_pytest(world, {"A": [change]}).start()

    assert proving(world) == tests
    assert world.stories()["A"].evidence == ("proven" if tests else "checked")


def test_a_test_that_did_not_get_its_turn_proves_nothing(world):
    change = f"{TWICE}; echo '    assert app.twice(1) == 2' >> test_app.py; {EMPTY_TEST}"
    with_pytest(world, {"A": [change]}, checks=["pytest -x"]).start()
    assert proving(world) == ["test_app::test_add"]


@pytest.mark.parametrize(
    "settings",
    [
        {"checks": ["{ ! test -e test_nothing.py || grep -q twice app.py; } && pytest"]},
        {"setup": ["! test -e test_nothing.py || grep -q twice app.py"]},
    ],
)
def test_nor_does_a_step_before_the_tests_that_fails_on_the_old_code(world, settings):
    with_pytest(world, {"A": [f"{TWICE}; {EMPTY_TEST}"]}, **settings).start()
    assert proving(world) == []


def test_nor_a_storys_own_check_that_runs_none_of_its_tests(world):
    acts = {"A": [act(f"{TWICE}; echo '# more' >> test_app.py")]}
    world.project(
        story("A", checks=["grep -q twice app.py"]), files=FILES, checks=["pytest"], setup=[], acts=acts
    ).start()
    assert proving(world) == []


def test_the_tests_inside_a_new_rust_module_prove_it(world):
    module = r"pub fn two() {}\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn works() { super::two() }\n}\n"
    files = {"Cargo.toml": '[package]\nname = "n"\nversion = "0.1.0"\n', "src/lib.rs": ""}
    change = f"echo 'pub mod two;' > src/lib.rs; printf '{module}' > src/two.rs"
    with_pytest(world.with_cargo(), {"A": [change]}, files=files, checks=["cargo test --offline"]).start()
    assert proving(world) == ["n::two::tests::works"]


def test_a_linter_that_trips_on_the_old_code_proves_nothing(world):
    typed = r"printf 'import app\ndef test_nothing() -> None:\n    if not app: app.twice\n' > test_nothing.py"
    with_pytest(world, {"A": [f"{TWICE}; {typed}"]}, checks=["mypy --cache-dir=/dev/null ."]).start()
    assert proving(world) == []


def test_nor_does_a_test_that_only_lacks_a_new_dependency(world):
    setup = ["sed 's/.*/&.py/' requirements.txt | xargs -r touch"]
    change = f"{TWICE}; echo helper > requirements.txt; echo 'import helper' > test_b.py; cat test_app.py >> test_b.py"
    with_pytest(world, {"A": [change]}, files=FILES | {"requirements.txt": ""}, setup=setup).start()
    assert proving(world) == []


def test_any_other_command_proves_by_its_exit_code(world):
    change = "touch feature; mkdir tests; echo 'test -f feature' > tests/feature.sh"
    world.project(checks=["find . -path './tests/*' | xargs -rn1 sh"], acts={"A": [act(change)]}).start()
    assert proving(world) == ["`find . -path './tests/*' | xargs -rn1 sh` with tests/feature.sh"]


def test_a_test_that_failed_on_the_base_proves_the_story_that_mends_it(world):
    files = FILES | {"test_twice.py": "import app\ndef test_twice(): assert app.twice(2) == 4"}
    with_pytest(world, {"A": [TWICE]}, files=files).start("--allow-red")
    assert proving(world) == ["test_twice::test_twice"]


def test_a_story_that_is_not_checked_is_not_proven_either(world):
    with_pytest(world, {"A": [f"{TWICE}; {NEW_TEST}"]}, checks=["pytest -q", "false"]).start("--allow-red", code=3)
    assert world.stories()["A"].evidence == "unchecked"


def test_only_the_unproven_are_reviewed_where_that_is_asked_for(world):
    acts = {"A": [f"{TWICE}; {NEW_TEST}"], "B": [WORK], "review": [verdict("APPROVE")]}
    output = with_pytest(world, acts, review="unproven").start()

    assert [call.role for call in world.calls()] == ["A", "B", "review"]
    assert "recognises a test's input" in world.calls("review")[0].prompt
    assert "No test proves" not in output


def test_the_summary_mentions_that_setting_when_it_would_have_applied(world):
    output = with_pytest(world, {"A": [f"{TWICE}; {NEW_TEST}"], "B": [WORK]}).start()
    assert 'No test proves B. With review = "unproven"' in output


def test_another_word_for_it_is_refused(world):
    assert 'review is not valid: write true, false or "unproven"' in world.project(review="some").start(code=2)


def test_stories_are_proven_side_by_side_and_after_a_restart(world):
    def feature(name):
        test = rf"printf 'import {name}\ndef test_it(): assert {name}.N\n' > test_{name}.py"
        return [f"echo N=1 > {name}.py; {test}"]

    acts = {"A": feature("a"), "B": feature("b"), "C": feature("c"), "review": [verdict("APPROVE")]}
    with_pytest(world, acts, jobs=2).start("--review", "--max-cost", "0.2", code=3)
    world.commit_on_branch({"notes.txt": ""})
    world.start()

    assert {entry.evidence for entry in world.stories().values()} == {"proven"}


def test_every_form_of_the_report_has_the_evidence_and_leads_with_what_to_look_at(world):
    says = "---RALPH_STATUS---\nSTATUS: COMPLETE\nSUMMARY: Doubled it\n{}---END_RALPH_STATUS---"
    acts = {
        "A": [act(f"{TWICE}; {NEW_TEST}; sed -i s/test_add/test_sum/ test_app.py", says.format(""))],
        "B": [act(WORK, says.format("UNVERIFIED: on a real phone\n"))],
    }
    with_pytest(world, acts).start()

    for form in ((), ("--markdown",), ("--html",)):
        report = world.ralph("report", "p", *form).replace("\\", "")
        order = ["worth a look", "on a real phone", "and proven", "A works", "test_twice::test_twice", "test_add"]
        assert [report.index(text) for text in order] == sorted(report.index(text) for text in order)
        assert report.count("Doubled it") == 2


def test_a_blocked_storys_question_appears_once(world):
    asks = act("", "---RALPH_STATUS---\nSTATUS: BLOCKED\nRECOMMENDATION: Which key?\n---END_RALPH_STATUS---")
    assert world.project(story("A"), acts={"A": [asks]}).start(code=3).count("Which key?") == 1
    for command in (("status",), ("report",), ("report", "--markdown"), ("report", "--html")):
        assert world.ralph(*command, "p").count("Which key?") == 1
