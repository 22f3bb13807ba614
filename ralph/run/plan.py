"""Everything about a run that can be settled, or refused, before anything is changed."""

import os
import shutil
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from ralph import agents, files
from ralph.agents.base import Agent, Mode
from ralph.checks.required import RequiredChecks
from ralph.errors import Exit, RalphError
from ralph.git.command import Git
from ralph.git.repository import Repository
from ralph.git.untracked import IMPORT
from ralph.landing.ledger import Ledger
from ralph.prd import lint
from ralph.prd.background import background
from ralph.prd.folder import MARKDOWN
from ralph.prd.source import staleness
from ralph.process.environment import clean_environment
from ralph.process.supervisor import MARKER
from ralph.process.wall.wall import Wall
from ralph.run.walls import build_wall, require_narrow_network
from ralph.secrets.sources import learn_secrets
from ralph.store import config, locks, settings
from ralph.store.events import Circuit, Purpose
from ralph.store.project import Project, worktrees_home
from ralph.store.settings import Settings
from ralph.store.state import State
from ralph.store.status import missing
from ralph.store.trust import exact_advice
from ralph.store.view import View, branch_for
from ralph.text import some


@dataclass
class Plan:
    project: Project
    settings: Settings
    repository: Repository
    view: View
    branch: str
    instructions: str
    builders: list[Agent]
    """The agent, then its fallback."""
    reviewers: list[Agent]
    calls_agents: bool
    """Without that, only work that a person has accepted is landed."""
    overrides: dict[str, Any]
    notices: list[str] = field(default_factory=list)
    only: Collection[str] | None = None
    """The stories and chores that the run is for, if it is not for all."""

    @property
    def all_agents(self) -> list[Agent]:
        return self.builders + self.reviewers

    @cached_property
    def wall(self) -> Wall | None:
        return build_wall(self.repository, self.settings)

    @cached_property
    def background(self) -> dict[str, str]:
        """Without what is still as `ralph new` wrote it."""
        paths = self.project.companions(self.view.document.documents())
        # A stray byte in a design document is no reason to refuse the plan.
        documents = [files.read_leniently(path) for path in paths if path.suffix.lower() in MARKDOWN]
        unfilled = background({}, [files.template("prd.md")]) if documents else {}
        found = background(self.view.document.fields, documents)
        return {topic: text for topic, text in found.items() if text != unfilled.get(topic)}

    @cached_property
    def outer_instructions(self) -> list[str]:
        """Those in the folders above the checkout, unless they are above the worktrees too."""
        folders = [folder for folder in self.project.root.parents if not worktrees_home().is_relative_to(folder)]
        paths = [folder / name for folder in reversed(folders) for name in ("CLAUDE.md", "CLAUDE.local.md")]
        texts = []
        for path in paths:  # grows by what they import
            texts.append(files.read_if_there(path).decode("utf-8-sig", "replace").strip())
            paths += {files.real(path.parent / name) for name in IMPORT.findall(texts[-1])} - set(paths)
        return list(filter(None, texts))

    def agents_for(self, purpose: Purpose) -> list[Agent]:
        return self.builders if purpose == Purpose.WORK else self.reviewers

    def starting_point(self) -> str | None:
        """As things stand, without a look at what a crash may have left. None before the first commit."""
        return starting_point(self.repository.git, self.view.ledger, self.view.state)

    def required_checks(self) -> RequiredChecks:
        return self.view.state.required.for_new_run(self.settings.checks, self.view.document.proposed_checks)

    def require_startable(self, *, after_reset: bool = False) -> None:
        if pid := locks.live_pid(self.project):
            raise locks.already_running(self.project, pid)
        self.repository.require_identity()
        self._require_the_stories_on_a_new_branch()
        wall = self.wall
        if not self.calls_agents or all(story.done for story in self.view.document.stories):
            return
        with exact_advice(self.project):
            self.view.document.require_no_doubt()
        circuit = self.view.state.circuit
        if circuit.state == Circuit.OPEN and not circuit.until and not after_reset:
            raise RalphError(
                f"The circuit breaker of {self.project.name} is open: {circuit.reason}\n"
                f"The log is {self.project.shown(self.project.logs / circuit.log)}.log. Fix the cause, then run "
                f"`ralph start {self.project.argument} --reset`.",
                Exit.CIRCUIT_OPEN,
            )
        for agent in self.all_agents:
            require_installed(agent)
            if wall and self.settings.allow_hosts:
                require_narrow_network(agent, wall)

    def _require_the_stories_on_a_new_branch(self) -> None:
        """Asked before the journal names that branch, after which the stories would count as missing."""
        run = self.view.state.run
        if not run or run.branch == self.branch or not self.repository.git.resolve(f"refs/heads/{run.branch}"):
            return
        if gone := missing(self.view.document, self.view.state):
            way = f"Make it with `git branch {self.branch} {run.branch}`"
            if self.view.ledger.tips.own:
                way = f"Merge {run.branch} into it"
            raise RalphError(
                f"{some(gone)} landed on {run.branch}, and {self.branch} lacks that. "
                f"{way}, or go on with `--branch {run.branch}`."
            )

    def require_login(self) -> None:
        """For a run that starts out of sight. In a terminal, the first call says the same as soon."""
        agent = self.builders[0]
        if not any(map(os.environ.get, agent.key_variables)) and agent.logged_in(self.project.root) is False:
            raise logged_out(agent)


