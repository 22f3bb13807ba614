"""A run works as the user's own checkout does, with all that git does not track there."""

import shutil
import subprocess

import pytest

from ralph.landing.message import commit_message
from ralph.prd.story import Story
from tests.support.world import WEB_TOOLS, WORK, act, need, story

APPROVE = "---RALPH_REVIEW---\nVERDICT: APPROVE\n---END_RALPH_REVIEW---"
INSTRUCTIONS = ("CLAUDE.md", "CLAUDE.local.md", "lib/AGENTS.md", "notes/style.md", ".claude/skills/house/SKILL.md")


def test_ignored_instructions_reach_the_agent_and_the_reviewer_and_no_commit(world):
    look = f'cat {" ".join(INSTRUCTIONS)} node_modules/a/CLAUDE.md >> "$NOTES/saw"'
    acts = {"A": [act(f"{look}; {WORK}")], "review": [act(look, APPROVE)]}
    world.project(files={"lib/a": ""}, acts=acts, checks=["test ! -e CLAUDE.md"], review=True)
    world.write(world.home / "skills/house/SKILL.md", "")
    (world.repo / ".claude/skills").mkdir(parents=True)
    (world.repo / ".claude/skills/house").symlink_to(world.home / "skills/house")
    for name in (*INSTRUCTIONS, "node_modules/a/CLAUDE.md"):
        world.write(name, "rule, see @notes/style.md\n")
    world.write(".git/info/exclude", "CLAUDE*.md\n.claude/\nnotes/\nnode_modules/\n")

    assert "Uncommitted" not in world.start()
    assert (world.notes / "saw").read_text().count("rule") == 2 * len(INSTRUCTIONS)
    assert world.git("diff", "--name-only", "main", "ralph/p") == "work/A.txt"


def test_so_does_a_parent_folders(world):
    world.write("../CLAUDE.md", "See @rules.md")
    world.write("../rules.md", "\ufeffEvery repository here uses tabs. See @CLAUDE.md")
    world.env["XDG_STATE_HOME"] = str(world.folder.with_name(f"{world.folder.name}-state"))
    world.project().start()
    assert "\nEvery repository here uses tabs." in world.calls()[0].prompt


@pytest.mark.parametrize(
    ("folder", "hook", "helper"),
    [
        (".hooks", '. "$(dirname "$0")/_/refuse.sh"', ".hooks/_/refuse.sh"),
        (".hooks", 'ROOT=$(git rev-parse --show-toplevel); . "$ROOT/local/refuse"', "local/refuse"),
        (".git/hooks", "sh local/refuse.sh", "local/refuse.sh"),
    ],
)
def test_hooks_run_though_they_and_their_helpers_are_ignored(world, folder, hook, helper):
    acts = {"A": [act("echo FORBIDDEN > a"), act("echo fine > a")]}
    world.project(files={".hooks/README": "", ".gitignore": "pre-commit\nrefuse*\n"}, acts=acts)
    world.write(f"{folder}/pre-commit", f"#!/bin/sh\n{hook}\n").chmod(0o755)
    world.write(helper, "! git diff --cached | grep FORBIDDEN\n")
    if folder == ".hooks":
        world.git("config", "core.hooksPath", folder)
    world.start()
    assert world.show("a") == "fine" and len(world.calls()) == 2


@pytest.mark.parametrize(
    ("name", "body", "cause"),
    [
        ("pre-commit", "no-such-linter", "no-such-linter"),
        ("pre-commit", ". ./gone.sh", "gone.sh"),
        ("pre-commit", "git diff --cached --name-only | grep -q .py || exit 0; .venv/bin/ruff", ".venv/bin/ruff"),
        ("commit-msg", 'grep -q "^SHOP-" "$1"', "Set a `commit_subject`"),
    ],
)
def test_a_hook_that_no_story_could_get_past_is_found_before_any_call(world, name, body, cause):
    world.project(files={"app.py": ""}).hook(name, body)
    assert cause in world.start(code=2) and cause in world.ralph("doctor", code=2)
    assert not world.calls()


@pytest.mark.parametrize("body", ["git diff --cached | grep -q done", 'cat "$(git diff --cached --name-only)"'])
def test_a_hook_that_only_wants_a_change_stops_nothing(world, body):
    world.project().hook("pre-commit", body)
    assert "The hooks refuse a trial commit" in world.start()


def test_a_signing_key_that_is_missing_is_found_before_any_call(world):
    world.project()
    for setting in {"commit.gpgSign": "true", "gpg.format": "ssh", "user.signingKey": "/absent"}.items():
        world.git("config", *setting)
    assert "git cannot sign a commit" in world.start(code=2) and not world.calls()


@pytest.mark.parametrize(
    ("title", "summary"),
    [
        ("Add the export button.", "Added the button with its tests. " * 9),
        ("A long title " * 12, f"See {'deep/' * 40}file.ts\n\n- {'🙂' * 70}\nCloses #1 {'and more ' * 20}"),
    ],
)
def test_commit_messages_pass_commitlints_conventional_preset(title, summary):
    need((WEB_TOOLS / ".bin/commitlint").exists(), "commitlint")
    message = commit_message(Story("US-001", title), "feat: [{id}] {title}", summary, "0123456789-01234567")
    command = [WEB_TOOLS / ".bin/commitlint", "--extends", "@commitlint/config-conventional"]
    done = subprocess.run(command, cwd=WEB_TOOLS.parent, input=message, text=True, capture_output=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_a_file_in_git_lfs_may_be_over_the_size_limit(world):
    need(shutil.which("git-lfs"), "git-lfs")
    world.git("lfs", "install", "--local")
    acts = {"A": [act("head -c 200000 /dev/urandom | tee model.bin > other.dat")]}
    files = {".gitattributes": "*.bin filter=lfs diff=lfs merge=lfs -text\n"}
    checks = ["test ! -e model.bin || test $(wc -c < model.bin) = 200000"]
    world.project(files=files, acts=acts, checks=checks, max_file_mb=0.1).start()
    assert "size 200000" in world.show("model.bin") and "other.dat" not in world.files()


@pytest.mark.parametrize("pattern", ["/data", "data/"])
def test_a_linked_folder_is_included_and_stays_unharmed(world, pattern):
    kept = world.write(world.home / "data/a", "1")
    files = {".gitignore": pattern, ".worktreeinclude": f"no pattern\\\n{pattern}"}
    world.project(story("A"), files=files, checks=["test -f data/a"], acts={"A": [act(f"rm data/a; {WORK}")]})
    (world.repo / "data").symlink_to(kept.parent)
    world.start()
    assert kept.exists() and "data" not in world.files()


def test_an_installer_is_never_given_a_link_to_the_users_own_folder(world):
    kept = world.write(world.home / "modules/a", "1")
    files = {".gitignore": "node_modules", ".worktreeinclude": "node_modules"}
    world.project(files=files, setup=["rm -rf node_modules/*"], permissions="edits")
    (world.repo / "node_modules").symlink_to(kept.parent)
    world.start()
    assert kept.exists()
