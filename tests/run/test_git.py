"""The commit, the branch, and the user's checkout."""

import json

import pytest

from tests.support.world import BRANCH, BROKEN, HELD, WORK, act, block, story

COMMIT = "git add -A && git commit -qm mine"


@pytest.mark.parametrize(
    "habit",
    [
        f"{WORK}; {COMMIT}",
        f"git checkout -qb feature; {WORK}; {COMMIT}",
        f"git checkout -q {BRANCH}; {WORK}; {COMMIT}",
        f"git checkout -qb feature; {WORK}; {COMMIT}; git checkout -q --detach HEAD~",
        f"git checkout -q {BRANCH}; {WORK}; {COMMIT}; git checkout -q --detach HEAD~",
        f"git checkout -qb feature main; {WORK}; {COMMIT}",
        f"{WORK}; git add -A; git commit -q --amend -m mine",
        f"{WORK}; {COMMIT}; git branch -f {BRANCH} HEAD",
        f"{WORK}; git branch -D {BRANCH}",
        f"{WORK}; git rev-parse main > $(git rev-parse --git-dir)/MERGE_HEAD",
        f"{WORK}; rm .git; git init -q",
        f"{WORK}; touch $(git rev-parse --git-dir)/index.lock",
    ],
)
def test_whatever_the_agent_does_with_git_the_story_is_one_commit(world, habit):
    world.project("A", "B", acts={"B": [act(habit)]}).hook("pre-commit", "true")
    world.start()

    assert world.git("log", "--format=%s", f"main..{BRANCH}").splitlines() == ["feat: [B] Build B", "feat: [A] Build A"]
    assert world.git("diff", "--name-only", f"{BRANCH}~", BRANCH) == "work/B.txt"
    assert len(world.calls()) == 2


def test_unchecked_commits_that_the_agent_puts_on_the_branch_do_not_stay(world):
    push = f'{BROKEN}; {COMMIT}; git -C "$REPO" fetch -q "$PWD" HEAD:{BRANCH}'
    world.project(permissions="full", acts={"A": [act(push, block("BLOCKED"))]})
    assert "An agent moved" in world.start(code=3)
    assert world.git("rev-parse", BRANCH) == world.git("rev-parse", "main")
    assert world.show("work/A.txt", "refs/ralph/p/A") == "BROKEN"


def test_a_nested_repository_lands_as_files_and_a_force_added_file_lands_too(world):
    work = "git init -q app && echo x > app/main.js; mkdir lib; echo y > lib/a.py; git add -f lib/a.py"
    world.project(files={".gitignore": "lib/\n"}, acts={"A": [act(work)]}).start()
    assert {"app/main.js", "lib/a.py"} <= set(world.files())


def test_a_hook_that_refuses_sends_its_output_back(world):
    world.project(acts={"A": [act("echo TODO > a.txt"), act("echo ok > a.txt")]})
    world.hook("pre-commit", '! grep TODO a.txt || { echo "no TODO in $RALPH_STORY_ID"; exit 1; }')
    world.start()
    assert "no TODO in A" in world.calls()[1].prompt and world.show("a.txt") == "ok"


@pytest.mark.parametrize("exit_code", [0, 1])
def test_what_a_hook_reformats_is_staged_again(world, exit_code):
    world.project(checks=["! grep -s ugly a.txt"], acts={"A": [act("echo ugly > a.txt")]})
    world.hook("pre-commit", f"touch hook.tmp; grep -q ugly a.txt || exit 0; echo neat > a.txt; exit {exit_code}")
    world.start()
    assert world.show("a.txt") == "neat" and len(world.calls()) == 1
    assert world.landed() == ["A"] and "hook.tmp" not in world.files()


def test_the_users_checkout_index_and_branch_are_untouched(world):
    world.project(files={"a.txt": "old", "b.txt": "old"})
    (
        world.write("a.txt", "staged"),
        world.git("add", "a.txt"),
        world.write("b.txt", "edited"),
        world.write("c.txt", "new"),
    )
    before = world.git("status", "--porcelain", "--branch", "--", ":!projects")
    output = world.start(cwd=world.repo / "projects", env={"GIT_INDEX_FILE": str(world.repo / ".git/index")})

    assert world.git("status", "--porcelain", "--branch", "--", ":!projects") == before
    assert "Uncommitted changes in your checkout are left out (3 files" in output
    assert world.git("diff", "--name-only", "main", BRANCH) == "work/A.txt"


def test_a_checked_out_branch_is_fast_forwarded_but_never_over_the_users_files(world):
    world.project("A", "B").git("checkout", "-qb", BRANCH)
    mine = world.write("work/B.txt", "mine")
    assert "cannot be fast-forwarded" in world.start(code=3)
    assert (world.repo / "work/A.txt").exists() and mine.read_text() == "mine"

    mine.unlink()
    world.start()
    assert world.landed() == ["A", "B"] and len(world.calls("B")) == 1


def test_the_default_branch_is_used_only_when_asked_for(world):
    prd = json.dumps({"branchName": "main", "userStories": [story("A"), story("B")]})
    world.project(files={"projects/p/prd.json": prd})
    assert "Ralph uses ralph/p instead" in world.start("--once", code=3)
    assert world.landed("main") == []
    assert "Merge ralph/p into it" in world.start("--branch", "main", code=2)
    world.git("merge", "-q", BRANCH)
    world.start("--branch", "main")
    assert world.landed("main") == ["A", "B"] and (world.repo / "work/B.txt").exists()


def test_a_repository_without_commits_works_and_its_stories_show_as_unchecked(world):
    world.write(world.prd, json.dumps({"userStories": [story("A")]}))
    assert "unchecked" in world.start()
    assert world.stories()["A"].checked is False and "unchecked" in world.entries()["A"]["notes"]
    for command in ("status", "report"):
        assert "unchecked" in world.ralph(command, "p")
    world.git("merge", BRANCH)
    assert world.files("main") == ["work/A.txt"]


