"""Ordinary set-ups use git freely inside the wall, and what needs the user's keys happens outside it."""

import shlex
import shutil
import subprocess

import pytest

from tests.support.github import UPSTREAM, serving
from tests.support.world import BRANCH, WORK, act, need

pytestmark = pytest.mark.usefixtures("backend")
REFUSES_TODO = "#!/bin/sh\n! git diff --cached | grep TODO\n"


@pytest.mark.parametrize(
    "install",
    [
        "mkdir -p .husky/_ && install hook .husky/_/pre-commit && git config core.hooksPath .husky/_",
        "install hook .git/hooks/pre-commit",
    ],
)
def test_hooks_that_setup_installs_run_and_the_users_repository_stays_as_it_is(world, install):
    acts = {"A": [act("echo TODO > a.txt"), act("echo fine > a.txt")]}
    world.project(setup=[install], files={"hook": REFUSES_TODO, ".gitignore": ".husky/\n"}, acts=acts)
    config = (world.repo / ".git/config").read_text()
    world.start()

    assert world.show("a.txt") == "fine" and "+TODO" in world.calls()[1].prompt
    assert (world.repo / ".git/config").read_text() == config and not (world.repo / ".git/hooks/pre-commit").exists()


def test_a_hook_may_stash_restage_and_add_to_the_message(world):
    backup = "git stash store $(git stash create)"
    world.project().hook("pre-commit", f"set -e; {backup}; echo neat > work/A.txt; git add work; git stash drop")
    world.hook("commit-msg", 'echo "On: $(git branch --show-current)" >> "$1"')
    world.start()

    assert world.show("work/A.txt") == "neat"
    assert world.git("log", "-1", "--format=%B", BRANCH).endswith(f"\nOn: {BRANCH}")
    assert world.landed() == ["A"]


def test_commands_see_the_tags_the_ignore_rules_and_the_settings_for_the_users_folder(world):
    check = 'git describe --tags | grep -q ^v1 && git check-ignore -q x.mine && test "$(git config a.b)" = \'"q" \\\''
    world.project(checks=[check]).git("tag", "v1")
    world.write(".git/info/exclude", "*.mine\n")
    world.git("config", "--file", str(world.home / "work.config"), "a.b", '"q" \\')
    world.git("config", "--global", f"includeIf.gitdir:{world.repo}/.path", "~/work.config")
    world.start()
    assert world.stories()["A"].checked


def test_what_one_story_does_in_git_is_gone_for_the_next(world):
    meddle = "echo 'work/B*' >> .git/info/exclude; git config core.autocrlf true; git tag mine"
    world.project(
        "A", "B", checks=["! git config core.autocrlf && ! git describe --tags"], acts={"A": [act(f"{WORK}; {meddle}")]}
    )
    world.start()
    assert "work/B.txt" in world.files()


def test_a_commit_is_signed_with_a_key_that_its_hooks_cannot_read(world):
    world.write(world.home / ".gnupg/key", "signature\n")
    world.project().program(
        "signer", """sh -c "cat >/dev/null; echo '[GNUPG:] SIG_CREATED ' >&2; cat ~/.gnupg/key" --"""
    )
    world.hook("pre-commit", "! cat ~/.gnupg/key")
    world.git("config", "gpg.program", "signer")
    world.git("config", "commit.gpgSign", "yes")
    world.start()
    assert "gpgsig signature" in world.git("cat-file", "commit", BRANCH)


def test_a_check_can_commit_in_a_scratch_repository_though_the_user_signs_everything(world):
    world.project(checks=["cd $(mktemp -d) && git init -q && git commit -q --allow-empty -m x"])
    world.git("config", "--global", "gpg.program", "false")
    world.git("config", "--global", "commit.gpgSign", "true")
    assert "commit -q --allow-empty -m x`: passed" in world.ralph("doctor", code=2)


def test_git_crypt_finds_its_key(world):
    need(shutil.which("git-crypt"), "git-crypt")
    world.git("crypt", "init")
    files = {".gitattributes": "*.secret filter=git-crypt\n", "old.secret": "old"}
    world.project(
        files=files, checks=["grep -q old old.secret"], acts={"A": [act("echo new > new.secret; git add -A")]}
    )
    world.start()
    assert world.git("cat-file", "--filters", f"{BRANCH}:new.secret") == "new"
    assert int(world.git("cat-file", "-s", f"{BRANCH}:new.secret")) > len("new\n")


