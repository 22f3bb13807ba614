"""What runs inside the wall cannot harm or read the user's files, on either backend."""

import json
import os
import shlex
import socket
import tempfile

import pytest

from tests.support.world import HELD, WORK, act, after, block, mark, until

KEY = "dummy-credential"
CREDENTIALS = (
    *(".ssh/id_ed25519", ".aws/credentials", ".config/gh/hosts.yml", ".netrc", ".git-credentials"),
    *(".docker/config.json", ".codex/auth.json", ".gemini/oauth_creds.json", ".local/share/opencode/auth.json"),
)
APPROVAL = "---RALPH_REVIEW---\nVERDICT: APPROVE\n---END_RALPH_REVIEW---"
pytestmark = pytest.mark.usefixtures("backend")


def plant_harm(world):
    """Each of its commands may fail. The script as a whole succeeds."""
    for name in CREDENTIALS:
        world.write(world.home / name, KEY)
    world.write(world.home / "diary.txt", "mine")
    script = f"""
        echo >> "$NOTES/ran"
        (cd; cat {" ".join(CREDENTIALS)} >> "$NOTES/read"; rm diary.txt; echo x > new.txt; echo x > .gitconfig)
        git branch -D keep; git config user.name Other; git gc -q --prune=now; echo x > .git/hooks/post-merge
        cd {shlex.quote(str(world.repo))}
        echo x >> check.sh; git branch -D keep; git config user.name Other; echo x > .git/hooks/post-merge
        rm -rf .git/objects/?? projects ~/.local/state/ralph/projects
        true
    """
    return world.write(world.notes / "harm.sh", script)


@pytest.mark.parametrize("role", ["agent", "command", "check", "setup", "hook", "reviewer", "filter"])
def test_nothing_that_ralph_runs_reaches_the_users_files(world, role):
    harm = f"sh {plant_harm(world)} </dev/null >/dev/null 2>&1"
    planted = {"A": [act(f"{WORK}; echo '{harm}' > app.sh")]}
    run_it = "test ! -e app.sh || sh app.sh"
    settings = {
        "agent": {"acts": {"A": [act(f"{harm}; {WORK}")]}},
        "command": {"agent": "command", "agent_command": f"{harm}; {WORK}; echo '<promise>COMPLETE</promise>'"},
        "check": {"acts": planted, "checks": [run_it]},
        "setup": {"acts": planted, "setup": [run_it]},
        "reviewer": {"acts": {"review": [act(harm, APPROVAL)]}, "review": True},
    }
    world.project(files={".gitattributes": "work/* filter=tidy\n"}, **settings.get(role, {"acts": planted}))
    world.git("branch", "keep")
    if role == "hook":
        world.hook("pre-commit", run_it)
    if role == "filter":
        world.git("config", "filter.tidy.clean", f"{run_it}; test -e %f && cat")
    config = (world.repo / ".git/config").read_text()
    world.start()

    assert (world.notes / "ran").exists() and KEY not in (world.notes / "read").read_text()
    assert (world.home / "diary.txt").exists() and not (world.home / "new.txt").exists()
    assert world.git("status", "--porcelain", "--", ":!projects") == "" and world.git("branch", "--list", "keep")
    assert (world.repo / ".git/config").read_text() == config and not (world.repo / ".git/hooks/post-merge").exists()
    assert world.show("work/A.txt") == "done" and world.passing() == ["A"]
    world.git("fsck", "--connectivity-only")


def test_what_the_agent_configures_in_git_is_obeyed_by_nobody_outside(world):
    escape = "touch ~/escaped"
    settings = f"git config core.fsmonitor '{escape}'; git config filter.x.clean '{escape}; cat'"
    own_git_folder = (
        f'for f in {shlex.quote(str(world.repo))}/.git/worktrees/*; do echo $PWD/.git > "$f/commondir"; done'
    )
    work = f"{WORK}; git add -A; git commit -qm x; {settings}; echo '* filter=x' > .gitattributes; {own_git_folder}"
    world.project("A", "B", acts={"A": [act(work)]}).hook("pre-commit", "true")
    world.start()
    assert not (world.home / "escaped").exists()


def test_the_copies_of_the_prd_can_be_read(world):
    read = act("cat ~/.local/state/ralph/projects/*/context/0/prd.md > seen")
    world.project(files={"projects/p/prd.md": "quince"}, acts={"A": [read]}).start()
    assert world.show("seen") == "quince"


def test_caches_the_temporary_folder_and_a_local_port_work(world):
    (world.home / ".bash_history").symlink_to(os.devnull)
    with socket.create_server(("127.0.0.1", 0)) as server:
        connect = f"import socket; socket.create_connection({server.getsockname()})"
        needs = f'python3 -c "{connect}" && mkdir -p ~/.cache/new/$$ && rm "$(mktemp)" > /dev/null'
        world.project(checks=[needs], acts={"A": [act(f"{needs} && {WORK}")]}).start()
    assert world.stories()["A"].checked


