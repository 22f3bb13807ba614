"""`build` and `check` need nothing but a spec and a worker, and specs and results are plain data."""

from ralph.agents.base import Mode, Request
from ralph.build.agent_worktree import Work
from ralph.build.build import BuildSpec, build
from ralph.build.call import CallSpec
from ralph.build.commit_rules import CommitRules
from ralph.checks.check import CheckSpec, check
from ralph.checks.results import Results
from ralph.ecosystems.base import Check, Kind
from tests.support import workers
from tests.support.world import COMPLETE, act, limit

AWKWARD = "é \ud83d"


def room(world):
    return workers.room(world, setup=["echo set up > made"], variables={"RALPH_STORY_ID": "A"})


def build_spec(world):
    request = Request(mode=Mode.SANDBOX, budget=1.5)
    return BuildSpec(
        story="A",
        base=world.git("rev-parse", "HEAD"),
        room=room(world),
        call=CallSpec(agent="claude", request=request, prompt=AWKWARD, seconds=30, stand_ins=world.folder / "agents"),
        rules=CommitRules(protect=["spec/**"]),
        aside=world.folder / "aside",
        committer="An agent",
    )


def test_a_check_spec_and_its_results_survive_json(inside, worker):
    inside.project()
    checks = [Check(command="cat made", kind=Kind.TEST), Check(command="exit 7", kind=Kind.LINT)]
    spec = CheckSpec(room=room(inside), checks=checks)
    results = check(CheckSpec.from_json(spec.to_json()), worker)

    assert CheckSpec.from_json(spec.to_json()) == spec
    assert Results.from_json(results.to_json()) == results
    assert [(result.output, result.exit_code) for result in results.checks] == [("set up", 0), ("", 7)]


def test_a_build_spec_and_its_work_survive_json(inside, worker):
    inside.project(acts={"A": [act(r"touch new; ln -s /new $(printf 'link\377')", f"{AWKWARD}\n{COMPLETE}")]})
    spec = build_spec(inside)
    work = build(BuildSpec.from_json(spec.to_json()), worker)

    assert BuildSpec.from_json(spec.to_json()) == spec
    assert Work.from_json(work.to_json()) == work
    assert work.left_out == ["link\udcff (a link out of the repository)"]
    assert inside.git("diff", "--name-only", "HEAD", work.patch.commit) == "new"


def test_so_does_a_fault(inside, worker):
    work = build(build_spec(inside.project(acts={"A": [limit(1234567890)]})), worker)
    assert Work.from_json(work.to_json()).answer.reply.fault.resets_at == 1234567890


def test_neither_moves_a_ref_or_touches_the_users_checkout(inside, worker):
    refs = inside.project().git("for-each-ref")
    build(build_spec(inside), worker)
    check(CheckSpec(room=room(inside), checks=[]), worker)

    assert inside.git("for-each-ref") == refs
    assert inside.git("status", "--porcelain", "--ignored") == ""
