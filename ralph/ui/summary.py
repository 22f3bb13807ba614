"""`ralph status`, and the summary that ends a run."""

import shlex
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from ralph.prd.source import staleness
from ralph.proof.evidence import Grade
from ralph.store.events import AttemptEnded, Landing, Outcome, RunStatus
from ralph.store.locks import is_followed
from ralph.store.project import Project
from ralph.store.state import State
from ralph.store.status import asking_what_became, missing
from ralph.store.status_models import Glance, Status, StoryState, StoryStatus
from ralph.store.view import View
from ralph.store.ways_forward import ways_forward
from ralph.text import clock, count, duration, money, one_line, some
from ralph.ui.terminal import echo, look, table


def story_word(story: StoryStatus) -> str:
    """Its grade takes the place of "done"."""
    return story.evidence or story.state


def how_it_ended(attempt: AttemptEnded) -> str:
    """A question is shown where it can be answered, and nowhere else."""
    return "asked a question" if attempt.outcome == Outcome.BLOCKED else attempt.reason or attempt.outcome


def cost_of(status: Glance) -> str:
    return money(status.cost_usd, status.cost_is_partial)


def fraction(status: Glance) -> str:
    return f"{status.stories_complete}/{status.stories_total}"


def tally(status: Status) -> str:
    text = f"{status.stories_complete} of {count(status.stories_total, 'story')} done"
    return f"{text} ({grades(status)})" if grades(status) else text


def grades(status: Status) -> str:
    numbers = {Grade.PROVEN: status.stories_proven, Grade.UNCHECKED: status.stories_unchecked}
    return ", ".join(f"{number} {grade}" for grade, number in numbers.items() if number)


def first_need(status: Glance) -> str:
    if not status.needs_you:
        return ""
    first, *others = status.needs_you
    text = one_line(first.what)
    if others:
        text += f" (+{len(others)} more)"
    return text


def linter_warnings(state: State) -> list[str]:
    return [f"`{command}` has never passed, so no story was held to it." for command in state.required.failing_linters]


def chore_warnings(state: State) -> list[str]:
    return [
        f"{done.story} ({done.commit[:12]}) changed what judges, as {done.evidence.allowed_by} allowed: "
        + some(done.evidence.doubts, 3, "; ")
        for done in state.chores_done
        if done.evidence.doubts
    ]


def drift_warnings(view: View) -> list[str]:
    if not (drift := view.drift()):
        return []
    outlook = ""
    if drift.conflicts is not None:
        outlook = f", and conflicts with it in {some(drift.conflicts, 3)}" if drift.conflicts else ", with no conflict"
    moved = f"{drift.base} has moved by {count(drift.commits, 'commit')} that {view.branch} lacks{outlook}."
    return [f"{moved} `ralph sync {view.project.argument}` merges it in."]


def tip_warnings(view: View) -> list[str]:
    tip, checked = view.ledger.tips.local, view.state.verified_tip
    if not (tip and checked) or tip == checked or view.ledger.is_merged or view.live:
        return []
    start = f"ralph start {view.project.argument}"
    return [f"{view.branch} has changed since Ralph checked it at {checked[:12]}. `{start}` checks it again."]


def label(project: Project, home: Path | None) -> str:
    return project.name if project.root == home else f"{project.root.name}/{project.name}"


def _place(root: Path) -> str:
    return str("~" / root.relative_to(Path.home()) if root.is_relative_to(Path.home()) else root)


def print_status(view: View) -> None:
    status = view.status()
    word, colour = look(status.status)
    echo(f"{status.project}: {word}, {tally(status)}", colour, bold=True)
    facts = [
        f"branch {status.branch}" if status.branch else "",
        f"cost {cost_of(status)}",
        f"calls this hour {status.calls_this_hour}/{status.max_calls_per_hour}",
        f"breaker {status.circuit.state}",
        "following its pull request" if is_followed(view.project) else "",
        f"about {duration(status.seconds_left)} left" if status.seconds_left else "",
    ]
    echo(" · ".join(filter(None, facts)))
    waiting = view.state.waiting
    if status.waiting_until and waiting and waiting.until:
        echo(f"Waiting until {clock(waiting.until)} ({duration(waiting.until - time.time())}): {waiting.reason}")
    elif status.status in (RunStatus.STOPPED, RunStatus.RUNNING, RunStatus.WAITING) and status.reason:
        echo(_sentence(status.reason))
    for warning in (*drift_warnings(view), *staleness(view.project.prd, view.document)):
        echo(warning, "yellow")
    echo()
    rows = [_story_row(story) for story in status.stories]
    colours = [look(story_word(story)).colour for story in status.stories]
    table(("ID", "STATE", "TRIES", "TIME", "COST", "STORY"), rows, colours)
    _print_needs(view, status)


