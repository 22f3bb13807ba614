"""Giving one version of a file the parts that judge as another version has them."""

import copy
import difflib
import json
import re
import tomllib
from collections.abc import Callable, Iterable, Sequence

lazy import tomli_w

from ralph.ecosystems.commit_files import Table, table

type Keys = Iterable[Sequence[str]]
"""Each is the way to one value."""


def graft_json(other: str, text: str, keys: Keys) -> str:
    indent = re.search(r"(?m)^[ \t]+", text)  # a formatter may be among the checks

    def dump(content: Table) -> str:
        return json.dumps(content, indent=indent[0] if indent else 2, ensure_ascii=False) + "\n"

    return _graft(other, text, keys, lambda source: json.loads(source or "{}"), dump)


def graft_toml(other: str, text: str, keys: Keys) -> str:
    return _graft(other, text, keys, tomllib.loads, tomli_w.dumps)


def graft_examples(other: str, text: str, examples: re.Pattern[str]) -> str:
    """Those in documentation. A change that also has other lines in it stays as it is."""
    if not (examples.search(other) and examples.search(text)):
        return text
    theirs, ours = other.splitlines(keepends=True), text.splitlines(keepends=True)
    their_examples, our_examples = _lines_matching(examples, other), _lines_matching(examples, text)
    grafted = []
    for _, start, end, their_start, their_end in difflib.SequenceMatcher(None, ours, theirs).get_opcodes():
        is_example = {*range(start, end)} <= our_examples and {*range(their_start, their_end)} <= their_examples
        grafted += theirs[their_start:their_end] if is_example else ours[start:end]
    return "".join(grafted)


def _lines_matching(pattern: re.Pattern[str], text: str) -> set[int]:
    starts = ((len(text[: found.start()].splitlines()), found[0]) for found in pattern.finditer(text))
    return {number for start, match in starts for number in range(start, start + len(match.splitlines()))}


def _graft(other: str, text: str, keys: Keys, load: Callable[[str], Table], dump: Callable[[Table], str]) -> str:
    """Either text comes back as it is, if it says the same."""
    try:
        theirs, ours = (table(load(source.removeprefix("\ufeff"))) for source in (other, text))
    except ValueError, RecursionError:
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
