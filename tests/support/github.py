"""A stand-in for GitHub. The real `gh` reaches it through a socket file, and git through a script in ssh's place."""

import contextlib
import itertools
import json
import re
import shlex
import shutil
import socketserver
import tempfile
import threading
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from tests.support.world import need

UPSTREAM = "acme/shop"
MAX_BODY = 65_536
ME = "owner"
WRITERS = (ME, "writer")
SSH = """#!/bin/sh
for last; do :; done
if [ "$1" = -G ]; then echo "hostname $last"; else cd "{}" && eval "$last"; fi
"""


class Refused(Exception):
    pass


class Pages(list):
    """It is served two entries at a time."""


class GitHub:
    def __init__(self, world):
        self.world = world
        self.pulls, self.threads, self.comments, self.reviews = [], [], [], []
        self.issues = {}
        self.methods = set()
        """Those of the requests so far, beside GraphQL's."""
        self.checks = {}
        """Each commit's check runs."""
        self.refuses_replies = False
        self.log = ""
        self.polls = 0
        self.outages = 0
        self._ids = itertools.count(100)

    def add_remote(self, name, repository):
        self.world.git("init", "-q", "--bare", self.folder(repository))
        self.world.git("remote", "add", name, f"git@github.com:{repository}.git")
        self.world.git("push", "-q", "--no-verify", name, "main")

    def folder(self, repository=UPSTREAM):
        return str(self.world.folder / "github" / f"{repository}.git")

    def tip(self, branch, repository=UPSTREAM):
        return self.world.git(
            "-C", self.folder(repository), "for-each-ref", "--format=%(objectname)", f"refs/heads/{branch}"
        )

    def comment(self, login, body, **fields):
        return self.said(login, body, pullRequestReview={"authorCanPushToRepository": login in WRITERS}, **fields)

    def review(self, login, body):
        may_write = login in WRITERS
        self.reviews.append(self.said(login, body, state="CHANGES_REQUESTED", authorCanPushToRepository=may_write))

    def said(self, login, body, **fields):
        who = {"author": {"login": login}, "viewerDidAuthor": login == ME}
        return {"fullDatabaseId": str(next(self._ids)), "body": body, "state": "SUBMITTED", **who, **fields}

    def thread(self, *comments, path="work/A.txt", line=1, is_resolved=False):
        lists = {"opening": {"nodes": comments[:1]}, "comments": {"nodes": [*comments]}}
        self.threads.append({"isResolved": is_resolved, "path": path, "line": line, **lists})
        return self.threads[-1]["comments"]["nodes"]

    def add_pull(self, repository, branch, **fields):
        number = len(self.pulls) + 1
        head = {"ref": branch, "repo": {"full_name": repository}, "sha": ""}
        url = f"https://github.com/{UPSTREAM}/pull/{number}"
        self.pulls.append({"number": number, "html_url": url, "state": "open", "body": None, **fields, "head": head})
        return self.pulls[-1]

    def add_issue(self, number, body="", *, author=ME, labels=("ralph",), comments=(), blocked_by=(), **fields):
        """Each comment is an author and a text."""
        self.issues[number] = {
            **{"number": number, "title": f"Build {number}", "state": "open", "body": body or None},
            **{"user": {"login": author}, "labels": [{"name": name} for name in labels], "comments": len(comments)},
            "repository_url": f"https://api.github.com/repos/{UPSTREAM}",
            "issue_dependencies_summary": {"total_blocked_by": len(blocked_by)},
            "_comments": [{"user": {"login": login}, "body": text} for login, text in comments],
            "_blockers": blocked_by,
            **fields,
        }

    def merge(self, commit="0" * 40):
        self.pulls[-1].update(state="closed", merged_at="now", merge_commit_sha=commit)

    def answer(self, method, path, query, sent):
        if self.outages:
            self.outages -= 1
            raise Refused(502)
        if len(sent.get("body", "")) > MAX_BODY:
            raise Refused(422)
        if path == "/graphql":
            return {"data": {"repository": self._graphql(sent)}}
        repository, rest = re.fullmatch(r"/repos/([^/]+/[^/]+)/?(.*)", path).groups()
        if not rest:
            return {"full_name": repository}
        if repository == "acme/library":
            return {"state": "open" if rest == "issues/1" else "closed"}
        assert repository == UPSTREAM
        self.methods.add(method)
        if method == "GET" and rest.startswith(("issues", "collaborators")):
            return self._about_issues(rest.split("/"), query)
        return self._rest(method, rest.split("/"), sent)

    def _about_issues(self, parts, query):
        match parts:
            case ["issues"]:
                wanted = (each for each in reversed(self.issues.values()) if each["state"] == query["state"])
                return Pages(each for each in wanted if {"name": query["labels"]} in each["labels"])
            case ["issues", number] if int(number) in self.issues:
                return self.issues[int(number)]
            case ["issues", number, "comments"]:
                return Pages(self.issues[int(number)]["_comments"])
            case ["issues", number, "dependencies", "blocked_by"]:
                return Pages(self.issues[each] for each in self.issues[int(number)]["_blockers"])
            case ["collaborators", login, "permission"] if not login.endswith("[bot]"):
                return {"permission": "write" if login in WRITERS else "read"}
        raise Refused(404)

    def _graphql(self, sent):
        variables = sent["variables"]
        name = f"{variables['owner']}/{variables['name']}"
        if "pullRequest(" not in sent["query"]:
            return {"url": f"https://github.com/{name}", "nameWithOwner": name, "defaultBranchRef": {"name": "main"}}
        start = int(variables["after"] or 0)
        page = {"hasNextPage": start + 2 < len(self.threads), "endCursor": str(start + 2)}
        threads = {"pageInfo": page, "nodes": self.threads[start : start + 2]}
        lists = {"comments": {"nodes": self.comments}, "latestOpinionatedReviews": {"nodes": self.reviews}}
        return {"pullRequest": {"reviewThreads": threads, **lists}}

    def _rest(self, method, parts, sent):
        match method, parts:
            case "GET", ["pulls"]:  # GitHub passes over a filter that it cannot use, so this one has none
                return [self._with_head(pull) for pull in self.pulls]
            case "POST", ["pulls"]:
                owner, branch = sent["head"].split(":")
                repository = sent.get("head_repo", UPSTREAM)
                if not (repository.startswith(f"{owner}/") and self.tip(branch, repository) and self.tip(sent["base"])):
                    raise Refused(422)
                return self._with_head(self.add_pull(repository, branch, **sent))
            case _, ["pulls", number]:
                self.polls += method == "GET"
                self.pulls[int(number) - 1].update(sent)
                return self._with_head(self.pulls[int(number) - 1])
            case "POST", ["pulls", _, "comments", first, "replies"] if not self.refuses_replies:
                threads = (thread["comments"]["nodes"] for thread in self.threads)
                next(each for each in threads if each[0]["fullDatabaseId"] == first).append(
                    self.comment(ME, sent["body"])
                )
                return {}
            case "POST", ["issues", _, "comments"]:
                self.comments.append(self.comment(ME, sent["body"]))
                return {}
            case "GET", ["git", "matching-refs", "heads", *name]:
                return [{"ref": "/".join(["refs/heads", *name])}] if self.tip("/".join(name)) else []
            case "GET", ["commits", commit, "check-runs"]:
                return {"check_runs": self.checks.get(commit, self.checks.get("*", []))}
            case "GET", ["commits", _, "status"]:
                return {"statuses": []}
            case "GET", ["actions", "jobs", _, "logs"]:
                return self.log
        raise Refused(404)

    def _with_head(self, pull):
        head = pull["head"]
        is_ours = head["repo"]["full_name"].partition("/")[0] in ("acme", ME)
        return pull | {
            "head": head | {"sha": self.tip(head["ref"], head["repo"]["full_name"]) if is_ours else "0" * 40}
        }


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        address = urlsplit(self.path)
        sent = json.loads(self._body() or "{}")
        query = dict(parse_qsl(address.query))
        try:
            status, answer = 200, self.server.github.answer(self.command, unquote(address.path), query, sent)
        except Refused as refusal:
            status, answer = refusal.args[0], {"message": "Refused"}
        self.send_response(status)
        if isinstance(answer, Pages):
            page = int(query.get("page", 1))
            if answer[2 * page :]:
                following = f"https://api.github.com{address.path}?{urlencode(query | {'page': page + 1})}"
                self.send_header("Link", f'<{following}>; rel="next"')
            answer = answer[2 * page - 2 : 2 * page]
        self.send_header("Content-Type", "text/plain" if isinstance(answer, str) else "application/json")
        self.end_headers()
        self.wfile.write((answer if isinstance(answer, str) else json.dumps(answer)).encode())

    do_POST = do_PATCH = do_GET

    def _body(self):
        if self.headers["Transfer-Encoding"] != "chunked":
            return self.rfile.read(int(self.headers["Content-Length"] or 0))
        chunks = []
        while size := int(self.rfile.readline().strip() or self.rfile.readline(), 16):
            chunks.append(self.rfile.read(size))
        self.rfile.readline()
        return b"".join(chunks)

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def serving(world):
    need(gh := shutil.which("gh"), "gh")
    world.program("gh", shlex.quote(gh))
    with tempfile.TemporaryDirectory() as folder, socketserver.UnixStreamServer(f"{folder}/api", Handler) as server:
        server.github = GitHub(world)
        world.write(world.home / ".config/gh/config.yml", f'version: "1"\nhttp_unix_socket: {folder}/api\n')
        world.write(world.folder / "bin/ssh", SSH.format(world.folder / "github")).chmod(0o755)
        world.env |= {"GH_TOKEN": "dummy", "GH_NO_UPDATE_NOTIFIER": "1", "GIT_SSH_VARIANT": "simple"}
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server.github
        server.shutdown()
