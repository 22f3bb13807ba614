"""The message of a story's commit."""

from ralph.prd.story import Story
from ralph.text import one_line, printable

SUBJECT_WIDTH = 72


def commit_message(story: Story, subject_pattern: str, summary: str) -> str:
    subject = one_line(subject_pattern.replace("{id}", story.id).replace("{title}", story.title), SUBJECT_WIDTH)
    # A line of the agent's must not pass for Ralph's trailer, nor hide it.
    lines = [line for line in printable(summary).splitlines() if "ralph-story:" not in line.lower()]
    body = "\n".join(lines).replace("---", "—")
    return "\n\n".join(filter(None, [subject, body, f"Ralph-Story: {story.id}\n"]))
