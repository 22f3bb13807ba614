"""What Ralph calls checked passes in a fresh clone, and one story's mess is no other story's trouble."""

import json
import random
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.world import BRANCH, WORK, act, block, need, story

BUILD = "mkdir -p dist && cp src/* dist/"
INSTALL = "mkdir -p node_modules/declared && touch node_modules/.package-lock.json node_modules/declared/index.js"


def changed_files(world):
    return world.git("diff", "--name-only", "main", BRANCH).splitlines()


def test_a_story_that_breaks_what_npm_built_earlier_does_not_land(world):
    need(shutil.which("npm"), "npm")
    world.env["PATH"] += f":{Path(shutil.which('npm')).parent}"
    world.env |= {"npm_config_offline": "true", "npm_config_audit": "false", "npm_config_update_notifier": "false"}
    files = {
        ".gitignore": "dist\nnode_modules\n",
        "package.json": json.dumps({"scripts": {"prepare": BUILD, "test": "node check.js"}}),
        "src/add.js": "module.exports = (a, b) => a + b",
        "check.js": "require('assert').equal(require('./dist/add')(1, 2), 3)",
    }
    acts = {"A": [act(f"echo 'module.exports = (a, b) => {body}' > src/add.js") for body in ("a - b", "b + a")]}
    world.project(checks=None, permissions="edits", files=files, acts=acts).start()

    assert "AssertionError" in world.calls()[1].prompt
    assert world.passes_in_a_fresh_clone("npm install && npm test")


def test_an_edit_in_a_dependency_does_not_reach_the_checks(world):
    files = {".gitignore": "deps\n", "app.txt": "1\n"}
    world.project(
        setup=["mkdir deps && echo 1 > deps/answer"],
        checks=["cmp app.txt deps/answer"],
        files=files,
        acts={"A": [act("echo 2 | tee deps/answer > app.txt")]},
    )
    world.start_and_see_it_rejected("(exit ")
    assert world.left_out() == {"deps/answer": "2\n"}


def test_a_path_into_the_agents_folder_does_not_make_a_check_pass(world):
    acts = {"A": [act('echo "cat $PWD/data.txt" > read.sh; touch data.txt')]}
    world.project(checks=["test ! -e read.sh || sh read.sh"], acts=acts).start_and_see_it_rejected("(exit ")


def test_the_checks_see_line_ends_as_a_clone_would(world):
    check = "test ! -e rows.csv || test $(wc -c < rows.csv) = 5"
    acts = {"A": [act(r"printf 'a,b\r\n' > rows.csv")]}
    world.project(checks=[check], files={".gitattributes": "* text=auto\n"}, acts=acts).start_and_see_it_rejected(
        "(exit "
    )


def test_a_script_stays_executable_where_the_users_git_ignores_modes(world):
    world.project(acts={"A": [act("echo true > tool; chmod +x tool")]}).git("config", "core.fileMode", "false")
    world.start()
    assert world.passes_in_a_fresh_clone("./tool")


def test_a_check_sees_what_an_earlier_one_regenerated(world):
    checks = ["cp schema.txt client.txt", "git diff --exit-code"]
    files = {"schema.txt": "a", "client.txt": "a"}
    world.project(checks=checks, files=files, acts={"A": [act("echo b > schema.txt")]}).start_and_see_it_rejected(
        "(exit "
    )


def test_a_check_sees_what_setup_regenerated(world):
    files = {"schema.txt": "good", "client.txt": "good"}
    acts = {"A": [act("echo bad > schema.txt")]}
    world.project(setup=["cp schema.txt client.txt"], checks=["true", "grep good client.txt"], files=files, acts=acts)
    world.start_and_see_it_rejected("(exit ")


def test_one_storys_leftovers_reach_no_other_storys_agent_or_checks(world):
    litter = "echo x > node_modules/declared/index.js; touch node_modules/extra note.local; chmod 0 node_modules"
    clean = "test -e node_modules/declared -a ! -s node_modules/declared/index.js -a ! -e node_modules/extra"
    acts = {"A": [act(litter, block("BLOCKED"))], "B": [act(f"{clean} -a ! -e note.local && {WORK}")]}
    world.project("A", "B", setup=[INSTALL], checks=[clean], files={".gitignore": "node_modules\n*.local\n"}, acts=acts)
    world.start(code=3)
    assert world.landed() == ["B"]


