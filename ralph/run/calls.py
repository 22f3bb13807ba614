"""Calling an agent within an attempt: through the gate, on the books, and again after a passing fault."""

import time
from pathlib import Path

from ralph.agents.base import Agent, FaultKind, Mode, Reply, Request
from ralph.build.call import TRIES, Answer, call, despite_passing_faults
from ralph.git.branch import AGENT
from ralph.process.command_line import placed_commands
from ralph.run.limits import Go
from ralph.run.plan import reading_mode
from ralph.run.run import AttemptFailed, Job
from ralph.store.events import CallEnded, CallStarted, Circuit, Outcome, Purpose
from ralph.text import duration, money

RUNNERS = (
    *(
        "npm",
        "npx",
        "pnpm",
        "yarn",
        "bun",
        "uv",
        "poetry",
        "pip install",
        "pytest",
        "python -m pytest",
        "python3 -m pytest",
        "ruff",
    ),
    *("mypy", "python manage.py", "composer", "php artisan", "vendor/bin/phpunit", "vendor/bin/pest", "cargo"),
    *("go", "make", "bundle", "bin/rails", "mvn", "./gradlew", "dotnet", "mix"),
    *(f"git {verb}" for verb in ("status", "diff", "log", "show", "blame", "grep", "ls-files", "rev-parse")),
)


def committer(job: Job) -> str:
    return f"{AGENT} {job.run.project.name} {job.log.path.name.partition('-')[0]}"


def consult(job: Job, purpose: Purpose, prompt: str, context: Path | None = None) -> Answer | None:
    """None if the gate allows no call just now."""
    run = job.run
    saved = job.log.save_prompt(prompt, purpose)
    tries = 1 if run.state.circuit.state == Circuit.HALF_OPEN else TRIES

    def pause(seconds: float) -> None:
        job.log.say(f"A passing fault; trying again in {duration(seconds)}.")
        job.cancelled.wait(seconds)

    return despite_passing_faults(
        lambda: _call_once(job, purpose, saved, context), tries, run.settings.retry_seconds, pause
    )


def require_answer(job: Job, answer: Answer | None) -> Reply:
    """Ends the attempt unless the agent gave a final answer."""
    if answer is None:
        raise AttemptFailed(Outcome.DEFERRED, "no call is allowed just now")
    fault, plan = answer.reply.fault, job.run.plan
    if answer.cancelled:
        raise AttemptFailed(Outcome.INTERRUPTED, "interrupted")
    if answer.timed_out and not fault:
        limit = duration(job.run.settings.timeout * 60)
        raise AttemptFailed(
            Outcome.TIMED_OUT, f"timed out after {limit}", f"The last call was ended at its limit of {limit}."
        )
    if not fault:
        return answer.reply
    match fault.kind:
        case FaultKind.LIMIT:
            raise AttemptFailed(Outcome.LIMITED, fault.message)
        case FaultKind.TRANSIENT:
            raise AttemptFailed(Outcome.OUTAGE, fault.message)
        case FaultKind.BUDGET:
            raise AttemptFailed(Outcome.INTERRUPTED, f"the call has spent its budget ({money(answer.reply.cost)})")
        case FaultKind.CRASH:
            raise AttemptFailed(Outcome.CRASHED, f"the agent failed: {fault.message}")
    if answer.agent in plan.workers[1:]:
        plan.workers.remove(answer.agent)
        job.run.store.notice(f"Going on without the fallback. {answer.unavailable()}")
        raise AttemptFailed(Outcome.INTERRUPTED, fault.message)
    if job.story.model and job.story.model in fault.message:
        raise AttemptFailed(Outcome.BLOCKED, f"its model cannot be used: {fault.message}")
    raise answer.unavailable()


def _call_once(job: Job, purpose: Purpose, prompt: Path, context: Path | None) -> Answer | None:
    run, story = job.run, job.story.id
    with run.store.lock:
        decision = run.gate.decide(run.plan.workers if purpose == Purpose.WORK else run.plan.reviewers, time.time())
        if not isinstance(decision, Go) or job.cancelled.is_set():
            return None
        left = sum(not other.done for other in run.backlog.document.stories)
        agent, budget = decision.agent, run.gate.grant(story, left)
        model = _model(job, agent, purpose)
        run.store.record(CallStarted(story=story, agent=agent.name, model=model, purpose=purpose))
    mode = run.mode if purpose == Purpose.WORK else reading_mode(agent, run.settings)
    request = Request(
        mode=mode,
        folder=job.worker.worktree.path,
        context=context,
        model=model,
        commands=_allowed_commands(job) if mode == Mode.EDITS else [],
        allow=run.settings.allow,
        tools=run.settings.tools,
        sandbox=run.sandbox,
        budget=budget,
        command_seconds=run.settings.check_timeout * 60,
    )
    env = job.bench.env() | {"GIT_COMMITTER_NAME": committer(job)}
    seconds = run.settings.timeout * 60
    answer = call(
        agent, request, prompt, shell=job.worker.shell, env=env, log=job.log, seconds=seconds, stop=job.cancelled.is_set
    )
    reply = answer.reply
    job.denied += reply.denied
    with run.store.lock:
        run.gate.settle(story, agent, reply)
        run.store.record(
            CallEnded(story=story, cost=reply.cost, input_tokens=reply.input_tokens, output_tokens=reply.output_tokens)
        )
    return answer


def _model(job: Job, agent: Agent, purpose: Purpose) -> str | None:
    settings, workers = job.run.settings, job.run.plan.workers
    if agent in workers[1:]:
        return settings.fallback_model
    if purpose == Purpose.REVIEW:
        return settings.review_model or (settings.model if agent.name == workers[0].name else None)
    ladder = [model for model in (settings.model, *settings.escalate) if model]
    if job.story.model:
        ladder = ladder[ladder.index(job.story.model) :] if job.story.model in ladder else [job.story.model]
    ladder = list(dict.fromkeys(ladder))
    return ladder[min(job.record.failures, len(ladder) - 1)] if ladder else None


def _allowed_commands(job: Job) -> list[str]:
    run = job.run
    lines = [*run.policy.checks, *job.own_checks, *run.policy.setup_for(job.bench.declared())]
    own = [*lines, *(" ".join(words) for line in lines for _, words in placed_commands(line))]
    allowed = [rule[5:-1].removesuffix("*").rstrip(": ") for rule in run.settings.allow if rule.startswith("Bash(")]
    return list(dict.fromkeys(filter(None, [*own, *RUNNERS, *allowed])))
