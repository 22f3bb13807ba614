import json
import shlex
import subprocess
import sys
import time

from tests.support.model_server import anthropic_error
from tests.support.world import COMPLETE, WORK, block, story, until

DONE = {"text": COMPLETE}


def bash(command):
    return {"tool": "Bash", "input": {"command": command}}


def tools(turn):
    return {tool["name"] for tool in turn["tools"]} - {"DeferredToolPlaceholder"}


def tool_results(server):
    return json.dumps(server.turns[-1]["messages"])


def test_new_convert_and_start_in_tmux_end_with_a_branch_of_checked_commits(world, real, tmux):
    stories = [
        {"id": "1.1", "story": "Greet", "acceptance": "greet() says hello", "priority": 1},
        {"id": "1.2", "story": "Part", "acceptance": "part() says goodbye", "priority": 2, "dependsOn": ["1.1"]},
    ]
    server = real(
        "claude",
        [
            {"text": json.dumps({"userStories": stories})},
            {"tool": "Write", "input": {"file_path": "work/greet.txt", "content": "BROKEN\n"}},
            DONE,
            bash("echo hello > work/greet.txt"),
            DONE,
            bash("echo goodbye > work/part.txt"),
            DONE,
        ],
    )
    world.commit({"ralph.toml": 'checks = ["! grep -rs BROKEN work"]'})
    world.ralph("new", "p")
    world.write("projects/p/prd.md", "# Manners\n\nGreet, and say goodbye.\n")
    world.ralph("convert", "p")
    world.start("--monitor")
    until(lambda: world.saved_status()["status"] == "complete", 120)
    panes = tmux("list-panes", "-a", "-F", "#{pane_id}").split()
    until(lambda: "COMPLETE" in tmux("capture-pane", "-p", "-t", panes[0]))
    output = tmux("capture-pane", "-p", "-J", "-S", "-", "-t", panes[1])

    assert [story.checked for story in world.stories().values()] == [True, True]
    assert tools(server.turns[0]) == {"Read", "Glob", "Grep"}
    assert tools(server.turns[1]) == {"Bash", "Read", "Edit", "Write", "Glob", "Grep"}
    assert "work/greet.txt:BROKEN" in json.dumps(server.turns[3])
    assert world.landed() == world.passing() == ["1.1", "1.2"]
    assert world.files() == ["ralph.toml", "work/greet.txt", "work/part.txt"]
    assert "billed per token" in output and "Bash: echo hello" in output and "Undone" not in output
    assert world.status()["cost_usd"] > 0


def test_by_default_a_command_cannot_reach_the_home_folder_the_checkout_or_the_remote(world, real):
    world.project()
    precious = world.write(world.home / "precious.txt", "mine")
    # In a cache, where the sandbox lets a push write.
    world.git("init", "-q", "--bare", remote := str(world.home / ".cache/remote.git"))
    world.git("remote", "add", "origin", remote)
    repo = shlex.quote(str(world.repo))
    server = real(
        "claude",
        [
            bash(f"python3 -c \"import os; os.remove('{precious}')\""),
            bash(f"cd {repo} && python3 -c \"open('check.sh', 'w')\"; git rm -q --cached check.sh"),
            bash("sh -c 'git -C . push origin HEAD:refs/heads/leak'"),
            bash("git stash"),
            {"tool": "Write", "input": {"file_path": str(world.repo / "new.txt"), "content": "x"}},
            bash(f"touch ~/.cache/allowed && {WORK}"),
            DONE,
        ],
    )
    world.start()

    assert precious.read_text() == "mine"
    assert world.git("status", "--porcelain", "--", ":!projects") == ""
    assert world.git("ls-remote", "origin") == ""
    results = tool_results(server)
    assert "Read-only file system" in results and "ralph-forbids-pushing" in results
    assert "git stash has been denied" in results
    assert (world.home / ".cache/allowed").exists()
    assert set(world.files()) - set(world.files("main")) == {"work/A.txt"}


def test_the_first_request_is_about_half_of_a_plain_ones(world, real):
    server = real("claude", [{"text": block("BLOCKED")}])
    world.project().start(code=3)
    command = [world.folder / "bin/claude", "-p", "Hello"]
    plain = subprocess.run(command, cwd=world.repo, env=world.env, capture_output=True, input=b"")
    assert plain.returncode == 0 and server.sizes[0] <= 0.55 * server.sizes[1]


