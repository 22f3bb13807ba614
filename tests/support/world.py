"""A real repository, a home folder and a scripted agent, with the real `ralph` run on them."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

SUPPORT = Path(__file__).parent
WEB_TOOLS = SUPPORT.parents[1] / ".cache/web/node_modules"
TEST_RUNNERS = SUPPORT.parents[1] / ".cache/runners/node_modules"
CARGO = shutil.which("cargo")
RUSTUP_HOME = os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup"))
RALPH = [sys.executable, "-P", "-m", "ralph"]
WORK = 'mkdir -p work && echo done > "work/$RALPH_STORY_ID.txt"'
BROKEN = 'mkdir -p work && echo BROKEN > "work/$RALPH_STORY_ID.txt"'
BRANCH = "ralph/p"


def block(status="COMPLETE", **fields):
    lines = [f"{key.upper()}: {value}" for key, value in {"status": status, **fields}.items()]
    return "\n".join(["---RALPH_STATUS---", *lines, "---END_RALPH_STATUS---"])


COMPLETE = block()


def act(sh=WORK, say=COMPLETE, *, events=(), error=None, linger=0, exit=0, cost=0.25, **result):
    """One call: emit `events`, run `sh`, answer `say` (None: no answer), wait `linger` seconds, exit."""
    result = {"total_cost_usd": cost, **result}
    return {"sh": sh, "say": say, "events": events, "error": error, "linger": linger, "exit": exit, "result": result}


def verdict(word, findings=""):
    return act("", f"---RALPH_REVIEW---\nVERDICT: {word}\nFINDINGS: {findings}\n---END_RALPH_REVIEW---")


def limit(resets_at):
    event = {"type": "rate_limit_event", "rate_limit_info": {"status": "rejected", "resetsAt": resets_at}}
    return act("", "You've hit your 5-hour limit", events=[event], error="rate_limit", api_error_status=429, exit=1)


RED = act(BROKEN)
CRASH = act("echo 'TypeError: boom' >&2", None, exit=1)
OUTAGE = act("", "API Error: 529 Overloaded", error="server_error", api_error_status=529, exit=1, cost=0)
BLOCKED = act("echo begun > begun.txt", block("BLOCKED", recommendation="Provide the deploy key"))
# Leaves half of its work, says so, and waits until the test lets it go on.
HELD = act(f'echo half > half.txt; touch "$NOTES/busy"; until [ -e "$NOTES/go" ]; do sleep 0.05; done; {WORK}')


def after(name):
    """For an act: waits until another has come to `mark(name)`."""
    return f'until [ -e "$NOTES/{name}" ]; do sleep 0.03; done; '


def mark(name):
    return f'touch "$NOTES/{name}"; '


def after_landing(name):
    return f"until git -C \"$REPO\" log {BRANCH} | grep -q 'Story: {name}'; do sleep 0.05; done; "


def story(name, *needs, **fields):
    return {
        "id": name,
        "title": f"Build {name}",
        "acceptanceCriteria": [f"{name} works"],
        "dependsOn": list(needs),
        "passes": False,
        "notes": "",
        **fields,
    }


def package(scripts=None, **fields):
    return json.dumps({"scripts": scripts or {}, **fields})


def as_0_1_0_had_it(status):
    """Without the keys that are newer."""
    stories = [{key: value for key, value in entry.items() if key != "evidence"} for entry in status["stories"]]
    older = {key: value for key, value in status.items() if key not in ("repository", "base", "tips")}
    return older | {"stories": stories}


def need(present, what):
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is missing")


def until(condition, seconds=40, pause=0.03):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(pause)
    return result


class World:
    def __init__(self, folder):
        self.folder = folder.resolve()
        self.repo, self.home = self.folder / "my repo", self.folder / "home"
        self.prd = self.repo / "projects/p/prd.json"
        self.notes = self.folder / "notes"
        """Where a test and what runs inside the wall can signal to each other."""
        self.notes.mkdir(exist_ok=True)
        self.env = {
            "REPO": str(self.repo),
            "NOTES": str(self.notes),
            "RALPH_WRITABLE": str(self.notes),
            "PATH": f"{self.folder}/bin:{Path(sys.executable).parent}:/usr/local/bin:/usr/bin:/bin",
            "HOME": str(self.home),
            "LANG": "C.UTF-8",
            "TERM": "xterm-256color",
            "RALPH_NOTIFY_DESKTOP": "false",
        }
        self._processes = []
        self.program("claude", shlex.join([sys.executable, "-S", "-E", str(SUPPORT / "agent.py"), str(self.folder)]))
        self.write(self.home / ".gitconfig", "[user]\nname = Test\nemail = test@example.com\n")
        self.script()
        self.repo.mkdir()
        self.git("init", "-qb", "main")

    def project(self, *stories, files=None, acts=None, **settings):
        """Commits a project `p` with these stories, and a check that fails on the word BROKEN."""
        settings = {"checks": ["sh check.sh"], "retry_seconds": 0.01, **settings}
        lines = (f"{key} = {json.dumps(value)}\n" for key, value in settings.items() if value is not None)
        entries = [story(entry) if isinstance(entry, str) else entry for entry in stories or ["A"]]
        self.script(acts)
        self.commit(
            {
                "ralph.toml": "".join(lines),
                "check.sh": "! grep -rs BROKEN work\n",
                "projects/p/prd.json": json.dumps({"userStories": entries}, indent=2) + "\n",
                **(files or {}),
            }
        )
        return self

    def script(self, acts=None):
        self.write(self.folder / "script.json", json.dumps({"*": [act()], **(acts or {})}))

    def program(self, name, command):
        self.write(self.folder / "bin" / name, f'#!/bin/sh\nexec {command} "$@"\n').chmod(0o755)

    def without(self, *programs):
        """Takes them off the PATH."""
        (others := self.folder / "others").mkdir()
        system = [Path("/usr/local/bin"), Path("/usr/bin")]
        for name, path in {path.name: path for folder in system[::-1] for path in folder.iterdir()}.items():
            if name not in programs:
                (others / name).symlink_to(path)
        self.env["PATH"] = f"{self.folder}/bin:{Path(sys.executable).parent}:{others}"

    def with_node(self, *programs):
        """Node.js wherever this machine has it, offline, and these programs of those that `make test` installs."""
        for name in ("node", "npm", "npx", *programs):
            installed = os.pathsep.join(str(folder / ".bin") for folder in (WEB_TOOLS, TEST_RUNNERS))
            found = shutil.which(name, path=installed if name in programs else None)
            need(found, name)
            (self.folder / "bin" / name).unlink(missing_ok=True)
            (self.folder / "bin" / name).symlink_to(found)
        self.env |= {"npm_config_offline": "true", "npm_config_audit": "false", "npm_config_update_notifier": "false"}
        return self

    def with_cargo(self):
        need(CARGO, "cargo")
        self.env |= {"PATH": f"{self.env['PATH']}:{Path(CARGO).parent}", "RUSTUP_HOME": RUSTUP_HOME}
        return self

    def with_browser(self, *programs):
        chrome = shutil.which("chromium") or shutil.which("google-chrome")
        need(chrome, "Chromium")
        self.env["CHROME_PATH"] = chrome
        return self.with_node("playwright-cli", *programs)

    def hook(self, name, body):
        self.write(f".git/hooks/{name}", f"#!/bin/sh\n{body}\n").chmod(0o755)

    def write(self, path, text):
        path = self.repo / path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    def commit(self, files, message="Start"):
        for path, text in files.items():
            self.write(path, text)
        self.git("add", "-A")
        self.git("commit", "-qm", message, "--no-verify")

    def commit_on_branch(self, files, message="By a person"):
        folder = self.folder / "elsewhere"
        self.git("worktree", "add", "-q", str(folder), BRANCH)
        for path, text in files.items():
            self.write(folder / path, text)
        self.git("-C", str(folder), "add", "-A")
        self.git("-C", str(folder), "commit", "-qm", message)
        self.git("worktree", "remove", str(folder))

    def on_the_branch(self, line):
        """As a person would, in a checkout of their own."""
        self.sh(f"git worktree add -q ../elsewhere {BRANCH}; cd ../elsewhere; {line}")
        self.git("worktree", "remove", "--force", "../elsewhere")

    def with_remote(self):
        self.sh(
            "git init -q --bare -b main ../remote.git; git remote add origin ../remote.git; git push -qu origin main"
        )
        return self

    def clone(self, *options):
        """And goes on in that clone."""
        clone = Path(tempfile.mkdtemp(dir=self.folder))
        self.git("clone", "-q", *options, ".", str(clone))
        return self.move_to(clone)

    def move_to(self, repo):
        self.prd = repo / self.prd.relative_to(self.repo)
        self.repo = repo
        self.env["REPO"] = str(repo)
        return self

    def sh(self, line):
        done = subprocess.run(["sh", "-ec", line], cwd=self.repo, env=self.env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    def git(self, *args):
        done = subprocess.run(["git", *args], cwd=self.repo, env=self.env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def ralph(self, *args, code=0, cwd=None, env=None, command=RALPH):
        """What it printed, on both streams."""
        done = subprocess.run(
            [*command, *args],
            cwd=cwd or self.repo,
            env=self.env | (env or {}),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=150,
        )
        output, self.code = done.stdout.decode(errors="replace"), done.returncode
        assert code is None or done.returncode == code, f"exit {done.returncode}:\n{output}"
        assert 'Traceback (most recent call last):\n  File "<frozen runpy>' not in output, output
        assert "bug in Ralph" not in output, output
        return output

    def start(self, *args, **options):
        return self.ralph("start", "p", *args, **options)

    def spawn(self, *args, command=RALPH):
        with (self.folder / "output.txt").open("ab") as output:
            process = subprocess.Popen(
                [*command, *(args or ("start", "p"))],
                cwd=self.repo,
                env=self.env,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            )
        self._processes.append(process)
        return process

    def spawn_until_busy(self, *args, **options):
        process = self.spawn(*args, **options)
        until((self.notes / "busy").exists)
        return process

    def let_go(self):
        (self.notes / "go").touch()

    def output(self):
        return (self.folder / "output.txt").read_text()

    def status(self, name="p"):
        return json.loads(self.ralph("status", name, "--json"))

    def states(self, state):
        """The ids of the stories that are in it."""
        return [entry["id"] for entry in self.status()["stories"] if entry["state"] == state]

    def saved_status(self):
        path = self.prd.with_name("status.json")
        return json.loads(path.read_text()) if path.exists() else {"status": None}

    def stories(self):
        return {entry["id"]: SimpleNamespace(**entry) for entry in self.saved_status()["stories"]}

    def entries(self):
        return {entry["id"]: entry for entry in json.loads(self.prd.read_text())["userStories"]}

    def passing(self):
        return [name for name, entry in self.entries().items() if entry["passes"]]

    def events(self, kind):
        path = self.prd.with_name("journal.jsonl")
        lines = path.read_text().splitlines(keepends=True) if path.exists() else []
        return [json.loads(line) for line in lines if f'"event": "{kind}"' in line and line.endswith("}\n")]

    def calls(self, role=None):
        path = self.notes / "calls.jsonl"
        calls = [SimpleNamespace(**json.loads(line)) for line in path.open()] if path.exists() else []
        return [call for call in calls if role in (None, call.role)]

    def landed(self, branch=BRANCH):
        return self.git("log", "--reverse", "--format=%(trailers:key=Ralph-Story,valueonly)", branch).split()

    def files(self, revision=BRANCH):
        return self.git("ls-tree", "-r", "--name-only", revision).splitlines()

    def show(self, path, revision=BRANCH):
        return self.git("show", f"{revision}:{path}")

    def passes_in_a_fresh_clone(self, line, revision=BRANCH):
        clone = tempfile.mkdtemp(dir=self.folder)
        self.git("clone", "-q", "--no-checkout", ".", clone)
        self.git("-C", clone, "checkout", "-q", "--detach", self.git("rev-parse", revision))
        return subprocess.run(["sh", "-c", line], cwd=clone, env=self.env, capture_output=True).returncode == 0

    def start_and_see_it_rejected(self, reason):
        """One attempt, which ends for this reason and not by an error."""
        self.start("--once", code=3)
        assert self.landed() == []
        assert reason in self.events("AttemptEnded")[0]["reason"]

    def left_out(self, story="A"):
        """The copies of what was not committed, by their paths."""
        folders = list(self.home.glob(f".local/state/ralph/projects/*/left-out/{story}"))
        files = (path for folder in folders for path in folder.rglob("*") if path.is_file())
        return {str(path.relative_to(folders[0])): path.read_text(errors="replace") for path in files}

    def survivors(self):
        """What this world's runs started and is still alive: it descends from them, so it has their HOME."""
        found = []
        for process in psutil.process_iter(["environ", "status"]):
            if (process.info["environ"] or {}).get("HOME") == str(self.home) and process.info["status"] != "zombie":
                found.append(process)
        return found

    def close(self):
        self.let_go()
        for process in self._processes:
            process.kill()
            process.wait()
