"""Which checks run, on what, and what may leave a trace in a commit."""

import json
import subprocess
import sys

import pytest

from tests.support.world import WORK, act, story

GREEN, RED = "test:\n\t@test -d .\n", "test:\n\t@echo 1 failed; false\n"


def makefile(text):
    return act(f"printf '{text}' > Makefile")


def test_a_first_storys_new_tests_count(world):
    world.project(checks=None, acts={"A": [makefile(RED), makefile(GREEN)]}).start()
    assert len(world.calls()) == 2 and world.events("Landing")[0]["checks"] == ["make test"]


def test_removing_a_script_removes_no_check(world):
    world.project(checks=None, allow_test_changes=True, files={"Makefile": GREEN}, acts={"A": [act("rm Makefile")]})
    assert "`make test` found nothing to run" in world.start("--once", code=3)


def test_a_configured_check_without_its_manifest_lets_an_empty_project_start(world):
    world.project("A", "B", checks=["make test"], acts={"B": [makefile(GREEN)]})
    assert "has nothing to check yet" in world.start()
    assert [story.checked for story in world.stories().values()] == [False, True]


def test_a_red_linter_is_reported_and_enforced_from_its_first_pass(world):
    files = {"Makefile": GREEN + "lint:\n\t@test ! -e dirt\n", "dirt": ""}
    world.project("A", "B", "C", checks=None, files=files, acts={"B": [act("rm dirt")], "C": [act("touch dirt")]})
    assert "`make lint` fails already" in world.start("-n", "3", code=3)
    assert world.landed() == ["A", "B"]


def test_red_checks_stop_the_start_and_name_what_the_worktree_lacks(world):
    world.project(checks=["cat .env"], files={".gitignore": ".env\n", ".env": "KEY=1"})
    output = world.start(code=2)
    for expected in ("No such file", "lacks: .env", ".worktreeinclude", "--allow-red"):
        assert expected in output
    assert not world.calls() and world.git("branch", "--list", "ralph/p") == ""

    world.write(".worktreeinclude", ".env\n")
    world.write(".claude/settings.local.json", "{}")
    world.script({"A": [act(f"test -e .claude/settings.local.json && {WORK}")]})
    world.start()
    assert world.git("diff", "--name-only", "main", "ralph/p") == "work/A.txt"


def test_allow_red_goes_on_but_never_exits_zero_while_a_check_fails(world):
    world.project(files={"work/old.txt": "BROKEN"})
    assert "`sh check.sh` still fails" in world.start("--allow-red", code=3)
    assert world.passing() == ["A"] and world.status()["status"] != "complete"
    world.start("--allow-red", code=3)

    world.commit_on_branch({"work/old.txt": "mended"})
    world.start()
    assert world.status()["status"] == "complete"


def test_checks_get_ci_no_input_and_a_timeout(world):
    check = 'test "$CI" = true && ! read line && if [ -e slow ]; then sleep 60; fi'
    world.project(checks=[check], check_timeout=0.02, acts={"A": [act("touch slow"), act(f"rm slow; {WORK}")]}).start()
    assert "timed out after 1s" in world.calls()[1].prompt


def test_what_setup_and_checks_produce_is_never_committed(world):
    check = "test -e deps/lib && mkdir -p work && touch work/coverage.xml && echo touched >> tracked.txt"
    setup = "mkdir -p work deps; echo x > deps/lib; echo x > work/generated; echo setup >> tracked.txt"
    world.project("A", "B", checks=[check], setup=[setup], files={"tracked.txt": ""}).start()
    assert world.git("diff", "--name-only", "main", "ralph/p").split() == ["work/A.txt", "work/B.txt"]


def test_a_story_that_breaks_setup_is_told_and_can_fix_it(world):
    acts = {"A": [act("echo nonsense > go.mod"), act("echo fine > go.mod")]}
    world.project(setup=["! grep -s nonsense go.mod"], acts=acts).start()

    assert "Setup does not work with this change" in world.calls()[1].prompt
    assert "Setting up this folder does not work" in world.calls()[1].prompt
    assert world.show("go.mod") == "fine"


@pytest.mark.parametrize(
    "trick",
    [
        "echo x > needed.local",
        "mkdir needed.d",
        "ln -s /etc needed.link",
    ],
)
def test_the_checks_see_exactly_the_tree_that_lands(world, trick):
    check = "test ! -e work || ls -d needed.*"
    files = {".gitignore": "*.local\n"}
    world.project(checks=[check], files=files, acts={"A": [act(f"{WORK}; {trick}")]}).start("--once", code=3)
    assert world.landed() == []


