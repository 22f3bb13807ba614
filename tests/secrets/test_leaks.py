"""No secret in anything that Ralph stores, shows or sends."""

import json

import pytest

from tests.support.world import BRANCH, WORK, act, block

KEY = "sk_test_DUMMY1234567890"
MASKED = "[API_KEY masked by Ralph]"
LEAK = '. ./.env; printf "a = 1\\nkey = $API_KEY\\n" > config.ini'
ENV = f"API_KEY={KEY}\nDEBUG=true\nPORT=3000\nHOST=localhost\nTEST_TOKEN=token-for-tests\n"


def with_secret(world, *stories, **settings):
    files = {".gitignore": ".env\n", ".worktreeinclude": ".env\n", "README": "Use token-for-tests.\n"}
    world.project(*stories, files=files | settings.pop("files", {}), **settings).write(".env", ENV)
    return world


def everything_stored(world):
    """With every object in git, reachable or not."""
    folders = (world.prd.parent, world.home / ".local/state", world.repo / ".git/worktrees")
    files = (path for folder in folders for path in folder.rglob("*") if path.is_file())
    objects = world.git("cat-file", "--batch-all-objects", "--batch-check=%(objectname) %(objecttype)").splitlines()
    texts = [world.git("cat-file", "-p", line.split()[0]) for line in objects]
    return "".join([*texts, *(path.read_text(errors="replace") for path in files)])


@pytest.mark.parametrize("habit", ["", "; git add -A; git commit -qm mine"])
def test_work_with_a_secret_is_sent_back_with_the_place_and_not_the_value(world, habit):
    acts = {"A": [act(LEAK + habit), act("sed -i '/key/d' config.ini")]}
    output = with_secret(world, acts=acts).start()

    assert "API_KEY in config.ini, line 2" in world.calls()[1].prompt
    assert world.show("config.ini") == "a = 1"
    assert KEY not in output + world.calls()[1].prompt + everything_stored(world)


def test_the_mask_does_not_land_either_not_even_if_accepted(world):
    with_secret(world, acts={"A": [act(LEAK), act()]}).start(code=3)
    world.ralph("accept", "p", "A", code=3)
    assert world.landed() == [] and MASKED in world.show("config.ini", "refs/ralph/p/A")
    assert KEY not in everything_stored(world)


def test_a_variable_is_a_secret_too_even_in_a_binary_file(world):
    world.env["DEPLOY_TOKEN"] = KEY
    world.project(acts={"A": [act('printf "\\0$DEPLOY_TOKEN" > cache.db')]})
    world.start_and_see_it_rejected("DEPLOY_TOKEN in cache.db")


def test_so_is_one_that_a_hook_adds_or_that_names_a_file(world):
    with_secret(world, "A", "B", acts={"B": [act('. ./.env; echo x > "$API_KEY.txt"')]}, max_attempts=1)
    world.hook("pre-commit", f"{LEAK}; git add config.ini")
    world.start(code=3)
    reasons = [event["reason"] for event in world.events("AttemptEnded")]
    assert world.landed() == [] and "config.ini, line 2" in reasons[0] and f"the name {MASKED}.txt" in reasons[1]


def test_ordinary_values_and_those_in_the_repository_raise_no_alarm(world):
    with_secret(world, acts={"A": [act("grep -v API_KEY .env > defaults.ini", block(summary="On localhost:3000"))]})
    world.start()
    assert "token-for-tests" in world.show("defaults.ini") and "localhost:3000" in world.git("log", BRANCH)


def test_behind_a_filter_no_mask_lands_and_a_value_that_was_there_stays(world):
    world.git("config", "filter.crypt.clean", "base64")
    world.git("config", "filter.crypt.smudge", "base64 -d")
    files = {".gitattributes": "*.ini filter=crypt\n", "old.ini": f"{KEY}\n"}
    with_secret(world, files=files, acts={"A": [act(f"{LEAK}; echo more >> old.ini"), act()]}).start()

    assert "config.ini: it holds the secret API_KEY" in world.calls()[1].prompt and "config.ini" not in world.files()
    assert world.git("cat-file", "--filters", f"{BRANCH}:old.ini") == f"{KEY}\nmore"


