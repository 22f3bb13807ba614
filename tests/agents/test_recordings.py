"""What the real CLIs printed, played back through a real process."""

import contextlib
from pathlib import Path

import pytest

from ralph import agents
from ralph.agents.base import FaultKind, Mode, Request
from ralph.build.call import CallSpec, call_agent
from ralph.logs import Log
from ralph.process.shell import Shell

RECORDINGS = Path(__file__).parents[1] / "support/recordings"
FAULTS = {
    None: "claude-success claude-usage-warning claude-429-then-ok claude-denied-acceptEdits "
    "codex-success gemini-success opencode-success",
    FaultKind.LIMIT: "claude-usage-limit claude-usage-limit-weekly-midrun claude-usage-limit-api-key claude-429 "
    "claude-429-retry-after-3600 codex-429 codex-usage-limit gemini-429 gemini-daily-quota opencode-429",
    FaultKind.TRANSIENT: "claude-500 claude-529 claude-connection-refused claude-api-stall-timeout codex-500",
    FaultKind.UNAVAILABLE: "claude-401 claude-401-subscription claude-no-key claude-credit-low claude-bad-model "
    "claude-bad-flag claude-sandbox-fail-if-unavailable codex-401 codex-no-key codex-quota gemini-bad-key "
    "gemini-no-key opencode-401 opencode-no-key",
    FaultKind.BUDGET: "claude-max-budget",
    FaultKind.CRASH: "claude-max-turns claude-refusal claude-prompt-too-long opencode-denied",
}


@pytest.fixture
def play(world):
    def play(name):
        agent, (recording,) = agents.load(name.partition("-")[0]), RECORDINGS.glob(f"{name}.*")
        world.program(agent.program, f"sh -c 'cat \"$0\" >&{1 + (recording.suffix == '.stderr')}' '{recording}'")
        with contextlib.closing(Shell(str(world.folder))) as shell, Log(world.folder, "log", 1, print) as log:
            request = Request(mode=Mode.FULL, folder=world.repo)
            spec = CallSpec(agent=agent.name, request=request, prompt="x", seconds=30, stand_ins=world.folder)
            return call_agent(spec, shell, None, world.env, log, stop=lambda: False).reply

    return play


@pytest.mark.parametrize(("name", "kind"), [(name, kind) for kind, names in FAULTS.items() for name in names.split()])
def test_each_ending_is_classified(play, name, kind):
    reply = play(name)
    assert (reply.fault and reply.fault.kind) == kind
    assert bool(reply.text) == (kind is None)


@pytest.mark.parametrize(("name", "cost"), [("codex", None), ("gemini", None), ("opencode", 0.01125)])
def test_the_final_answer_and_the_usage(play, name, cost):
    reply = play(f"{name}-success")
    assert (reply.text, reply.input_tokens, reply.output_tokens) == ("Story done.", 3000, 150)
    assert reply.cost == pytest.approx(cost)


def test_claudes_structured_facts(play):
    assert play("claude-usage-limit").fault.resets_at == 1798884000
    assert play("claude-usage-warning").usage == (0.93, 1798884000)
    assert play("claude-denied-acceptEdits").denied == ["Bash(git add *)"]
