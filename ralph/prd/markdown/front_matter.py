"""The YAML between two rules at the top of a Markdown file."""

import contextlib
import re

from ralph.errors import RalphError
from ralph.prd.story import Fields
from ralph.prd.yaml_syntax import load

_FRONT = re.compile(r"---[ \t]*\r?\n(.*?)^(?:---|\.\.\.)[ \t]*(?:\r?\n|\Z)", re.DOTALL | re.MULTILINE)
_KEY = re.compile(r"(?m)^(?=[^\W\d][\w-]*:(?:\s|\Z))")


class FrontMatter:
    def __init__(self, text: str) -> None:
        found = _FRONT.match(text)
        self.head = found[0] if found else ""
        self.body = text[len(self.head) :]
        self.fields = _fields(found[1]) if found else {}

    def with_value(self, key: str, value: str) -> str:
        """The whole file. Quotes around the old value and a comment after it stay."""
        lead = r"""(?:[ \t]*[>|]?[+-]?[ \t]*\r?\n(?=[ \t]+\w))?[ \t]*["']?"""  # the value may be on the next line
        old = re.compile(rf"""(?m)^({key}:)({lead})[^\r\n]*?(?=["']?(?:[ \t]+#|[ \t]*\r?$))""")
        return old.sub(lambda found: f"{found[1]}{found[2] or ' '}{value}", self.head) + self.body


def _fields(text: str) -> Fields:
    """Where the whole is no valid YAML, as with `assignee: @name`, each key is read by itself."""
    with contextlib.suppress(RalphError):
        if isinstance(fields := load(text), dict):
            return fields
    fields = {}
    for part in _KEY.split(text)[1:]:
        key, _, value = part.partition(":")
        fields[key] = value.strip()
        with contextlib.suppress(RalphError):
            fields |= load(part)
    return fields
