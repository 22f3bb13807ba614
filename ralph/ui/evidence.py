"""What there is to say of a landed story, in the report and on the dashboard."""

from ralph.prd.story import Story
from ralph.proof.evidence import listed
from ralph.store.events import Landing
from ralph.store.history import StoryHistory
from ralph.text import one_line

Facts = dict[str, list[str]]
"""Lines, by their label."""


def concerns(landed: Landing, history: StoryHistory) -> Facts:
    """What a person should look at."""
    evidence = landed.evidence
    merges = [f"in a file that git cannot merge; compare with the story's side on {ref}" for ref in history.unmerged]
    return present(
        {
            "Failed": [f"{command} (through no fault of the story)" for command in landed.failing],
            "Uncovered": landed.uncovered,
            "Unverified": landed.unverified,
            "Changed": evidence.doubts,
            "Allowed by": [evidence.allowed_by],
            "Flaky": landed.flaky,
            "Conflict": merges,
            "Left out": listed(history.left_out),
        }
    )


def account(story: Story, landed: Landing, history: StoryHistory) -> Facts:
    """What was asked for, what the agent says, and what Ralph has seen."""
    evidence = landed.evidence
    return present(
        {
            "Criteria": story.criteria,
            "Summary": [one_line(history.summary, 1000)],
            "Proven by": evidence.proving,
            "Replaced": evidence.replaced,
            "Edited": [", ".join(evidence.edited)],
            "Checks": ["; ".join(landed.checks) or ("none passed" if landed.failing else "none ran")],
            "Review": [landed.review or ("accepted by a person" if history.accepted else "")],
        }
    )


def present(facts: Facts) -> Facts:
    return {label: lines for label, lines in facts.items() if any(lines)}