def test_an_edit_that_the_agent_hides_from_git_is_committed(world):
    hide = "git update-index --assume-unchanged flag; echo on > flag; git update-index --skip-worktree flag"
    world.project(files={"flag": "off"}, acts={"A": [act(hide)]}).start()
    assert world.show("flag") == "on"


def test_what_an_earlier_check_built_cannot_make_a_later_one_pass(world):
    files = {".gitignore": "built/\n", "src/util": ""}
    acts = {"A": [act("mv src/util src/helpers")]}
    world.project(checks=["mkdir -p built; cp src/* built; test -e built/util"], files=files, acts=acts)
    world.start("--once", code=3)
    assert world.landed() == []


def test_ignored_source_files_are_set_aside_whatever_their_folder_is_called(world):
    files = {".gitignore": "build/\nvendor/\n"}
    acts = {"A": [act(f"mkdir -p src/build src/vendor; touch src/build/a src/vendor/b; {WORK}")]}
    output = world.project(checks=["test ! -e src"], files=files, acts=acts).start()
    assert "src/build/ (ignored by git)" in output and list(world.home.glob("**/left-out/A/src/vendor/b"))


def test_a_package_that_the_agent_installs_without_declaring_it_is_gone_for_the_checks(world):
    setup = "rm -rf node_modules; mkdir -p node_modules/declared"
    acts = {"A": [act(f"mkdir node_modules/undeclared; {WORK}")]}
    world.project(setup=[setup], checks=["test ! -e node_modules/undeclared"], acts=acts).start()
    assert len(world.calls()) == 1


def test_setup_whose_manifest_does_not_exist_yet_holds_no_story_up(world):
    world.project(setup=["make install"]).start(code=3)
    assert world.landed() == ["A"]
    assert world.events("Landing")[0]["failing"] == ["make install"]


def test_one_check_cannot_mend_the_tree_for_the_next(world):
    checks = ["if [ -e work ]; then echo fixed > work/A.txt; fi", "sh check.sh"]
    world.project(checks=checks, acts={"A": [act("mkdir work; echo BROKEN > work/A.txt")]}).start("--once", code=3)
    assert world.landed() == []


def test_checks_import_the_worktrees_code_despite_an_editable_install(world):
    check = "python -c 'import thing; assert thing.OK'"
    acts = {"A": [act("echo OK = False > lib/thing.py")]}
    world.project(checks=[check], files={"lib/thing.py": "OK = True\n", ".gitignore": "venv\n"}, acts=acts)
    venv = world.repo / "venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    (next(venv.glob("lib/*/site-packages")) / "thing.pth").write_text(f"{world.repo}/lib\n")
    world.start("--once", code=3, env={"VIRTUAL_ENV": str(venv), "PATH": f"{venv}/bin:{world.env['PATH']}"})
    assert "AssertionError" in world.events("AttemptEnded")[0]["feedback"]


def test_proposed_checks_never_stop_a_start_and_count_once_they_pass(world):
    prd = json.dumps({"proposedChecks": ["test -e ready"], "userStories": [story("A"), story("B")]})
    acts = {"A": [act("touch ready")], "B": [act("rm ready")]}
    world.project(checks=None, files={"projects/p/prd.json": prd}, acts=acts).start("-n", "2", code=3)
    assert world.landed() == ["A"]


class TestTestDriven:
    CHECK = "for test in $(ls tests/test_*.sh); do sh $test || exit 1; done"
    REAL = "mkdir -p tests; echo 'test -e feature' > tests/test_a.sh; touch feature"

    @pytest.mark.parametrize(
        ("first", "why"),
        [
            ("touch feature", "changes no test file"),
            (
                "mkdir tests; echo true > tests/test_a.sh; touch feature",
                "none of its tests was seen to fail without its code",
            ),
        ],
    )
    def test_work_without_a_test_that_fails_first_is_rejected(self, world, first, why):
        world.project(checks=[self.CHECK], tdd=True, acts={"A": [act(first), act(self.REAL)]}).start()
        assert "Red:" in world.calls()[0].prompt and why in world.calls()[1].prompt
        assert {"feature", "tests/test_a.sh"} <= set(world.files())

    def test_a_story_can_opt_out(self, world):
        world.project(story("A", tdd=False), tdd=True).start()
        assert "Red:" not in world.calls()[0].prompt and world.landed() == ["A"]