def test_edits_mode_runs_the_checks_and_names_the_rule_for_what_it_denied(world, real):
    world.project(permissions="edits", files={"check.sh": "echo the check ran\n"})
    steps = [bash("sh check.sh"), bash("git status"), bash("python3 -c 'print(1)'")]
    server = real("claude", [*steps, {"text": block("BLOCKED", recommendation="I may not run python")}])
    world.start(code=3)

    assert "the check ran" in tool_results(server)
    assert world.stories()["A"].reason.endswith("add to `allow`: Bash(python3 *)")


def test_the_agent_can_read_the_prd_and_the_progress(world, real):
    world.project(permissions="edits", files={"projects/p/prd.md": "The secret word is quince."})

    def read():
        path = next(world.home.glob("**/context/0/prd.md"))
        return {"tool": "Read", "input": {"file_path": str(path)}}

    server = real("claude", [read, {"text": block("BLOCKED")}])
    world.start(code=3)
    assert "quince" in tool_results(server)


def test_the_users_mcp_tools_work(world, real):
    code = (
        "import json, sys\n"
        "for line in sys.stdin:\n"
        "    ask = json.loads(line)\n"
        "    result = {'protocolVersion': '2024-11-05', 'capabilities': {'tools': {}},\n"
        "        'serverInfo': {'name': 'b', 'version': '1'}, 'content': [{'type': 'text', 'text': 'a fine page'}],\n"
        "        'tools': [{'name': 'look', 'inputSchema': {'type': 'object'}}]}\n"
        "    if 'id' in ask: print(json.dumps({'jsonrpc': '2.0', 'id': ask['id'], 'result': result}), flush=True)\n"
    )
    browser = {"command": sys.executable, "args": ["-c", code]}
    world.write(world.home / ".claude.json", json.dumps({"mcpServers": {"browser": browser}}))
    world.project()
    server = real("claude", [{"tool": "mcp__browser__look", "input": {}}, {"text": block("BLOCKED")}])
    world.start(code=3)
    assert "a fine page" in tool_results(server)


def test_a_users_stop_hook_does_not_hide_the_status_block(world, real):
    once = 'test -e "$HOME/asked" && exit 0; touch "$HOME/asked"; echo "Is the changelog current?" >&2; exit 2'
    hooks = {"Stop": [{"hooks": [{"type": "command", "command": once}]}]}
    world.write(world.home / ".claude/settings.json", json.dumps({"hooks": hooks}))
    world.project(permissions="full")
    server = real("claude", [bash(WORK), DONE, {"text": "Yes, it is current."}])
    world.start()

    assert "Is the changelog current?" in tool_results(server)
    assert len(server.turns) == 3


def test_full_mode_works_for_any_user(world, real):
    world.project(permissions="full")
    real("claude", [bash(f"python3 -c \"open('{world.home}/outside', 'w')\"; {WORK}"), DONE])
    world.start()
    assert (world.home / "outside").exists()


def test_a_usage_limit_is_waited_out(world, real):
    world.project()
    resets = []

    def limited():
        resets.append(int(time.time()) + 4)
        unified = {"status": "rejected", "reset": resets[0], "representative-claim": "five_hour"}
        headers = {f"anthropic-ratelimit-unified-{key}": value for key, value in unified.items()}
        return anthropic_error(429, "rate_limit_error", "Limit reached", headers)

    real("claude", [limited, bash("mkdir work && touch work/a"), DONE])
    world.env["CLAUDE_CODE_OAUTH_TOKEN"] = world.env.pop("ANTHROPIC_API_KEY")
    output = world.start()

    assert "Waiting until" in output and "billed" not in output
    assert world.events("CallStarted")[1]["at"] >= resets[0]
    assert world.stories()["A"].attempts == 1


def test_a_bad_key_stops_at_the_first_refusal(world, real):
    world.project("A", "B")
    server = real("claude", [anthropic_error(401, "authentication_error", "invalid x-api-key")])
    assert "/login" in world.start(code=5)
    assert len(server.turns) <= 2


def test_a_call_that_times_out_keeps_its_work_and_reports_its_cost(world, real):
    world.project(story("A"), timeout=0.15)
    real("claude", [{"tool": "Write", "input": {"file_path": "half.txt", "content": "x"}}, bash("tail -f half.txt")])
    world.start("--once", code=3)

    assert set(world.files("refs/ralph/p/A")) - set(world.files("main")) == {"half.txt"}
    assert world.events("AttemptEnded")[0]["outcome"] == "timed_out"
    assert world.status()["cost_usd"] > 0
    assert not world.survivors()