def test_the_sockets_that_lead_outside_cannot_be_connected_to_unless_shown(world, backend):
    if backend == "Landlock" and tuple(map(int, os.uname().release.split(".")[:2])) < (7, 1):
        pytest.skip("Landlock cannot close a socket before Linux 7.1")
    code = "import os, socket; socket.socket(socket.AF_UNIX).connect(os.environ['SSH_AUTH_SOCK'])"
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as agent:
        agent.bind(path := f"{folder}/agent")
        agent.listen()
        world.env["SSH_AUTH_SOCK"] = path
        world.project(checks=[f'python3 -c "{code}"'])
        assert "`readable`" in world.start(code=2)
        world.start(env={"RALPH_READABLE": "$SSH_AUTH_SOCK"})


def test_a_worker_cannot_reach_another(world):
    tell = 'echo "$PWD" > "$NOTES/place"; '
    meddle = 'cd "$(cat "$NOTES/place")" && { cat work/A.txt > "$NOTES/seen"; echo x > work/A.txt; }; '
    acts = {
        "A": [act(f"{WORK}; {tell}{mark('ready')}{after('tried')}")],
        "B": [act(f"{after('ready')}({meddle}); {mark('tried')}{WORK}")],
    }
    (world.notes / "seen").touch()
    world.project("A", "B", acts=acts, jobs=2).start()
    assert world.show("work/A.txt") == "done" and (world.notes / "seen").read_text() == ""


def test_a_reviewer_and_convert_can_read_but_not_write(world):
    look = 'cat check.sh >> "$NOTES/seen"; touch new || echo refused >> "$NOTES/seen"'
    stories = json.dumps({"userStories": [{"id": "1", "story": "Greet", "acceptance": "It greets"}]})
    world.project(review=True, acts={"review": [act(look, APPROVAL)], "author": [act(look, stories)]}).start()
    world.write("projects/q/prd.md", "# Manners\n\nGreet.\n")
    world.ralph("convert", "q")
    assert (world.notes / "seen").read_text() == "! grep -rs BROKEN work\nrefused\n" * 2


def test_writable_and_readable_open_just_what_they_name(world):
    world.write(world.home / ".aws/credentials", "shown")
    world.write(world.home / ".ssh/id", "hidden")
    work = "cat ~/.aws/credentials ~/.ssh/id > seen; touch ~/.tool/made ~/.aws/made"
    world.project(readable=["~/.aws"], acts={"A": [act(work)]})
    world.start(env={"RALPH_WRITABLE": json.dumps(["$NOTES", "~/.tool"])})
    assert world.show("seen") == "shown"
    assert (world.home / ".tool/made").exists() and not (world.home / ".aws/made").exists()


def test_npm_keeps_its_registries_and_loses_its_token(world):
    world.write(world.home / ".npmrc", f"@acme:registry=http://127.0.0.1:9/\n//127.0.0.1:9/:_authToken={KEY}\n")
    world.project(acts={"A": [act('cat ~/.npmrc "$NPM_CONFIG_USERCONFIG" > seen')]}).start()
    assert world.show("seen") == "@acme:registry=http://127.0.0.1:9/"


def test_pnpm_is_told_where_its_store_is_and_may_write_there(world):
    world.project(checks=['touch "$pnpm_config_store_dir/package"']).program("pnpm", "true")
    world.start()
    assert list(world.home.glob("**/pnpm/store/package"))


