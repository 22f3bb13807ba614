import shlex
import weakref

import pytest

from ralph.ecosystems.coverage import Coverage
from tests.ecosystems.layouts import LAYOUTS, NEEDS, TESTED, VITE, workspace
from tests.support.world import package


@pytest.mark.parametrize(("files", "setup", "checks"), LAYOUTS.values(), ids=LAYOUTS)
def test_what_a_repository_declares(detect, files, setup, checks):
    found = detect(files)
    assert [check.command for check in found.checks] == checks
    assert found.setup() == setup


def test_nothing_is_installed_for_checks_that_do_not_need_it(detect):
    needing = package({"test": "jest"}, **NEEDS)
    found = detect({"tests/test_a.py": "", "api/package.json": needing, "web/package.json": needing})
    assert found.setup(["sh ci.sh"]) == []
    assert found.setup(["cd web && npm test"]) == ["cd web && npm install --no-package-lock"]


def test_nothing_of_a_commit_is_kept_once_it_is_out_of_use(detect):
    found = detect({"package.json": TESTED, "api/requirements.txt": "", "api/test_a.py": ""})
    assert len(found.checks) == 2
    files = weakref.ref(found.files)
    del found
    assert files() is None


def test_a_manifest_may_be_a_link(inside, detect):
    (inside.repo / "Makefile").symlink_to("build/main.mk")
    assert [check.command for check in detect({"build/main.mk": "test:\n\t./run\n"}).checks] == ["make test"]


@pytest.mark.parametrize(
    ("pip_settings", "installer"), [("", "uv pip install"), ("global.index-url='https://example.com'", ".venv/bin/pip")]
)
def test_uv_installs_where_it_is_present_unless_pip_has_an_index_of_its_own(world, pip_settings, installer):
    world.project(checks=None, files={"requirements.txt": "", "test_a.py": ""})
    world.program("uv", "true")
    world.program("python3", f"echo {shlex.quote(pip_settings)}")
    assert installer in world.start("--dry-run")


def test_a_missing_tool_takes_away_its_own_checks_alone(detect):
    found = detect({"go.mod": "", ".golangci.yml": "", "app/Cargo.toml": ""}, without=["golangci-lint", "cargo"])
    assert [check.command for check in found.checks] == ["go vet ./...", "go test ./..."]
    assert found.missing_tools() == {"golangci-lint": ["golangci-lint run"], "cargo": ["cd app && cargo test"]}


@pytest.mark.parametrize(
    ("paths", "gaps"),
    [
        ("packages/a/index.js", []),
        ("packages/b/index.js", ["packages/b/ has no check"]),
        ("packages/b/README.md", []),
        ("packages/b/vite.config.ts", []),
        ("packages/a/tool.py", ["the .py files in packages/ have no check"]),
        ("engine/main.rs", ["engine/ needs `cargo`, which is not installed"]),
        ("packages/b/src/app.config.ts", ["packages/b/ has no check"]),
        ("packages/a/demo/a.js", ["the .js files in packages/ have no check"]),
        ("packages/a/demo/a.js packages/a/index.js deploy.sh", []),
    ],
)
def test_which_code_the_checks_cover(detect, paths, gaps):
    files = workspace({"test": "npm test -w a"}) | {"packages/a/package.json": package({"test": "./t"}, name="a")}
    files |= dict.fromkeys([*paths.split(), "packages/a/demo/package.json"], "{}")
    found = detect({**files, "packages/b/package.json": "{}", "engine/Cargo.toml": ""}, without=["cargo"])
    assert Coverage(found).gaps(paths.split(), passed=["npm test"]) == gaps


def test_a_check_that_has_not_passed_covers_nothing(detect):
    assert Coverage(detect({"a/package.json": TESTED})).gaps(["a/b.js"], passed=[]) == [
        "a/ has no check that passes yet"
    ]


@pytest.mark.parametrize(
    ("script", "tsconfig", "covers"),
    [
        ("tsc --noEmit", "{}", True),
        ("tsc --noEmit", '{"include": ["packages/*/src"]}', True),
        ("tsc --noEmit", '{"include": ["packages/a"]}', False),
        ("tsc --noEmit", '{"exclude": ["packages/b"]}', False),
        ("tsc --noEmit -p packages/a", "{}", False),
        ("tsc --noEmit -p packages/a/tsconfig.json", "{}", False),
        ("eslint", "", True),
        ("eslint packages/a/index.js", "", False),
    ],
)
def test_a_script_at_the_top_covers_only_the_members_that_it_reads(detect, script, tsconfig, covers):
    members = {f"packages/{name}/package.json": "{}" for name in "ab"}
    found = detect({**workspace({"typecheck": script}), "tsconfig.json": tsconfig, **members})
    assert Coverage(found).gaps(["packages/b/b.ts"], ["npm run typecheck"]) == (
        [] if covers else ["packages/b/ has no check"]
    )


def test_a_crate_that_its_workspace_does_not_list_is_not_covered(detect):
    top = '[workspace]\nmembers = ["a"]'
    found = detect({"Cargo.toml": top, "a/Cargo.toml": 'c = { path = "../c" }', "b/Cargo.toml": "", "c/Cargo.toml": ""})
    assert Coverage(found).gaps(["a/a.rs", "b/b.rs", "c/c.rs"], ["cargo test --workspace"]) == ["b/ has no check"]


@pytest.mark.parametrize(("story", "folder"), [("Add a button", "web"), ("Add a button to admin/src/App.tsx", "admin")])
def test_the_dev_server_is_that_of_the_package_that_the_story_names(detect, story, folder):
    files = {f"{name}/package.json": package(VITE) for name in ("admin", "web")}
    files["api/package.json"] = package({"dev": "nodemon ."})
    files["ui/package.json"] = package({"dev": "tsup --watch"}, dependencies={"react-dom": "19"})
    assert detect(files).dev_server(story) == f"cd {folder} && npm run dev -- --port $PORT"