def make_plan(project: Project, flags: dict[str, Any], *, calls_agents: bool = True) -> Plan:
    chosen = settings.load(project.root, project.folder, flags)
    repository = Repository(Git(project.root, clean_environment() | {MARKER: f"{project.key}:git:"}))
    learn_secrets(repository)
    view = View(project, chosen.branch)
    branch = chosen.branch or branch_for(project, view.document)
    if branch != view.branch:
        view = View(project, branch)
    builders = [agents.load(name, chosen.agent_command) for name in (chosen.agent, chosen.fallback) if name]
    plan = Plan(
        project,
        chosen,
        repository,
        view,
        branch=branch,
        instructions=files.read_text(project.prompt) if project.prompt else files.template("PROMPT.md"),
        builders=builders,
        reviewers=[agents.load(chosen.review_agent, chosen.agent_command)] if chosen.review_agent else builders,
        calls_agents=calls_agents,
        overrides=_overrides(chosen, config.gather(project.root, project.folder, flags)),
        notices=[*lint.notices(view.document), *staleness(project.prd, view.document)],
    )
    if not chosen.branch and (named := view.document.branch) not in ("", branch):
        plan.notices.append(
            f"The PRD names the default branch, {named}. Ralph uses {branch} instead; `--branch {named}` insists."
        )
    repository.require_usable(plan.branch)
    if calls_agents:
        _require_honoured(plan)
    stories = view.document.stories
    if chosen.jobs > 1 and len(stories) > 1 and not any(story.depends_on or story.stage for story in stories):
        plan.notices.append("The PRD declares no dependencies, so its stories are taken as independent.")
    return plan


def plan_as_before(view: View, only: Collection[str], flags: dict[str, Any], *, calls_agents: bool = True) -> Plan:
    """For these stories or chores alone, as the last run would have done them."""
    plan = make_plan(view.project, flags_as_before(view) | flags, calls_agents=calls_agents)
    plan.only = only
    return plan


def flags_as_before(view: View) -> dict[str, Any]:
    """For a command that goes on from the last run: on its branch, under its checks, and within its budgets."""
    project, run = view.project, view.state.run
    if not run:
        return {}
    # Release 0.1.0 recorded no overrides, and ended with failing checks only under --allow-red.
    earlier = run.overrides
    if earlier is None:
        earlier = {"allow_red": True} if view.state.red else {}
    given_now = {key for key, given in config.gather(project.root, project.folder).items() if not given.is_from_file}
    return {key: value for key, value in earlier.items() if key not in given_now} | {"branch": run.branch}


def _overrides(chosen: Settings, given: dict[str, config.Given]) -> dict[str, Any]:
    """The settings that no file holds. A variable that has nothing to do with the checks may hold a secret."""
    checking = (
        "checks",
        "setup",
        "check_timeout",
        "allow_red",
        "commit_subject",
        "permissions",
        "writable",
        "readable",
    )
    keys = [key for key, each in given.items() if each.is_a_flag or (key in checking and not each.is_from_file)]
    return {key: getattr(chosen, key) for key in keys if key not in ("branch", "max_iterations", "wait")}


def starting_point(git: Git, ledger: Ledger, state: State) -> str | None:
    """A branch that never got a story goes on from where the user is."""
    tip = ledger.start
    if ledger.places:
        return tip
    head = git.resolve("HEAD")
    return (
        head
        if not tip or (head and (state.first_ready or not ledger.tips.local) and git.is_ancestor(tip, head))
        else tip
    )


def require_installed(agent: Agent) -> None:
    if not shutil.which(agent.program):
        raise RalphError(f"`{agent.program}` is not on PATH. Install it: {agent.install}", Exit.AGENT_UNAVAILABLE)
    if problem := agent.too_old():
        raise RalphError(f"`{agent.program}` is too old: {problem}. Update it: {agent.install}", Exit.AGENT_UNAVAILABLE)


def logged_out(agent: Agent) -> RalphError:
    return RalphError(f"{agent.name} is not logged in. To log in, {agent.login}.", Exit.AGENT_UNAVAILABLE)


def reading_mode(agent: Agent, chosen: Settings) -> Mode:
    """Inside the wall any agent is read-only, since its folder is."""
    if Mode.READ in agent.modes:
        return Mode.READ
    if chosen.permissions not in agent.modes:
        raise RalphError(
            f"Ralph cannot keep the agent {agent.name!r} read-only without its wall. "
            'Set permissions = "sandbox", or "full" to run it all the same.'
        )
    return Mode(chosen.permissions)


def _require_honoured(plan: Plan) -> None:
    chosen = plan.settings
    for agent in plan.builders:
        if chosen.permissions not in agent.modes:
            choices = " or ".join(f'permissions = "{mode}"' for mode in agent.modes if mode != Mode.READ)
            raise RalphError(
                f'The agent {agent.name!r} has no way to honour permissions = "{chosen.permissions}", and Ralph '
                f"will not run it with wider rights unasked. Set {choices} in ralph.toml."
            )
    for agent in plan.reviewers:
        reading_mode(agent, chosen)
    for agent in plan.all_agents:
        if (chosen.max_cost or chosen.max_story_cost) and not agent.reports_cost:
            raise RalphError(
                f"The agent {agent.name!r} reports no cost, so Ralph cannot hold it to max_cost or max_story_cost. "
                "Remove those, and use --max-time or --max-iterations."
            )
