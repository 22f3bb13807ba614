"""The second opinion: a fresh, read-only agent judges the diff against the criteria."""

from string import Template

from ralph import files
from ralph.agents.blocks import review_block
from ralph.build.prompt import describe
from ralph.run.calls import consult, require_answer
from ralph.run.run import AttemptFailed, Job
from ralph.store.events import Outcome, Purpose
from ralph.text import clip, fenced, one_line

MAX_DIFF_BYTES = 80_000
READINGS = 2


def review(job: Job, base: str, commit: str) -> str:
    """Returns a line for the record if the reviewer approves, and otherwise ends the attempt."""
    worktree = job.worker.worktree
    diff = worktree.git("diff-tree", "-r", "--find-renames", "--stat=200", "--patch", base, commit)
    shown = clip(diff, MAX_DIFF_BYTES)
    cut = "\n\nThe diff is cut short here. Read the other files that its first lines list." * (shown != diff)
    prompt = Template(files.template("review.md")).substitute(
        story=describe(job.story).replace("## Your story:", "## The story:", 1),
        diff=fenced(shown or "(nothing changed; judge the code as it is)", "diff") + cut,
    )
    for _ in range(READINGS):
        answer = consult(job, Purpose.REVIEW, prompt)
        worktree.at = None  # whatever a reviewer may have touched is thrown away
        verdict, findings = review_block(*require_answer(job, answer).messages)
        if verdict == "APPROVE" and answer:
            return f"approved by {answer.agent.name}"
        if verdict == "REJECT":
            feedback = f"The checks pass, but a reviewer found criteria that are not met:\n\n{findings}"
            raise AttemptFailed(Outcome.REJECTED, f"the review rejected it: {one_line(findings, 200)}", feedback)
    feedback = "The checks pass, but the review gave no verdict. Go over the criteria once more."
    raise AttemptFailed(Outcome.REJECTED, "the review gave no readable verdict", feedback)