def test_allow_files_lets_a_value_through(world):
    with_secret(world, acts={"A": [act(LEAK)]}, allow_files=["config.ini"]).start()
    assert KEY in world.show("config.ini")


def test_it_is_masked_in_all_that_is_stored_shown_or_sent(world):
    words = f"{'x' * 990} {KEY}"
    acts = {
        "A": [act(f"{WORK}; cat .env; cat .env >&2", block(summary=KEY, learnings=words, patterns=KEY))],
        "B": [act("touch fail"), act("", block("BLOCKED", recommendation=f"It refuses {KEY}"))],
    }
    check = "test ! -e fail || { cat .env; false; }"
    with_secret(world, "A", "B", acts=acts, checks=[check], notify_hooks=['cat >> "$NOTES/events"'])
    shown = world.ralph("hint", "p", f"Try {KEY}") + world.start(code=3)
    for command in ("status", "status --json", "logs", "logs --raw", "report", "report --markdown", "report --html"):
        shown += world.ralph(*command.split(), "p")
    sent = "".join(call.prompt for call in world.calls()) + (world.notes / "events").read_text()

    assert KEY[:9] not in shown + sent + everything_stored(world)
    assert MASKED in world.git("log", BRANCH) and f"API_KEY={MASKED}" in world.calls("B")[1].prompt
    assert world.stories()["B"].reason == f"It refuses {MASKED}"


def test_what_was_stored_before_a_value_was_known_is_masked_when_shown(world):
    world.project(acts={"A": [act("", block("BLOCKED", recommendation=KEY))]}).start(code=3)
    for command in ("report --markdown", "logs --raw"):
        shown = world.ralph(*command.split(), "p", env={"API_KEY": KEY})
        assert "masked by Ralph" in shown and "DUMMY" not in shown


def test_a_message_that_comes_in_pieces_is_masked_whole(world):
    pieces = [f"{block(summary=KEY)}"[start : start + 7] for start in range(0, 200, 7)]
    events = [{"type": "message", "role": "assistant", "content": piece, "delta": True} for piece in pieces]
    events.append({"type": "result", "status": "success", "stats": {"input_tokens": 1, "output_tokens": 1}})
    world.write(world.notes / "events", "".join(json.dumps(event, separators=",:") + "\n" for event in events))
    with_secret(world, agent="gemini").program("gemini", """sh -c 'touch new; cat "$NOTES/events"' --""")
    world.start()
    assert MASKED in world.git("log", BRANCH) and "DUMMY" not in everything_stored(world)


def test_the_state_folder_and_the_logs_are_private_even_if_they_were_not(world):
    folders = [world.home / ".local/state/ralph", world.prd.parent / "logs"]
    with_secret(world)
    for folder in folders:
        folder.mkdir(0o755, parents=True)
    world.start()
    assert not any(path.stat().st_mode & 0o077 for path in (*folders, *folders[1].iterdir()))


def test_files_are_judged_by_their_content(world):
    work = [
        "printf 'API_KEY=made-up-for-tests\\nPORT=3001\\n' > .env.test",
        f"echo APP_KEY=base64:{'1a2B' * 8} > .env.generated",
        "mkdir docs; ln -s ../check.sh docs/inside; ln -s docs folder",
        'ln -s /etc/hostname out; ln -s "$PWD/check.sh" absolute; ln -s "../${PWD##*/}/check.sh" out-and-back',
        "ln -s .git/config into-git; ln -s out through-another",
    ]
    output = world.project(acts={"A": [act("; ".join(work))]}).start()
    assert world.git("diff", "--name-only", "main", BRANCH).split() == [".env.test", "docs/inside", "folder"]
    assert "APP_KEY looks like a real secret" in world.ralph("report", "p") + output
