"""GitHub, through the `gh` that the user has logged in."""

import json
import re
import shutil
import subprocess
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote, urlsplit

from ralph.errors import RalphError
from ralph.process.environment import clean_environment

_SECONDS = 900


class RemoteError(RalphError):
    def __init__(self, command: str, said: str) -> None:
        self.problem = f"`{command}` failed:\n{said}"
        super().__init__(f"{self.problem}\nFix that, and run the same command again.")


class Pull(NamedTuple):
    number: int
    url: str
    head: str
    """Its latest commit."""
    state: str
    """open, closed or merged."""
    body: str
    merged_as: str


def run(folder: Path, *argv: str, stdin: str = "") -> str:
    """In the user's terminal, where git may ask for a passphrase."""
    command = " ".join(argv[:3])
    data = stdin.encode(errors="replace")
    try:
        done = subprocess.run(
            argv, cwd=folder, env=clean_environment(), input=data, capture_output=True, timeout=_SECONDS
        )
    except subprocess.TimeoutExpired as error:
        raise RemoteError(command, str(error)) from error
    if done.returncode:
        raise RemoteError(command, done.stderr.decode(errors="replace").strip())
    return done.stdout.decode(errors="replace")


class GitHub:
    """The repository that has the issues and pull requests, which for a fork is not the one that is pushed to."""

    def __init__(self, folder: Path, push_url: str = "") -> None:
        if not shutil.which("gh"):
            raise RalphError("This needs the GitHub CLI. Install it from https://cli.github.com, then `gh auth login`.")
        self._folder = folder
        self._push_url = push_url
        found = json.loads(run(folder, "gh", "repo", "view", "--json=url,nameWithOwner,defaultBranchRef"))
        self.name: str = found["nameWithOwner"]
        self.default_branch: str = found["defaultBranchRef"]["name"]
        self._host = urlsplit(found["url"]).netloc

    def get(self, path: str, other_repository: str = "") -> Any:
        return json.loads(self._api(f"repos/{other_repository or self.name}/{path}"))

    def every(self, path: str) -> list[Any]:
        """The entries on all pages of a list."""
        lines = self._api(f"repos/{self.name}/{path}", "--paginate", "--jq=.[] | @json").split("\n")
        return [json.loads(line) for line in lines if line]

    def log(self, job: int) -> str:
        """A current gh wants a flag for colours, which an older one does not know."""
        path = f"repos/{self.name}/actions/jobs/{job}/logs"
        try:
            return self._api(path, "--allow-escape-sequences")
        except RemoteError:
            return self._api(path)

    def send(self, method: str, path: str, **fields: object) -> Any:
        answer = self._api(f"repos/{self.name}/{path}", f"--method={method}", "--input=-", stdin=json.dumps(fields))
        return json.loads(answer)

    def query(self, query: str, **variables: object) -> Any:
        """What it gives for `repository(owner: $owner, name: $name)`."""
        owner, name = self.name.split("/")
        request = {"query": query, "variables": {"owner": owner, "name": name, **variables}}
        return json.loads(self._api("graphql", "--input=-", stdin=json.dumps(request)))["data"]["repository"]

    def has_branch(self, branch: str) -> bool:
        return any(
            each["ref"] == f"refs/heads/{branch}" for each in self.get(f"git/matching-refs/heads/{quote(branch)}")
        )

    def pull(self, number: int) -> Pull:
        return _pull(self.get(f"pulls/{number}"))

    def pull_from(self, branch: str) -> Pull | None:
        """The open one, or else the latest. Any stranger's fork may have a branch of the same name."""
        listed = self.get(f"pulls?state=all&per_page=100&head={quote(self._head(branch))}")
        ours = [_pull(found) for found in listed if _origin_of(found) == (self._head_repository, branch)]
        return max(ours, key=lambda pull: (pull.state == "open", pull.number), default=None)

    def open_pull(self, branch: str, **fields: object) -> Pull:
        if self._head_repository != self.name:
            fields["head_repo"] = self._head_repository
        return _pull(self.send("POST", "pulls", head=self._head(branch), **fields))

    def _head(self, branch: str) -> str:
        return f"{self._head_repository.partition('/')[0]}:{branch}"

    @cached_property
    def _head_repository(self) -> str:
        """As GitHub spells it today, since a remote's address outlasts a renaming."""
        named = re.search(r"([\w.-]+/[\w.-]+?)(\.git)?/*$", self._push_url)
        if not named:
            raise RalphError("That remote is no repository on GitHub. Name another with --remote.")
        return str(json.loads(self._api(f"repos/{named[1]}"))["full_name"])

    def _api(self, *args: str, stdin: str = "") -> str:
        return run(self._folder, "gh", "api", *args, f"--hostname={self._host}", stdin=stdin)


def _pull(found: Any) -> Pull:
    state = "merged" if found.get("merged_at") else found["state"]
    merged_as = found["merge_commit_sha"] if state == "merged" else ""
    return Pull(found["number"], found["html_url"], found["head"]["sha"], state, found["body"] or "", merged_as)


def _origin_of(found: Any) -> tuple[str | None, str]:
    """A fork that has been deleted has no name."""
    return (found["head"]["repo"] or {}).get("full_name"), found["head"]["ref"]


def own_words(comment: str) -> str:
    """What it quotes may be anyone's."""
    parts = re.split(r"(?ms)(^```.*?^```)", comment)
    parts[::2] = [re.sub(r"(?m)^ {0,3}>.*\n?", "", prose) for prose in parts[::2]]
    return "".join(parts).strip()