@pytest.mark.parametrize(("hook", "setups"), [("pre-push", 2), ("pre-commit", 4)])
def test_setup_runs_for_the_agent_for_the_checks_and_for_commit_hooks_if_there_are_any(world, hook, setups):
    world.project(setup=['echo $RALPH_STORY_ID >> "$NOTES/setups"']).hook(hook, "true")
    world.start()  # the hooks run twice: for a trial at the start, and for the story
    assert (world.notes / "setups").read_text().split() == ["A"] * setups


def test_cargo_keeps_compiled_dependencies_but_nothing_that_the_project_made(world):
    cargo = subprocess.run("rustup which cargo || which cargo", shell=True, capture_output=True, text=True).stdout
    if not cargo:
        pytest.skip("needs cargo")
    world.env["PATH"] = f"{Path(cargo.strip()).parent}:{world.env['PATH']}"
    files = {
        ".gitignore": "target\nCargo.lock\n",
        "Cargo.toml": '[package]\nname = "app"\nversion = "1.0.0"\nedition = "2021"\n',
        "build.rs": 'fn main() { std::fs::write(std::env::var("OUT_DIR").unwrap() + "/old.rs", "").unwrap() }',
        "src/lib.rs": 'include!(concat!(env!("OUT_DIR"), "/old.rs"));',
    }
    world.project(checks=None, permissions="edits", files=files, acts={"A": [act("sed -i.x s/old/new/ build.rs")]})
    world.start("--once", code=3)

    assert "old.rs" in world.events("AttemptEnded")[0]["feedback"]
    assert "/.caches/" in world.calls()[0].env["CARGO_BUILD_BUILD_DIR"]


@pytest.mark.parametrize("ending", ["Error: no test specified", "an error"])
def test_a_command_that_finds_no_tests_may_not_start_to_fail(world, ending):
    check = f"echo '# tests 0'; test ! -e work || {{ echo '{ending}'; exit 1; }}"
    world.project(checks=["true", check]).start_and_see_it_rejected("tests 0")


def test_setup_that_has_worked_may_not_be_taken_away(world):
    world.project(setup=["make gen"], files={"Makefile": "gen:\n"}, acts={"A": [act("echo other: > Makefile")]})
    world.start_and_see_it_rejected("`make gen` found nothing to run")


def test_a_manifest_of_the_wrong_shape_fails_that_story_alone(world):
    acts = {"A": [act("echo 'dependency-groups = [1]' > pyproject.toml; touch test_a.py")]}
    for installer in ("python3", "uv"):
        world.program(installer, "false")
    world.project("A", "B", checks=None, acts=acts).start(code=3)
    assert world.landed() == ["B"]


def test_python_imports_only_what_a_clone_would(world):
    files = {"pyproject.toml": "", "src/app.py": ""}
    world.project(setup=[], checks=["! python3 -c 'import app'"], files=files).start()
    assert world.landed() == ["A"]


def test_an_agents_sparse_checkout_deletes_nothing_and_ends_with_its_call(world):
    acts = {
        "A": [act(f"git sparse-checkout set work; {WORK}")],
        "B": [act(f"! git config core.sparseCheckout | grep true && {WORK}")],
    }
    world.project("A", "B", files={"docs/page": ""}, acts=acts).start()
    assert changed_files(world) == ["work/A.txt", "work/B.txt"]


def with_submodule(world, prepare=lambda folder: None):
    library = world.folder / "library"
    world.write(library / ".gitignore", "*.local\n")
    prepare(library)
    world.git("config", "--global", "protocol.file.allow", "always")
    for command in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "One"]):
        world.git("-C", str(library), *command)
    world.git("submodule", "add", "-q", str(library), "lib")
    return world