def test_a_persons_commit_during_a_call_is_kept_and_checked(world):
    run = world.project(acts={"A": [HELD]}).spawn_until_busy()
    world.commit_on_branch({"theirs.txt": "x"})
    world.let_go()

    assert run.wait() == 0 and len(world.calls()) == 1
    assert world.git("log", "--format=%s", f"main..{BRANCH}").splitlines() == ["feat: [A] Build A", "By a person"]


def test_a_persons_red_commit_stops_the_run_and_costs_no_attempt(world):
    run = world.project(acts={"A": [HELD]}).spawn_until_busy()
    world.commit_on_branch({"work/theirs.txt": "BROKEN"})
    world.let_go()

    assert run.wait() == 3 and "has new commits" in world.output()
    assert world.stories()["A"].attempts == 0 and "work/A.txt" in world.files("refs/ralph/p/A")


def test_a_merged_branch_goes_on_from_where_the_user_is(world):
    world.project("A", "B").start("--once", code=3)
    world.git("merge", "-q", BRANCH)
    world.commit({"later.txt": "x"})
    world.start()
    assert {"later.txt", "work/A.txt", "work/B.txt"} <= set(world.files())


def test_moved_and_vanished_refs_are_listed_with_their_old_commit(world):
    meddle = f'{WORK}; cd "$REPO"; git branch -f other $(git commit-tree -m x HEAD^{{tree}}); git tag -d v1'
    world.project(permissions="full", acts={"A": [act(meddle)]})
    world.git("branch", "other"), world.git("tag", "v1")
    output, old = world.start(), world.git("rev-parse", "main")[:12]
    assert f"refs/heads/other moved; it was at {old}" in output and f"refs/tags/v1 vanished; it was at {old}" in output


@pytest.mark.parametrize("key", ["url", "pushurl"])
def test_neither_the_agent_nor_a_hook_can_push(world, key):
    remote = str(world.folder / "remote.git")
    push = f"git -C . push origin HEAD:refs/heads/a; sh -c 'git push {remote} HEAD:refs/heads/b'"
    world.project(permissions="full", acts={"A": [act(f"{WORK}; {push}")]}).hook("post-commit", push)
    world.git("init", "-q", "--bare", remote)
    world.git("remote", "add", "origin", remote if key == "url" else "/nowhere")
    world.git("config", f"remote.origin.{key}", remote)
    world.start()
    assert world.git("ls-remote", remote) == ""


def test_clean_removes_worktrees_and_keeps_parked_work(world):
    world.project(acts={"A": [act(say=block("BLOCKED"))]}).start(code=3)
    assert "removed 2 worktrees" in world.ralph("clean")
    assert len(world.git("worktree", "list").splitlines()) == 1
    world.ralph("accept", "p", "A")
    assert "work/A.txt" in world.files()


def test_hooks_have_a_branch_sweep_up_nothing_and_run_from_an_ignored_folder(world):
    world.project(setup=["touch made-by-setup"], files={".gitignore": ".husky/\n"})
    hook = '#!/bin/sh -e\ngit add -A\ngit symbolic-ref --short HEAD > "$NOTES/branch"\n'
    world.write(".husky/_/pre-commit", hook).chmod(0o755)
    world.git("config", "core.hooksPath", ".husky/_")
    world.start()

    assert (world.notes / "branch").read_text() == f"{BRANCH}\n"
    assert world.git("diff", "--name-only", "main", BRANCH) == "work/A.txt"
    assert world.git("branch", "--format=%(refname:short)").split() == ["main", BRANCH]


def test_line_endings_that_git_would_normalise_are_not_the_agents_work(world):
    world.project(files={"a.txt": "old\r\n"}, acts={"A": [act("")]}).write(".gitattributes", "*.txt text\n")
    world.git("add", ".gitattributes")
    world.git("commit", "-qm", "Attributes")
    world.start(code=3)
    assert world.landed() == []


def test_nor_are_they_a_hooks(world):
    world.project(files={"a.txt": "old\r\n"}).write(".gitattributes", "a.txt text\n")
    world.git("add", ".gitattributes")
    world.git("commit", "-qm", "Attributes")
    world.hook("pre-commit", "true")
    world.start()
    assert world.git("diff", "--name-only", "main", BRANCH) == "work/A.txt"


def test_a_submodule_follows_the_branch_and_changes_inside_it_are_left_out(world):
    world.git("config", "--global", "protocol.file.allow", "always")
    world.git("init", "-q", library := str(world.folder / "library"))
    world.git("-C", library, "commit", "-q", "--allow-empty", "-m", "One")
    world.git("submodule", "add", "-q", library, "lib")
    world.project("A", "B", checks=["test ! -e lib/patched"], acts={"B": [act(f"touch lib/patched; {WORK}")]})
    world.start("--once", code=3)
    world.git("merge", "-q", BRANCH)
    world.git("-C", library, "commit", "-q", "--allow-empty", "-m", "Two")
    world.git("submodule", "update", "-q", "--remote")
    world.commit({}, "Bump")

    assert "lib/patched (in a submodule)" in world.start()
    assert world.git("diff", "--name-only", "main", BRANCH) == "work/B.txt"


def test_interrupted_work_is_found_after_the_repository_has_moved(world):
    run = world.project(acts={"A": [HELD, act()]}).spawn_until_busy()
    run.kill(), run.wait()
    world.repo = world.repo.rename(world.folder / "moved")
    world.start()
    assert "half.txt" in world.files() and len(world.git("worktree", "list").splitlines()) == 3
