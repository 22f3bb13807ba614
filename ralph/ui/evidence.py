"""What there is to say of a landed story, in the report and on the dashboard."""

from ralph.prd.story import Story
from ralph.proof.evidence import listed
from ralph.store.history import StoryHistory
from ralph.text import one_line

type Facts = dict[str, list[str]]
"""Lines, by their label."""


def concerns(history: StoryHistory) -> Facts:
    """What a person should look at, in any of the story's commits."""
    landings = [commit.landing for commit in history.commits.present if commit.landing]
    merges = [f"in a file that git cannot merge; compare with the story's side on {ref}" for ref in history.unmerged]
    return present(
        {
            "Failed": [
                f"{command} (through no fault of the story)" for each in landings[-1:] for command in each.failing
            ],
            "Uncovered": listed(place for each in landings for place in each.uncovered),
            "Unverified": listed(criterion for each in landings for criterion in each.unverified),
            "Changed": listed(doubt for each in landings for doubt in each.evidence.doubts),
            "Allowed by": listed(filter(None, (each.evidence.allowed_by for each in landings))),
            "Flaky": listed(test for each in landings for test in each.flaky),
            "Conflict": merges,
            "Left out": listed(history.left_out),
        }
    )


def account(story: Story, history: StoryHistory) -> Facts:
    """What was asked for, what the agent says, and what Ralph has seen of the story's latest commit."""
    revisions = [one_line(each.text, 1000) for commit in history.commits.present for each in commit.revisions]
    facts = {"Criteria": story.criteria, "Revised": revisions, "Summary": [one_line(history.summary, 1000)]}
    if landed := history.landed and history.landed.landing:
        facts |= {
            "Proven by": landed.evidence.proving,
            "Replaced": landed.evidence.replaced,
            "Edited": [", ".join(landed.evidence.edited)],
            "Checks": ["; ".join(landed.checks) or ("none passed" if landed.failing else "none ran")],
            "Review": [landed.review or ("accepted by a person" if history.accepted else "")],
        }
    return present(facts)


def present(facts: Facts) -> Facts:
    return {label: lines for label, lines in facts.items() if any(lines)}