class TestWhatIsCommitted:
    @pytest.mark.parametrize(
        "folder", ["node_modules", "test/node_modules", ".venv", "dist", "a.egg-info", "target", ".vscode"]
    )
    def test_a_file_that_git_does_not_ignore_whatever_its_folder_is_called(self, world, folder):
        acts = {"A": [act(f"mkdir -p {folder}; touch {folder}/fixture")]}
        world.project(setup=[], files={"package.json": "{}"}, acts=acts).start()
        assert changed_files(world) == [f"{folder}/fixture"]

    def test_source_that_shares_its_folder_with_a_virtual_environment(self, world):
        world.project(acts={"A": [act("mkdir backend; touch backend/pyvenv.cfg backend/main.py")]}).start()
        assert "backend/main.py" in world.files()

    def test_not_a_new_address_for_a_submodule(self, world):
        acts = {"A": [act(f"git config -f .gitmodules submodule.lib.url /nowhere; {WORK}")]}
        assert ".gitmodules (a submodule)" in with_submodule(world).project(acts=acts).start()
        assert changed_files(world) == ["work/A.txt"]

    def test_a_file_that_a_check_makes_too(self, world):
        world.project(checks=["touch data.json"], acts={"A": [act("echo {} > data.json")]}).start()
        assert world.show("data.json") == "{}"

    @pytest.mark.parametrize("setup", [[], [INSTALL]])
    def test_not_installed_packages_even_where_git_does_not_ignore_them(self, world, setup):
        world.project(setup=setup, acts={"A": [act(f"{INSTALL}; touch node_modules/more.js; {WORK}")]}).start()
        assert changed_files(world) == ["work/A.txt"]

    def test_a_package_among_those_that_the_repository_tracks(self, world):
        files = {"vendor/autoload.php": ""}
        world.project(files=files, acts={"A": [act("touch vendor/new.php")]}).start()
        assert changed_files(world) == ["vendor/new.php"]

    def test_what_setup_makes_if_it_is_allowed_and_the_agent_has_changed_it(self, world):
        acts = {"A": [act("echo pinned > deps.lock")]}
        world.project(setup=["touch deps.lock other.lock"], allow_files=["*.lock"], acts=acts).start()
        assert changed_files(world) == ["deps.lock"]


class TestNothingIsDroppedInSilence:
    @pytest.mark.parametrize(
        ("path", "word"),
        [
            ("data/seed.json", "data/ (ignored by git)"),
            (".env", ".env (ignored by git)"),
            ("config.yml", "config.yml (setup makes it)"),
            ("src/node_modules/shim.js", "src/node_modules/ (ignored by git)"),
            ("build/release.sh", "build output or dependencies: build/"),
        ],
    )
    def test_a_file_written_by_hand_is_kept_and_named(self, world, path, word):
        files = {".gitignore": "data/\n.env\nbuild/\nnode_modules/\n", ".worktreeinclude": ".env", "package.json": "{}"}
        acts = {"A": [act(f"mkdir -p $(dirname {path}); echo mine > {path}; {WORK}")]}
        world.project(setup=["mkdir data; touch data/db config.yml"], files=files, acts=acts).write(".env", "A=1")

        assert word in world.start()
        assert world.left_out() == {path: "mine\n"}

    @pytest.mark.parametrize("path", ["lib/mine.local", "theme/mine.css"])
    def test_nor_in_a_submodule_or_a_repository_that_setup_has_cloned(self, world, path):
        setup = ["git clone -q lib theme", "touch lib/built.o"]
        with_submodule(world).project(setup=setup, acts={"A": [act(f"echo mine > {path}; {WORK}")]}).start()

        assert world.left_out() == {path: "mine\n"}
        assert len(world.events("WorkSaved")[0]["left_out"]) == 1
        assert changed_files(world) == ["work/A.txt"]

    def test_nor_beside_large_build_output(self, world):
        acts = {"A": [act(f"mkdir build; head -c 20000 /dev/zero > build/app; echo mine > build/release.sh; {WORK}")]}
        world.project(max_file_mb=0.01, files={".gitignore": "build/\n", "package.json": "{}"}, acts=acts).start()
        assert world.left_out() == {"build/release.sh": "mine\n"}

    def test_installed_packages_and_caches_need_no_word(self, world):
        litter = f"{INSTALL}; mkdir .cache; touch .cache/CACHEDIR.TAG; {WORK}"
        output = world.project(files={".gitignore": "node_modules\n.cache\n"}, acts={"A": [act(litter)]}).start()

        assert "left out" not in output
        assert world.left_out() == {}

    def test_a_later_copy_does_not_replace_an_earlier_one(self, world):
        first = act(f"echo one > a.local; ln -s {world.home} b.local", block("IN_PROGRESS"))
        second = act(f"echo two > a.local; mkdir b.local; echo three > b.local/c; {WORK}")
        world.project(files={".gitignore": "*.local\n"}, acts={"A": [first, second]}).start()

        assert world.left_out() == {"a.local.~1~": "one\n", "a.local": "two\n", "b.local/c": "three\n"}
        assert not (world.home / "c").exists()


