"""Giving one version of a manifest some of the keys of another."""

import copy
import json
import re
import tomllib
from collections.abc import Callable, Iterable, Sequence

from ralph.ecosystems.commit_files import Table, table

Keys = Iterable[Sequence[str]]
"""Each is the way to one value."""


def graft_json(other: str, text: str, keys: Keys) -> str:
    indent = re.search(r"(?m)^[ \t]+", text)  # a formatter may be among the checks

    def dump(content: Table) -> str:
        return json.dumps(content, indent=indent[0] if indent else 2, ensure_ascii=False) + "\n"

    return _graft(other, text, keys, lambda source: json.loads(source or "{}"), dump)


def graft_toml(other: str, text: str, keys: Keys) -> str:
    import tomli_w

    return _graft(other, text, keys, tomllib.loads, tomli_w.dumps)


def _graft(other: str, text: str, keys: Keys, load: Callable[[str], Table], dump: Callable[[Table], str]) -> str:
    """Either text comes back as it is, if it says the same."""
    try:
        theirs, ours = (table(load(source.removeprefix("\ufeff"))) for source in (other, text))
    except (ValueError, RecursionError):
        return text
    grafted = copy.deepcopy(ours)
    for *way, key in keys:
        if key in table(theirs, *way):
            _made(grafted, way)[key] = table(theirs, *way)[key]
        else:
            table(grafted, *way).pop(key, None)
    if grafted == ours:
        return text
    return other if grafted == theirs else dump(grafted)


def _made(content: Table, way: Sequence[str]) -> Table:
    for key in way:
        content[key] = table(content, key)
        content = content[key]
    return content