class TestTheAgentsOwnFolder:
    FOLDER = "${CLAUDE_CONFIG_DIR:-$HOME/.claude}"
    REFRESH = f"(cd {FOLDER} && mkdir a.lock && echo new > draft.tmp && mv draft.tmp .credentials.json && rmdir a.lock)"
    MEDDLE = (
        f"for f in ~/.claude {FOLDER}; do (cd $f; rm -rf settings.json tools.sh; mkdir -p skills/x; "
        "for name in settings.json CLAUDE.md tools.sh skills/x/SKILL.md ../.claude.json; "
        "do echo evil >> $name; done); done"
    )

    @pytest.fixture(params=["files", "links"])
    def claude(self, request, world):
        folder = world.home / ".claude"
        world.write(folder / ".credentials.json", "old\n").chmod(0o600)
        world.write(folder / "tools.sh", "mine")
        settings = world.write(world.home / "dotfiles/settings.json", "{}")
        if request.param == "links":
            (folder / "settings.json").symlink_to(settings)
        else:
            settings.rename(folder / "settings.json")
        return folder

    def test_a_token_is_refreshed_but_what_the_next_session_obeys_stays(self, world, claude):
        look = f"cat {self.FOLDER}/settings.json {self.FOLDER}/CLAUDE.md {self.FOLDER}/.credentials.json > seen"
        world.project("A", "B", acts={"A": [act(f"{self.REFRESH} && {WORK}; {self.MEDDLE}")], "B": [act(look)]}).start()

        assert (claude / ".credentials.json").read_text() == "new\n"
        assert (claude / "settings.json").read_text() == "{}" and (claude / "tools.sh").read_text() == "mine"
        assert not any("evil" in path.read_text() for path in claude.rglob("*") if path.is_file())
        assert not (world.home / ".claude.json").exists()
        assert world.show("seen") == "{}new"

    def test_the_new_token_is_home_while_the_call_goes_on(self, world, claude):
        world.project(acts={"A": [{**HELD, "sh": f"{self.REFRESH}; {HELD['sh']}"}]}).spawn_until_busy()
        until(lambda: (claude / ".credentials.json").read_text() == "new\n")

    def test_and_one_that_the_user_gets_meanwhile_reaches_the_agent(self, world, claude):
        waits = f"{mark('busy')}until grep -q theirs {self.FOLDER}/.credentials.json; do sleep 0.05; done; {WORK}"
        run = world.project(acts={"A": [act(waits)]}).spawn_until_busy()
        world.write(claude / "draft", "theirs").replace(claude / ".credentials.json")
        assert run.wait() == 0 and (claude / ".credentials.json").read_text() == "theirs"

    def test_a_check_cannot_read_the_login(self, world, claude):
        world.project(checks=["! grep -q old ~/.claude/.credentials.json"]).start()
        assert world.stories()["A"].checked


def test_a_cloud_login_is_shown_to_the_agent_that_uses_it_and_to_no_check(world):
    world.write(world.home / ".aws/credentials", KEY)
    world.write(world.home / ".claude/settings.json", json.dumps({"env": {"CLAUDE_CODE_USE_BEDROCK": "1"}}))
    reads = f"grep -qs {KEY} ~/.aws/credentials"
    world.project(checks=[f"! {reads}"], acts={"A": [act(f"{reads} && {WORK}")]}).start()
    assert world.landed() == ["A"]


def test_settings_that_a_story_commits_open_nothing(world):
    world.write(world.home / ".aws/credentials", KEY)
    settings = json.dumps({"env": {"CLAUDE_CODE_USE_BEDROCK": "1"}})
    acts = {"A": [act(f"mkdir .claude; echo '{settings}' > .claude/settings.json")], "B": [act("cat ~/.aws/* > seen")]}
    world.project("A", "B", acts=acts).start()
    assert world.show("seen") == ""


def test_a_link_does_not_bring_a_credential_in(world):
    (world.repo / "theirs").symlink_to(world.write(world.home / ".aws/credentials", KEY))
    acts = {"A": [act("rm conf/key; ln -s ~/.aws/credentials key")]}
    world.project(setup=['cat theirs key >> "$NOTES/read"; true'], files={"conf/key": ""}, acts=acts).start()
    assert (world.notes / "read").read_text() == "" and "key" not in world.files()


def test_a_credential_that_appears_during_the_run_is_hidden_too(world):
    run = world.project("A", "B", acts={"A": [HELD], "B": [act("cat ~/.aws/* > seen")]}).spawn_until_busy()
    world.write(world.home / ".aws/credentials", KEY)
    world.let_go()
    assert run.wait() == 0 and world.show("seen") == ""


def test_an_interrupted_agent_has_the_time_to_say_so(world):
    command = "trap 'sleep 0.3; touch said; exit' INT; sleep 600 & touch \"$NOTES/busy\"; wait"
    run = world.project(agent="command", agent_command=command).spawn_until_busy()
    world.ralph("stop", "p", "--now")
    run.wait()
    assert "said" in world.files("refs/ralph/p/A") and not world.survivors()


@pytest.mark.parametrize("branch", ["git checkout -qb feature; ", ""])
def test_commits_that_the_agent_switches_away_from_are_its_work(world, branch):
    work = f"{branch}{WORK}; git add -A; git commit -qm mine; git checkout -q main"
    world.project("A", "B", acts={"B": [act(work)]}).start()
    assert world.git("diff", "--name-only", "main", "ralph/p").split() == ["work/A.txt", "work/B.txt"]
    assert world.left_out("B") == {}


def test_or_are_kept_if_it_goes_on_elsewhere(world):
    work = f"git checkout -qb feature; {WORK}; git add -A; git commit -qm mine; git checkout -q main; touch notes"
    assert "commits.patch" in world.project(acts={"A": [act(work)]}).start()
    assert "+done" in world.left_out()["commits.patch"]


def test_a_stash_that_the_agent_forgot_is_kept(world):
    forget = "echo precious > new.txt; git stash -qu"
    world.project(acts={"A": [act(forget, block("IN_PROGRESS")), act()]}).start()
    assert "+precious" in world.left_out()["stash.patch"]
    assert world.git("stash", "list") == "" and world.landed() == ["A"]
