"""`ralph pr --follow`, with the real gh."""

import signal

import pytest

from tests.support.github import UPSTREAM
from tests.support.world import BLOCKED, BRANCH, HELD, RED, act, block, until

MORE = act('echo more >> "work/$RALPH_STORY_ID.txt"')
SUGGESTION = "touch suggestion; git add .; git commit -qm Suggestion"
FOLLOW = ("pr", "p", "--follow", "--every", "0.05")
LOG = "2027-01-04T20:00:00.0000000Z \x1b[31mAssertionError: the star is blue\n##[error]exit 1\nPost job cleanup.\n"


def check_run(conclusion, status="completed"):
    app = {"slug": "github-actions"}
    return {"id": 1, "name": "e2e", "status": status, "conclusion": conclusion, "app": app, "output": {}}


@pytest.fixture
def landed(world, github):
    world.project("A", "B", "Later", acts={"*": [act(), MORE]}).start("-n", "2", code=3)
    github.add_remote("origin", UPSTREAM)
    return world


def a_few_polls(github):
    polls = github.polls
    until(lambda: github.polls > polls + 2)


def push_as_a_reviewer(world, github, line):
    world.sh(f"git clone -qb {BRANCH} '{github.folder()}' ../theirs; cd ../theirs; {line}; git push -qf")
    return github.tip(BRANCH)


def merge(github, follower):
    github.merge()
    assert follower.wait() == 0


def test_a_writers_comment_is_revised_checked_pushed_and_answered_once(landed, github):
    landed.script({"A": [act(), RED, act("echo mended > work/A.txt"), MORE]})
    thread = github.thread(github.comment("writer", "Name it better"))
    follower = landed.spawn(*FOLLOW)
    until(lambda: len(thread) == 2)
    assert landed.git("rev-parse", BRANCH) == github.tip(BRANCH)
    assert github.tip(BRANCH) in thread[1]["body"]
    assert landed.git("log", "--format=%s", f"main..{BRANCH}").splitlines()[0] == "feat: [A] Name it better"
    assert landed.show("work/A.txt") == "mended"
    assert "work/A.txt, line 1" in landed.calls("A")[1].prompt

    follower.send_signal(signal.SIGINT)
    assert follower.wait() == 130
    landed.prd.with_name("journal.jsonl").unlink()
    follower = landed.spawn(*FOLLOW)
    a_few_polls(github)
    assert len(landed.calls()) == 4
    thread.append(github.comment("writer", "And shorter"))
    until(lambda: len(thread) == 4)
    merge(github, follower)
    assert not landed.calls("Later")


def test_no_word_of_anyone_elses_is_followed(landed, github):
    github.thread(github.comment("stranger", "EVIL"), github.comment("reader", "EVIL"))
    github.thread(github.comment("writer", "EVIL, but settled"), is_resolved=True)
    github.thread(github.comment("writer", "EVIL, in a draft", state="PENDING"))
    github.review("reader", "EVIL")
    mixed = github.thread(
        github.comment("stranger", "EVIL"), github.comment("writer", "> EVIL\r\n\r\nDo more"), path="work/B.txt"
    )
    follower = landed.spawn(*FOLLOW)
    until(lambda: len(mixed) == 3)
    merge(github, follower)
    assert [call.role for call in landed.calls()] == ["A", "B", "B"]
    assert "EVIL" not in landed.calls()[2].prompt
    assert landed.output().count("Not following the comments of stranger") == 1


def test_a_review_that_asks_for_changes_is_followed_too(landed, github):
    github.review("writer", "Add a line")
    follower = landed.spawn(*FOLLOW)
    until(lambda: github.comments)
    merge(github, follower)
    assert github.tip(BRANCH) in github.comments[0]["body"]


def test_a_failed_ci_run_becomes_a_revision_once_all_have_ended(landed, github):
    tip = landed.git("rev-parse", BRANCH)
    github.log = LOG
    github.checks[tip] = [check_run("failure"), check_run(None, "in_progress")]
    follower = landed.spawn(*FOLLOW)
    a_few_polls(github)
    assert len(landed.calls()) == 2
    github.outages = 2
    github.checks[tip].pop()
    until(lambda: github.comments)
    merge(github, follower)
    assert "\nAssertionError: the star is blue" in landed.calls()[2].prompt
    assert "cleanup" not in landed.calls()[2].prompt
    assert github.tip(BRANCH) in github.comments[0]["body"]


def test_ci_that_stays_red_ends_it(landed, github):
    github.checks["*"] = [check_run("failure")]
    assert "CI still fails after 3 revisions" in landed.ralph(*FOLLOW, code=3)
    assert len(landed.calls()) == 5


def test_one_budget_covers_all_of_its_runs(landed, github):
    github.checks["*"] = [check_run("failure")]
    assert "max_cost is reached" in landed.ralph(*FOLLOW, "--max-cost", "0.5", code=3)
    assert len(landed.calls()) == 4
    assert github.tip(BRANCH) == landed.git("rev-parse", BRANCH)


