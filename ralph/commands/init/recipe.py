"""The setup and checks that `ralph init` has so far, and the ralph.toml that says them."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field

from ralph.checks.results import Result
from ralph.ecosystems.base import Check, Kind
from ralph.text import one_line


@dataclass
class Recipe:
    setup: list[str]
    checks: list[Check]
    missing_tools: list[str]
    dropped: list[Result] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)

    def drop(self, result: Result) -> None:
        self.dropped.append(result)
        self.setup = [command for command in self.setup if command != result.command]
        self.checks = [check for check in self.checks if check.command != result.command]

    def extend(self, setup: Sequence[str], checks: Sequence[str]) -> bool:
        """With what an agent proposes. Returns whether any of it is new."""
        known = [*self.setup, *(check.command for check in self.checks)]
        new_setup = [command for command in dict.fromkeys(setup) if command not in known]
        new_checks = [command for command in dict.fromkeys(checks) if command not in known]
        self.setup += new_setup
        self.checks += [Check(command=command, kind=Kind.PROPOSED) for command in new_checks]
        self.dropped = [result for result in self.dropped if result.command not in (*new_setup, *new_checks)]
        return bool(new_setup or new_checks)

    def as_toml(self) -> str:
        parts = ["# Written by `ralph init`. Without `setup` or `checks`, Ralph detects them anew at each commit."]
        if self.setup or any(result.kind == Kind.SETUP for result in self.dropped):
            parts.append(f"# Prepares each fresh checkout.\n{_array('setup', self.setup)}")
        remark = "# Every story must pass these. They are taken to cover all code, so give a new package its own here."
        parts.append(f"{remark}\n{_array('checks', [check.command for check in self.checks])}")
        if self.unchecked:
            remark = "# No check was seen to fail on this code, so a story that changes it lands as unchecked."
            parts.append(f"{remark}\n{_array('unchecked', self.unchecked)}")
        if left_out := [*self.missing_tools, *(result.summary for result in self.dropped)]:
            lines = (f"#   {one_line(reason)}" for reason in left_out)
            parts.append("\n".join(["# Left out. Add each once it works:", *lines]))
        return "\n\n".join(parts) + "\n"


def _array(key: str, values: Sequence[str]) -> str:
    items = [json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f") for value in values]
    if len(items) < 2:
        return f"{key} = [{''.join(items)}]"
    return "\n".join([f"{key} = [", *(f"    {item}," for item in items), "]"])
