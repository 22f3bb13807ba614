"""The agent cannot edit its judge."""

import json
import shlex

import pytest

from tests.support.world import BROKEN, HELD, WORK, act, story, until

SECRET = "K=a1B2c3D4e5F6g7H8i9J0k1"


@pytest.mark.parametrize(
    "damage",
    [
        """sed -i.x 's/"passes": false/"passes": true/' PRD""",
        "echo '{\"userSto' > PRD",
        "rm PRD",
        'rm -r "$(dirname PRD)"',
        """echo '{"userStories": [{"id": "A", "title": "Build A", "passes": true}]}' > PRD""",
    ],
)
def test_damage_to_the_prd_is_put_right(world, damage):
    damage = damage.replace("PRD", shlex.quote(str(world.prd)))
    acts = {"A": [act(f"{WORK}; {damage}")]}
    output = world.project("A", story("B", "A"), story("C", "B"), acts=acts, permissions="full").start()

    assert "Restored prd.json" in output
    assert world.landed() == world.passing() == ["A", "B", "C"]
    assert bool(list(world.prd.parent.glob("prd.json.*.bak"))) == (not damage.startswith("rm"))


def test_flags_set_just_before_a_crash_are_not_believed_either(world):
    run = world.project("A", "B", acts={"A": [HELD, act()]}).spawn_until_busy()
    world.prd.write_text(world.prd.read_text().replace("false", "true"))
    run.kill(), run.wait()

    assert world.status()["stories_complete"] == 0
    world.start()
    assert world.landed() == ["A", "B"]


def test_a_persons_edits_are_taken_up_even_from_a_stale_editor(world):
    run = world.project("A", "B", "C", acts={"B": [HELD]}).spawn_until_busy()
    stale = [story("A"), story("B"), story("C", title="Build C better", priority=2), story("D", priority=1)]
    world.write(world.prd, json.dumps({"userStories": stale}))
    world.let_go()

    assert run.wait() == 0
    assert world.landed() == ["A", "B", "D", "C"] and "Build C better" in world.calls("C")[0].prompt


def test_settings_and_a_storys_checks_are_fixed_at_the_start(world):
    run = world.project("A", story("B", checks=["false"]), acts={"A": [HELD]}, max_attempts=1).spawn_until_busy()
    world.write(world.prd, json.dumps({"userStories": [story("A"), story("B"), story("C")]}))
    world.write("ralph.toml", "checks = []\n")
    world.script({"C": [act(BROKEN)]})
    world.let_go()
    assert run.wait() == 3 and world.landed() == ["A"]


def test_protected_paths_are_put_back_before_the_checks_and_the_agent_is_told(world):
    edits = "rm ralph.toml spec/a.md; echo x > spec/new.md; echo x >> projects/p/prd.json"
    acts = {"A": [act(f"{BROKEN}; {edits}; git commit -qam mine"), act()]}
    world.project(protect=["spec/**"], files={"spec/a.md": "x"}, acts=acts).start()

    assert world.git("diff", "--name-only", "main", "ralph/p") == "work/A.txt"
    for told in ("ralph.toml (protected)", "work/A.txt:BROKEN"):
        assert told in world.calls()[1].prompt


def test_a_check_script_that_the_story_itself_adds_is_its_own_to_edit(world):
    acts = {"A": [act("echo false > new.sh"), act("echo true > new.sh")]}
    world.project(checks=["test ! -e new.sh || sh new.sh"], acts=acts).start()
    assert world.show("new.sh") == "true"


def test_secrets_symlinks_and_large_files_are_kept_but_not_committed(world):
    key = "printf -- '-----BEGIN RSA PRIVATE KEY-----\\nabc' > deploy.pem"
    work = f"{key}; echo {SECRET} | tee .env .env.example; ln -s /etc link; ln -s /usr wanted"
    work += "; head -c 20000 /dev/zero > big"
    acts = {"A": [act(f"{WORK}; {work}; git add -A; git commit -qm mine")]}
    output = world.project(max_file_mb=0.01, allow_files=["wanted"], acts=acts).start()

    assert world.git("diff", "--name-only", "main", "ralph/p").split() == [".env.example", "wanted", "work/A.txt"]
    assert next(world.home.glob("**/left-out/A/.env")).read_text() == f"{SECRET}\n"
    assert "deploy.pem (a private key)" in output and "big (over" in world.ralph("report", "p")


def test_a_forged_journal_line_marks_nothing_done(world):
    run = world.project("A", "B", acts={"A": [HELD]}).spawn_until_busy()
    with world.prd.with_name("journal.jsonl").open("a") as journal:
        print(json.dumps({"v": 1, "event": "Landed", "story": "B"}), file=journal)
    world.let_go()
    until(lambda: run.poll() is not None)
    assert world.landed() == ["A", "B"]