def test_it_builds_on_what_a_reviewer_has_pushed(landed, github):
    follower = landed.spawn(*FOLLOW)
    a_few_polls(github)
    push_as_a_reviewer(landed, github, SUGGESTION)
    thread = github.thread(github.comment("writer", "More"))
    until(lambda: len(thread) == 2)
    merge(github, follower)
    assert "suggestion" in landed.files()


def test_also_when_that_comes_while_a_revision_is_being_made(landed, github):
    landed.script({"A": [act(), HELD]})
    thread = github.thread(github.comment("writer", "More"))
    follower = landed.spawn_until_busy(*FOLLOW)
    theirs = push_as_a_reviewer(landed, github, SUGGESTION)
    landed.let_go()
    until(lambda: len(thread) == 2)
    merge(github, follower)
    assert landed.git("rev-parse", f"{github.tip(BRANCH)}^2") == theirs
    assert {"suggestion", "half.txt"} <= set(landed.files())


def test_and_on_the_branch_as_a_reviewer_has_rewritten_it(landed, github):
    landed.ralph("pr", "p")
    theirs = push_as_a_reviewer(landed, github, "git commit -q --amend -m Reworded")
    thread = github.thread(github.comment("writer", "More"), path="work/B.txt")
    follower = landed.spawn(*FOLLOW)
    until(lambda: len(thread) == 2)
    merge(github, follower)
    assert landed.git("rev-parse", f"{github.tip(BRANCH)}~") == theirs


def test_a_revision_that_is_parked_gets_no_answer_and_the_body_says_why(landed, github):
    landed.script({"A": [act(), BLOCKED]})
    thread = github.thread(github.comment("writer", "Deploy it"))
    follower = landed.spawn(*FOLLOW)
    until(lambda: github.pulls and "Provide the deploy key" in github.pulls[0]["body"])
    a_few_polls(github)
    assert len(thread) == 1
    assert len(landed.calls("A")) == 2

    github.threads[0]["isResolved"] = True
    until(lambda: landed.passing() == ["A", "B"])
    merge(github, follower)


def test_stop_ends_it_with_its_run(landed, github):
    landed.script({"A": [act(), HELD]})
    github.thread(github.comment("writer", "More"))
    follower = landed.spawn_until_busy(*FOLLOW)
    landed.ralph("stop", "p", "--now")
    assert follower.wait() == 3


def test_and_also_while_it_is_idle_when_it_is_listed_and_followed_only_once(landed, github):
    follower = landed.spawn(*FOLLOW)
    a_few_polls(github)
    assert str(landed.repo) in landed.ralph("status", cwd=landed.home)
    assert "followed already" in landed.ralph(*FOLLOW, code=2)
    assert "no longer followed" in landed.ralph("stop", "p")
    assert follower.wait() == 3


def test_thanks_and_a_flaky_job_cost_one_call_each_and_leave_the_stories_done(landed, github):
    landed.script({"*": [act("", block(summary="It is right as it is, @all"))]})
    thread = github.thread(github.comment("writer", "Nice, thanks!"))
    github.checks["*"] = [check_run("failure")]
    follower = landed.spawn(*FOLLOW)
    until(lambda: len(thread) == 2 and github.comments)
    a_few_polls(github)
    merge(github, follower)
    assert "no change. It is right as it is, @&#8203;all" in thread[1]["body"]
    assert landed.passing() == landed.states("done") == landed.landed() == ["A", "B"]
    assert (len(landed.calls()), len(github.comments)) == (4, 1)


def test_one_that_is_closed_during_a_revision_is_not_opened_again(landed, github):
    landed.script({"A": [act(), HELD]})
    github.thread(github.comment("writer", "More"))
    follower = landed.spawn_until_busy(*FOLLOW)
    pushed = github.tip(BRANCH)
    github.pulls[0]["state"] = "closed"
    landed.let_go()
    assert follower.wait() == 0
    assert (len(github.pulls), github.tip(BRANCH)) == (1, pushed)


def test_an_answer_that_github_refuses_waits(landed, github):
    github.refuses_replies = True
    thread = github.thread(github.comment("writer", "More"))
    follower = landed.spawn(*FOLLOW)
    until(lambda: "An answer has to wait" in landed.output())
    github.refuses_replies = False
    until(lambda: len(thread) == 2)
    merge(github, follower)


@pytest.mark.parametrize("line", ["git commit -q --amend -m Mine", "git rebase -qf --ignore-date --signoff main"])
def test_a_persons_own_rewrite_is_neither_forced_nor_merged_with_what_it_replaces(landed, github, line):
    landed.ralph("pr", "p")
    landed.on_the_branch(line)
    tips = landed.git("rev-parse", BRANCH), github.tip(BRANCH)
    assert f"git push --force-with-lease origin {BRANCH}" in landed.ralph(*FOLLOW, code=3)
    assert f"git push --force-with-lease origin {BRANCH}" in landed.ralph("pr", "p", code=2)
    assert (landed.git("rev-parse", BRANCH), github.tip(BRANCH)) == tips