def print_overview(projects: Sequence[tuple[Project, Glance]], home: Path | None) -> None:
    rows = [
        [
            project.name,
            _place(project.root),
            look(status.status).text,
            fraction(status),
            cost_of(status),
            first_need(status),
        ]
        for project, status in projects
    ]
    colours = [look(status.status).colour for _, status in projects]
    header = ["PROJECT", "REPOSITORY", "STATE", "DONE", "COST", "NEEDS YOU"]
    if all(project.root == home for project, _ in projects):
        for row in (header, *rows):
            del row[1]
    table(header, rows, colours)


def print_summary(view: View) -> None:
    status = view.status()
    state = view.state
    word, colour = look(status.status)
    seconds = (state.runs[-1].end or time.time()) - state.runs[-1].start if state.runs else 0
    cost = money(state.run_spend.cost, bool(state.run_spend.unpriced_calls))
    echo()
    echo(f"{status.project}: {word}, {tally(status)}. This run: {duration(seconds)}, cost {cost}.", colour, bold=True)
    if status.status in (RunStatus.STOPPED, RunStatus.BLOCKED) and status.reason and not state.red:
        echo(_sentence(status.reason))
    left_out = [story.id for story in status.stories if story.state == StoryState.SKIPPED]
    undone = [name for name in left_out if state.histories[name].commits.undone_by]
    for how, names in {"Skipped": [name for name in left_out if name not in undone], "Taken out": undone}.items():
        if names:
            echo(f"{how}: {some(names)}.")
    landed = (state.histories[story.id].landed for story in status.stories)
    _print_caveats([commit.landing for commit in landed if commit and commit.landing])
    if status.status != RunStatus.ERROR:  # an error has a message of its own
        _print_needs(view, status)
    for warning in (*linter_warnings(state), *chore_warnings(state)):
        echo(warning, "yellow")
    if state.ended and state.ended.moved_refs:
        echo("\nRefs that changed during the run, by you or by an agent:", "yellow")
        echo("\n".join(f"  {line}" for line in state.ended.moved_refs))
    if view.ledger.places:
        echo()
        echo("\n".join(next_steps(view)))
    if status.status == RunStatus.STOPPED:
        echo(f"Go on:   ralph start {view.project.argument}")


def next_steps(view: View) -> Iterator[str]:
    ledger, branch = view.ledger, shlex.quote(view.branch)
    yield f"Review:  ralph report {view.project.argument}"
    if missing(view.document, view.state):
        return
    if ledger.is_merged and ledger.base:
        if any(story.done for story in view.document.stories):
            yield f"Merged:  {ledger.base.name} has all that is done"
        return
    if not ledger.tips.local:
        return
    if beginning := view.beginning():
        yield f"         git log -p {shlex.quote(beginning)}..{branch}"
    drift = view.drift()
    yield from (f"Sync:    {warning}" for warning in drift_warnings(view))
    is_its_own_base = view.state.first_ready and view.state.first_ready.target == view.branch
    if not (is_its_own_base or ledger.squashed or (drift and drift.conflicts)):
        yield f"Merge:   git merge {branch}"


def _print_caveats(landings: list[Landing]) -> None:
    groups = {
        "with criteria that nobody has confirmed": [each.story for each in landings if each.unverified],
        "with a change to the tests or checks that judged before": [
            each.story for each in landings if each.evidence.doubts
        ],
        "after a flaky test had failed once": [each.story for each in landings if each.flaky],
    }
    for how, stories in groups.items():
        if stories:
            echo(f"Landed {how}: {some(stories)}. The report names them.", "yellow")
    if unproven := [each.story for each in landings if not (each.evidence.proving or each.review)]:
        echo(f'No test proves {some(unproven)}. With review = "unproven", a second agent reads such stories.')


def _story_row(story: StoryStatus) -> list[str]:
    title = story.title
    if story.state not in (StoryState.PARKED, StoryState.BLOCKED, StoryState.RUNNING) and story.reason:
        title += f" ({story.reason})"
    effort = ["", "", ""]
    if story.attempts:
        effort = [str(story.attempts), duration(story.seconds), money(story.cost_usd)]
    return [story.id, look(story_word(story)).text, *effort, title]


def _sentence(reason: str) -> str:
    return f"{reason[0].upper()}{reason[1:]}."


def _print_needs(view: View, status: Status) -> None:
    refs = {story.id: story.work_ref for story in status.stories}
    if status.needs_you:
        echo("\nNeeds you:", "yellow", bold=True)
    for need in status.needs_you:
        echo(f"  {need.what}")
        if need.story and refs[need.story]:
            echo(f"    Its work is on {refs[need.story]}")
        if need.command != asking_what_became(view.project):
            echo(f"    {need.command}", "cyan")
            continue
        for way, command in ways_forward(view).items():
            echo(f"    {way + ':':24}{command}", "cyan")
