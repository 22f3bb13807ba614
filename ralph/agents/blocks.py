"""The blocks that end an agent's final answer: its status, or a reviewer's verdict."""

import re

_STATUS_KEYS = (
    *("STATUS", "RECOMMENDATION", "SUMMARY", "LEARNINGS", "PATTERNS", "UNVERIFIED"),
    # Prompts written for other loops ask for these. They are recorded and not believed.
    *("TASKS_COMPLETED_THIS_LOOP", "FILES_MODIFIED", "TESTS_STATUS", "WORK_TYPE", "EXIT_SIGNAL"),
)
_FIELD = re.compile(r"[\s>*_`#-]*([A-Za-z][A-Za-z_]*?)[\s*_`]*:(?:[*_]+(?=\s|$))?(.*)")


def status_block(*messages: str) -> dict[str, str]:
    """The last one. STATUS is COMPLETE, IN_PROGRESS, BLOCKED, or empty where the answer does not clearly say."""
    fields = _last_block("\n".join(messages), "RALPH_STATUS", _STATUS_KEYS)
    if fields is None:
        last_lines = (message.strip().rpartition("\n")[2].strip() for message in messages)
        return {"STATUS": "COMPLETE" if "<promise>COMPLETE</promise>" in last_lines else ""}
    return {**fields, "STATUS": _choice(fields.get("STATUS", ""), ("COMPLETE", "IN_PROGRESS", "BLOCKED"))}


def review_block(*messages: str) -> tuple[str, str]:
    """The verdict (APPROVE, REJECT, or empty if unreadable) and the findings."""
    fields = _last_block("\n".join(messages), "RALPH_REVIEW", ("VERDICT", "FINDINGS")) or {}
    return _choice(fields.get("VERDICT", ""), ("APPROVE", "REJECT")), fields.get("FINDINGS", "")


def _last_block(answer: str, name: str, keys: tuple[str, ...]) -> dict[str, str] | None:
    lines = answer.splitlines()
    bare = [line.strip(" \t>*_`#-—").replace("\\", "").upper() for line in lines]
    if name not in bare:
        return None
    start = len(bare) - bare[::-1].index(name)
    if f"END_{name}" not in bare[start:]:
        return {}  # cut off: the earlier blocks are not the last word either
    fields: dict[str, str] = {}
    key = None
    for line in lines[start : bare.index(f"END_{name}", start)]:
        found = _FIELD.match(line.replace("\\_", "_"))
        if found and found[1].upper() in keys and found[1].upper() not in fields:
            key = found[1].upper()
            fields[key] = found[2]
        elif key and not line.lstrip().startswith("```"):
            fields[key] += "\n" + line
    return {key: value.replace("\0", "").strip()[:4000] for key, value in fields.items()}


def _choice(value: str, choices: tuple[str, ...]) -> str:
    """Exactly one of the choices: "not complete" and an echoed "A | B" are none of them."""
    words = "_".join(re.findall(r"[A-Z]+|[|?]", value.partition("\n")[0].upper()))
    return words if words in choices else ""