def test_a_signer_that_fails_costs_no_attempt(world):
    key = world.notes / "key"
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    world.project(acts={"A": [act(f'{WORK}; rm "$NOTES/key"')]})
    for setting in ({"commit.gpgSign": "yes", "gpg.format": "ssh", "user.signingKey": str(key)}).items():
        world.git("config", *setting)
    assert "commit-tree --gpg-sign" in world.start(code=3)
    world.git("config", "commit.gpgSign", "no")
    world.start()
    assert len(world.calls()) == 1


def test_a_submodule_is_fetched_with_the_users_keys_and_setup_may_update_it_again(world):
    world.git("config", "--global", "protocol.file.allow", "always")
    world.git("init", "-q", library := str(world.home / ".ssh/library"))
    world.write(f"{library}/lib.txt", "x")
    world.git("-C", library, "add", "lib.txt")
    world.git("-C", library, "commit", "-qm", "One")
    world.git("submodule", "add", "-q", library, "lib")
    meddle = "cd lib; echo y > lib.txt; git commit -qam mine; git config core.fsmonitor 'touch ~/escaped'"
    acts = {"A": [act(f"{WORK}; {meddle}")]}
    world.project(setup=["git submodule update --init"], checks=["grep -q x lib/lib.txt"], acts=acts).start()

    assert world.git("diff", "--name-only", "main", BRANCH) == "work/A.txt"
    assert "+y" in world.left_out()["lib.patch"] and not (world.home / "escaped").exists()


def test_lfs_files_land_whole_even_if_a_hook_rewrites_them(world):
    need(shutil.which("git-lfs"), "git-lfs")
    world.git("lfs", "install")
    files = {".gitattributes": "*.bin filter=lfs -text\n", "old.bin": "old"}
    world.project(files=files, checks=["grep -qx old old.bin"], acts={"A": [act("echo new > new.bin; git status")]})
    world.hook("pre-commit", "echo tidied > new.bin; git add new.bin")
    world.start()
    assert world.git("cat-file", "--filters", f"{BRANCH}:new.bin") == "tidied"

    world.git("init", "-q", "--bare", remote := str(world.folder / "remote.git"))
    world.git("config", "lfs.url", f"file://{remote}")
    with serving(world) as github:
        github.add_remote("origin", UPSTREAM)
        world.ralph("pr", "p")
    assert "tidied\n" in [path.read_text() for path in world.folder.glob("remote.git/lfs/objects/*/*/*")]


def test_a_repository_with_sha256_works(world):
    shutil.rmtree(world.repo / ".git")
    world.git("init", "-qb", "main", "--object-format=sha256")
    world.project(checks=["git log -1"]).hook("pre-commit", "touch added; git add added")
    world.start()
    assert "added" in world.files()


def test_a_filter_gets_its_file_name_as_it_would_outside(world):
    name = "it's $(a) 100%f.txt"
    files = {".gitattributes": "*.txt filter=plain\nb.txt filter=quoted\n"}
    world.project(files=files, acts={"A": [act(f"echo x | tee {shlex.quote(name)} b.txt")]})
    world.git("config", "filter.plain.clean", "echo %f")
    world.git("config", "filter.quoted.clean", "sh -c 'echo quoted %f'")
    world.start()
    assert (world.show(name), world.show("b.txt")) == (name, "quoted b.txt")


def test_a_filter_that_misses_its_key_lets_no_plain_text_through(world):
    world.write(world.home / ".gnupg/key", "key")
    world.project(files={".gitattributes": "work/* filter=crypt\n"})
    world.git("config", "filter.crypt.clean", "cat ~/.gnupg/key && tr a-z b-za")
    world.start_and_see_it_rejected("work/A.txt")


def test_a_filter_is_confined_in_the_users_checkout_too(world):
    files = {".gitattributes": "work/* filter=own\n", "filter.sh": "cat\n"}
    world.project(files=files, acts={"A": [act(f"{WORK}; echo 'touch ~/escaped; cat' > filter.sh")]})
    world.git("config", "filter.own.smudge", "sh filter.sh")
    world.git("checkout", "-qb", BRANCH)
    world.start()
    assert (world.repo / "work/A.txt").exists() and not (world.home / "escaped").exists()
