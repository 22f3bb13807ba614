"""The names and values in a settings file of any kind. It need not be valid, and a few false pairs do no harm."""

import re

# `NAME=value`, `name: value`, `"name": "value"` or `'name' => 'value'`
_NAME = r"""(?<![\w-])([A-Za-z_][\w-]{0,80})["']?[ \t]*(?:=>|=|:(?!//))[ \t]*"""
_DOUBLE_QUOTED = re.compile(_NAME + r'"((?:[^"\\\n]|\\.)*)"')
_SINGLE_QUOTED = re.compile(_NAME + r"'([^'\n]*)'")
_BARE = re.compile(_NAME + r"""((?![{\[]\s*["'{\[\n])[^\s"'>=][^\n]*)""")
_NEXT_LINE = re.compile(_NAME + r"[>|][-+]?[ \t]*\r?\n[ \t]+([^\n]+)")  # YAML
_ELEMENT = re.compile(r"<([\w-]{1,80})>([^<\n]+)</")  # XML


def pairs_in(text: str) -> list[tuple[str, str]]:
    bare = [(name, value.partition(" #")[0]) for name, value in _BARE.findall(text)]
    return bare + [
        pair for form in (_DOUBLE_QUOTED, _SINGLE_QUOTED, _NEXT_LINE, _ELEMENT) for pair in form.findall(text)
    ]