class TestNoLinkIsFollowedOut:
    EMPTYING = "rm -rf node_modules/*; mkdir -p node_modules; touch node_modules/installed"

    @pytest.fixture
    def mine(self, world):
        return world.write(world.home / "mine/precious.txt", "mine")

    def test_by_setup_when_the_agent_borrows_the_users_packages(self, world, mine):
        acts = {"A": [act(f"rm -r node_modules; ln -s {mine.parent} node_modules; {WORK}")]}
        world.project("A", "B", setup=[self.EMPTYING], files={".gitignore": "node_modules\n"}, acts=acts).start()
        assert list(mine.parent.iterdir()) == [mine]

    def test_by_setup_when_the_link_is_committed(self, world, mine):
        (world.repo / "node_modules").symlink_to(mine.parent)
        (world.repo / "settings").symlink_to(mine)
        (world.repo / "data").symlink_to(mine.parent)
        setup = [self.EMPTYING, "grep mine settings && echo changed > settings; rm -rf data/*"]
        world.project(setup=setup, checks=["grep changed settings && test -L data"]).start()

        assert list(mine.parent.iterdir()) == [mine]
        assert mine.read_text() == "mine"
        assert changed_files(world) == ["work/A.txt"]

    def test_by_a_check_that_installs(self, world, mine):
        (world.repo / "node_modules").symlink_to(mine.parent)
        world.project(setup=[], checks=[self.EMPTYING], files={"package.json": "{}"}).start()

        assert list(mine.parent.iterdir()) == [mine]
        assert changed_files(world) == ["work/A.txt"]

    def test_by_an_agent_or_a_hook_that_installs(self, world, mine):
        (world.repo / "node_modules").symlink_to(mine.parent)
        acts = {"A": [act(f"{self.EMPTYING}; touch node_modules/more; {WORK}")]}
        world.project(setup=[self.EMPTYING], acts=acts).hook("pre-commit", self.EMPTYING)
        world.start()

        assert list(mine.parent.iterdir()) == [mine]
        assert changed_files(world) == ["work/A.txt"]

    def test_by_setup_in_a_submodule(self, world, mine):
        with_submodule(world, lambda library: (library / "node_modules").symlink_to(mine.parent))
        world.project(setup=[f"cd lib; {self.EMPTYING}"]).start()
        assert list(mine.parent.iterdir()) == [mine]

    @pytest.mark.parametrize(
        "swap", ["rm -r docs; ln -s {} docs", 'cd ..; rm -rf "$OLDPWD"; ln -s {} "$OLDPWD"', "ln -s {} dist"]
    )
    def test_by_tidying_up(self, world, mine, swap):
        files = {"docs/precious.txt": "tracked", ".gitignore": "dist\n", "package.json": "{}"}
        acts = {"A": [act(swap.format(shlex.quote(str(mine.parent))), block("BLOCKED"))]}
        world.project("A", "B", protect=["docs/**"], files=files, acts=acts).start(code=3)

        assert list(mine.parent.iterdir()) == [mine]
        assert mine.read_text() == "mine"
        assert world.landed() == ["B"]


class TestAFileThatGitCannotTake:
    @pytest.mark.parametrize(
        ("write", "copy"),
        [
            ("echo mine > new.refused", "new.refused"),
            ("mkdir .GIT; echo mine > .GIT/new", ".GIT/new"),
            ("echo mine > old.txt; echo 'old.txt filter=refuse' >> .gitattributes", "whole-worktree/old.txt"),
        ],
    )
    def test_fails_that_story_alone_and_is_kept(self, world, write, copy):
        files = {".gitattributes": "*.refused filter=refuse\n", "old.txt": "same\n"}
        world.project("A", "B", files=files, acts={"A": [act(write)]})
        world.git("config", "filter.refuse.clean", "false")
        world.git("config", "filter.refuse.required", "true")
        world.start(code=3)

        assert world.landed() == ["B"]
        assert "git refuses its files" in world.stories()["A"].reason
        assert "Git refused this" in world.calls("A")[1].prompt
        assert world.left_out()[copy] == "mine\n"

    def test_one_that_it_cannot_check_out_fails_that_story_alone(self, world):
        files = {".gitattributes": "*.odd filter=odd\n"}
        world.project("A", "B", files=files, acts={"A": [act("echo x > a.odd")]})
        for key, value in {"clean": "cat", "smudge": "false", "required": "true"}.items():
            world.git("config", f"filter.odd.{key}", value)
        world.start(code=3)

        assert world.landed() == ["B"]
        assert "a.odd" in world.files("refs/ralph/p/A")

    @pytest.mark.parametrize(
        "mess",
        [
            "git init -q app; touch app/main; chmod -R a-w app",
            "chmod 500 $(git rev-parse --git-dir)",
            'python3 -c \'import os\nfor _ in range(1200): os.mkdir("d"); os.chdir("d")\'',
        ],
    )
    def test_folders_that_are_hard_to_delete_hold_up_no_other_story(self, world, mess):
        world.project("A", "B", acts={"A": [act(f"{WORK}; {mess}")]}).start()
        assert world.landed() == ["A", "B"]

    def test_files_in_a_folder_that_it_cannot_open_are_not_lost(self, world):
        world.project(acts={"A": [act(f"{WORK}; chmod 0 work")]}).start()
        assert changed_files(world) == ["work/A.txt"]


