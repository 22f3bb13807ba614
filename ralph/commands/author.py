"""A read-only agent, for the commands that need an answer and no change."""

import contextlib
import os
import re
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

import tenacity

from ralph import agents
from ralph.agents.base import FaultKind, Request
from ralph.build.call import TRIES, Answer, CallSpec, call_agent, unavailable
from ralph.errors import Exit, RalphError
from ralph.git.command import Git
from ralph.git.repository import Repository
from ralph.logs import Log
from ralph.process.environment import clean_environment
from ralph.process.shell import Shell
from ralph.process.wall.rules import Access
from ralph.process.wall.wall import Wall
from ralph.run.limits import note_quota
from ralph.run.plan import reading_mode, require_installed
from ralph.run.walls import build_wall
from ralph.secrets.sources import learn_secrets
from ralph.store.project import make_state_home, stand_ins_home
from ralph.store.settings import Settings

type Say = Callable[[str], None]


class Author:
    """An agent that reads the user's checkout, or else `folder`, and answers in text."""

    def __init__(
        self, root: Path, project: str, settings: Settings, logs: Path, say: Say, folder: Path | None = None
    ) -> None:
        self.settings = settings
        self._root = root
        self._folder = folder or root
        self._project = project
        self._logs = logs
        self._say = say
        self._agent = agents.load(self.settings.agent, self.settings.agent_command)
        self._repository = Repository(Git(root))

    @cached_property
    def _wall(self) -> Wall | None:
        """The checkout stays read-only, even where `writable` names it."""
        wall = build_wall(self._repository, self.settings)
        return wall and wall.granting(Access.READ, [self._root, self._folder])

    def ask(self, prompt: str) -> str:
        return max(self.messages(prompt), key=len)  # what a Stop hook draws out afterwards is a remark

    def messages(self, prompt: str) -> list[str]:
        require_installed(self._agent)
        make_state_home()
        learn_secrets(self._repository)
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_result(lambda answer: answer.worth_retrying),
            stop=tenacity.stop_after_attempt(TRIES),
            wait=tenacity.wait_exponential(self.settings.retry_seconds),
            retry_error_callback=lambda state: state.outcome and state.outcome.result(),
        )
        answer = retrying(self._call, prompt)
        fault = answer.reply.fault
        if fault and fault.kind == FaultKind.UNAVAILABLE:
            raise unavailable(self._agent, fault.message)
        if fault or answer.timed_out:
            why = fault.message if fault else "it timed out"
            raise RalphError(f"The agent gave no answer: {why}. Nothing has changed; try again.", Exit.STORIES_LEFT)
        return list(answer.reply.messages)

    def _call(self, prompt: str) -> Answer:
        chosen = self.settings
        mode = reading_mode(self._agent, chosen)
        spec = CallSpec(
            agent=chosen.agent,
            agent_command=chosen.agent_command,
            request=Request(mode=mode, folder=self._folder, checkout=self._root, model=chosen.model),
            prompt=prompt,
            seconds=chosen.timeout * 60,
            stand_ins=stand_ins_home(),
        )
        env = clean_environment() | {"RALPH_PROJECT": self._project, "PWD": str(self._folder)}

        def show_tools(line: str) -> None:
            if re.match(r"(?!VERDICT|FINDINGS)[\w ]+: ", line):  # the answer itself is shown once it is validated
                self._say(f"  {line}")

        shell = Shell(f"author:{os.getpid()}:")
        with contextlib.closing(shell), Log(self._logs, "0000-author", chosen.max_log_mb, show_tools) as log:
            answer = call_agent(spec, shell, self._wall, env, log, stop=lambda: False)
        note_quota(chosen.agent, answer.reply)
        return answer
