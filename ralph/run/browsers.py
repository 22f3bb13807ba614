"""Finding the machine's Chrome, fetching the tool that drives it, and proving that both work inside the wall."""

import asyncio
import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path

import platformdirs

from ralph.checks.browser import COMMAND, Browser
from ralph.checks.check import CheckSpec, check
from ralph.checks.results import Excerpt
from ralph.ecosystems import how_to_install
from ralph.errors import Cancelled
from ralph.files import delete, exclusively
from ralph.git.repository import Repository
from ralph.process.environment import clean_environment
from ralph.process.worker import Worker
from ralph.run.specs import Specs
from ralph.store.event_store import EventStore
from ralph.store.project import state_home
from ralph.store.settings import Settings
from ralph.text import one_line, some

PACKAGE = "@playwright/cli@0.1.27"
_NAMES = (
    *("google-chrome", "google-chrome-stable", "chromium", "chromium-browser", "chrome"),
    *(f"/Applications/{name}.app/Contents/MacOS/{name}" for name in ("Google Chrome", "Chromium")),
)
_PICTURE = '"$RALPH_ARTIFACTS/proof.png"'
_PROOF = f"{COMMAND} open about:blank && {COMMAND} screenshot --filename={_PICTURE} && rm {_PICTURE}"
_SECONDS = 120


class NoBrowser(Exception):
    """Says why, and the fix."""


class Browsers:
    """Looks for one when it is first needed, and once only."""

    def __init__(self, repository: Repository, settings: Settings, specs: Specs, store: EventStore) -> None:
        self._repository = repository
        self._settings = settings
        self._specs = specs
        self._store = store
        self._looking = asyncio.Lock()
        self._has_looked = False
        self._found: Browser | None = None

    async def provide(self, stories: Sequence[str], worker: Worker) -> Browser | None:
        async with self._looking:
            if not self._has_looked:
                try:
                    arguments = (self._repository, self._settings, self._specs, worker)
                    self._found = await asyncio.to_thread(working_browser, *arguments)
                except NoBrowser as problem:
                    self._store.notice(without_a_browser(stories, str(problem)))
                self._has_looked = True
        return self._found


def without_a_browser(stories: Sequence[str], problem: str) -> str:
    return f"There is no browser for {some(stories)}, so what needs one will be marked as unverified. {problem}"


def what_is_lacking(settings: Settings) -> str:
    """As far as can be told without running anything."""
    if settings.allow_hosts:
        return "With allow_hosts, the agent's own sandbox keeps it from a browser."
    if not _chromes():
        if named := os.environ.get("CHROME_PATH"):
            return f"CHROME_PATH is {named}, which is no program. Correct it."
        return "Install Chrome or Chromium (`sudo apt install chromium`), or name it in CHROME_PATH."
    if not (shutil.which(COMMAND) or shutil.which("npm")):
        return f"Playwright, which drives it, needs npm. {how_to_install('npm')}."
    return ""


def working_browser(repository: Repository, settings: Settings, specs: Specs, worker: Worker) -> Browser:
    if lacking := what_is_lacking(settings):
        raise NoBrowser(lacking)
    tools = None if shutil.which(COMMAND) else _install(worker)
    room = specs.room(repository.empty_commit(), with_setup=False)
    failures = []
    for chrome in _chromes():
        browser = Browser(chrome=chrome, tools=tools)
        trial = room.model_copy(update={"browser": browser, "included": [], "setup": [_PROOF], "seconds": _SECONDS})
        failure = check(CheckSpec(room=trial, checks=[]), worker).setup_failure
        if not failure:
            worker.log.say(f"The browser works: {chrome}")
            return browser
        said = re.findall(r"\[err\] (.*)", failure.output) or re.findall(r"\bError: (.*)", failure.output)
        failures.append(f"{chrome} does not start{failure.wall_note} ({one_line(' '.join(said) or failure.output)}).")
    raise NoBrowser(f"{failures[0]} Name one that does in CHROME_PATH; a snap cannot start inside the wall.")


def _chromes() -> list[Path]:
    if named := os.environ.get("CHROME_PATH"):
        return [Path(found).absolute() for found in [shutil.which(named)] if found]
    installed = (Path(found).absolute() for found in map(shutil.which, _NAMES) if found)
    playwrights = platformdirs.user_cache_path("ms-playwright").glob("chromium-*/chrome-linux*/chrome")
    return [*dict.fromkeys(installed), *sorted(playwrights)[-1:]]


def _install(worker: Worker) -> Path:
    """Outside the wall, which hides the registry's token. None of the package's scripts runs."""
    folder = state_home() / "tools" / PACKAGE.removeprefix("@").replace("/", "-")
    draft = folder.with_name("draft")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with exclusively(folder.with_name(".lock")):
        if folder.exists():
            return folder
        worker.log.say(f"Fetching {PACKAGE} with npm, once, to drive the browser.")
        delete(draft)
        draft.mkdir()
        argv = ["npm", "install", "--ignore-scripts", "--no-audit", "--no-fund", "--prefix", str(draft), PACKAGE]
        output = Excerpt()
        ended = worker.shell.run(argv, draft, clean_environment(), output.add, seconds=_SECONDS, stop=worker.stop)
        if ended.stopped:
            raise Cancelled
        if ended.code:
            raise NoBrowser(f"npm cannot fetch Playwright ({one_line(output.text(), 200)}). Run `npm i -g {PACKAGE}`.")
        return draft.rename(folder)
