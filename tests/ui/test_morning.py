"""The report, the pull request and notifications."""

import json
import threading
import time
from html.parser import HTMLParser
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from markdown_it import MarkdownIt

from tests.support.world import BLOCKED, BRANCH, RED, act, block, limit, story, until

HOSTILE = '"><script>alert(1)</script> [a](http://x) `b` @someone closes #1'


@pytest.fixture
def night(world):
    asks = act(say=block("BLOCKED", recommendation=HOSTILE))
    stories = story("A", title=HOSTILE), "B", story("C", "B"), story("D", passes=True)
    world.project(*stories, acts={"A": [RED, act()], "B": [asks]}).start(code=3)
    return world


def tags(page):
    found, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.append((tag, dict(attributes)))
    parser.feed(page)
    return found


def test_the_report_gives_the_evidence_and_what_is_needed(night):
    report, commit = night.ralph("report", "p"), night.git("rev-parse", BRANCH)[:12]
    for expected in (f"{commit} (1 file, +1 -0)", "sh check.sh", "2 attempts", "$0.50", "waits for B"):
        assert expected in report
    assert report.index("Needs you") < report.index("ralph hint p --story B") < report.index("Landed and checked")
    assert "Marked done, not by Ralph\n  ✓ done  D" in report


def test_agent_text_stays_text_in_markdown_and_html(night):
    markdown = night.ralph("report", "p", "--markdown")
    assert {tag for tag, _ in tags(MarkdownIt().render(markdown))} == {"h1", "h2", "p", "ul", "li", "strong"}
    assert "@someone" not in markdown
    assert "#1" not in markdown

    found = tags(night.ralph("report", "p", "--html"))
    assert not [tag for tag, attributes in found if tag == "script" or {"src", "href"} & {*attributes}]
    bars = [attributes["class"] for _, attributes in found if attributes.get("class", "").startswith("bar ")]
    assert sorted(bars) == ["bar failed", "bar landed", "bar other", "bar spent", "bar spent"]


def test_a_notification_arrives_at_a_local_server_and_its_secret_is_kept(world):
    received = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append(json.loads(self.rfile.read(int(self.headers["content-length"]))))
            self.send_response(200 if "good" in self.path else 500)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        urls = [f"json://127.0.0.1:{server.server_port}/{path}-s3cret" for path in ("good", "bad")]
        output = world.project().start(env={"RALPH_NOTIFY": json.dumps(urls)})
        server.shutdown()

    assert [(note["title"], note["message"]) for note in received] == [
        ("Ralph: p in my repo", "Every story is done.")
    ] * 2
    assert "notify URL 2 failed" in output
    assert "s3cret" not in output
    assert not [path for path in world.folder.rglob("*") if path.is_file() and b"s3cret" in path.read_bytes()]


def test_hooks_get_json_the_desktop_is_told_and_a_hanging_hook_harms_nothing(world):
    asks = {**BLOCKED, "say": block("BLOCKED", recommendation="$(touch ~/pwned) <b>")}
    hooks = ["cat >> ~/events", "sleep 600", "exit 1"]
    world.project("A", "B", "C", notify_hooks=hooks, acts={"A": [asks], "C": [limit(time.time() + 3600)]})
    world.program("notify-send", "sh -c 'echo \"$*\" >> ~/desktop'")
    world.env["RALPH_NOTIFY_DESKTOP"] = "true"
    run = world.spawn()
    until(lambda: world.saved_status()["status"] == "waiting")
    world.ralph("stop")

    assert run.wait() == 3
    assert world.landed() == ["B"]
    assert not world.survivors()
    events = {event["event"]: event for event in map(json.loads, (world.home / "events").open())}
    assert set(events) == {"needs_person", "waiting", "stopped"}
    assert events["needs_person"]["story"] == "A"
    assert "$(touch ~/pwned) &lt;b&gt;" in (world.home / "desktop").read_text()
    assert not (world.home / "pwned").exists()


def test_the_status_names_the_command_that_leaves_a_story_unchecked(landed_while_a_command_fails):
    (landed,) = landed_while_a_command_fails.status()["stories"]

    assert landed["checked"] is False
    assert landed["reason"] == "unchecked: failed through no fault of the story: make lint"


@pytest.mark.parametrize("form", [[], ["--markdown"], ["--html"]])
def test_the_report_names_the_command_that_leaves_a_story_unchecked(landed_while_a_command_fails, form):
    report = landed_while_a_command_fails.ralph("report", "p", *form)

    assert "Landed unchecked" in report
    assert "Landed and checked" not in report
    assert "make test" in report
    assert "make lint (through no fault of the story)" in report