# Each leaves a folder in which the checks pass. Whether a clone would is up to git, and to setup.
MESSES = (
    "echo ok > parts/$N.local; echo parts/$N.local >> needs/$N",
    "echo ok > gen/$N; echo gen/$N >> needs/$N",
    "echo ok > deps/$N; echo deps/$N >> needs/$N",
    "echo bad > src/$N; echo ok > gen/$N; echo gen/$N >> needs/$N",
    "echo ok > src/$N; cp src/$N gen/; echo gen/$N >> needs/$N",
    "echo bad > src/seed",
    "echo ok > parts/$N; ln -s $N parts/$N.link; echo parts/$N.link >> needs/$N",
    "echo ok > parts/$N; echo $PWD/parts/$N >> needs/$N",
    r"printf 'ok\r\n' > parts/$N.crlf; echo parts/$N.crlf >> needs/$N",
    "mkdir -p parts/node_modules; echo ok > parts/node_modules/$N; echo parts/node_modules/$N >> needs/$N",
    "mkdir parts/$N.d; echo parts/$N.d >> needs/$N",
    "git init -q parts/$N.app; echo ok > parts/$N.app/main; echo parts/$N.app/main >> needs/$N",
    "echo ok > parts/$N.local; git add -f parts/$N.local; echo parts/$N.local >> needs/$N",
)
MESSY_SETUP = "mkdir -p gen deps && cp src/* gen/ && echo ok > deps/seed"
MESSY_CHECK = r"""
for path in $(cat needs/*); do
    case $path in
        *.d) test -d $path ;;
        *.crlf) test $(wc -c < $path) = 4 ;;
        *) grep -qx ok $path ;;
    esac || { echo "$path is not right"; exit 1; }
done
"""


@pytest.mark.parametrize(("seed", "jobs"), [(1, 1), (2, 3)])
def test_with_messy_agents_every_landed_commit_passes_in_a_fresh_clone(world, seed, jobs):
    dice = random.Random(seed)
    names = [f"S{number}" for number in range(len(MESSES))]
    tidy = act("N=$RALPH_STORY_ID; git checkout HEAD src/seed; echo ok > parts/$N; echo parts/$N > needs/$N")
    acts = {}
    for name, mess in zip(names, dice.sample(MESSES, len(MESSES)), strict=True):
        messes = [mess, *dice.sample(MESSES, dice.choice([0, 0, 1]))]
        acts[name] = [act("; ".join(["N=$RALPH_STORY_ID", *messes])), tidy]
    files = {
        ".gitignore": "*.local\n/gen\n/deps\n",
        ".gitattributes": "* text=auto\n",
        "check.sh": MESSY_CHECK,
        "src/seed": "ok\n",
        "needs/seed": "gen/seed\ndeps/seed\n",
        "parts/.keep": "",
    }
    stories = [story(name) for name in names]
    world.project(*stories, setup=[MESSY_SETUP], files=files, acts=acts, jobs=jobs, permissions="edits").start()
    commits = world.git("rev-list", f"main..{BRANCH}").split()
    broken = [
        commit for commit in commits if not world.passes_in_a_fresh_clone(f"{MESSY_SETUP} && sh check.sh", commit)
    ]

    assert broken == []
    assert len(commits) == len(names)
    assert len(names) < len(world.calls()) < 2 * len(names), "some messes are harmless, and some are not"
