"""Whether tests that are gone by name live on inside others. No I/O."""

import re
from collections import Counter
from collections.abc import Iterable

_IMPORT = re.compile(r"(?m)^\s*(?:(?:import|from|use|using|package|require\w*)\b|#!|<\?php|.*= require\().*")
_TOKEN = re.compile(r"\"{3}|'{3}|\w+|[^\w\s(){}\[\];,:'\"`]")
_DEFINING = {
    *("def", "func", "fn", "function", "async", "public", "void", "it", "test", "Test", "describe", "do", "end"),
    *("self", "t", "testing", "T", "None", ".", "*", "@", "-", "=", ">"),
}


def are_merged(old: str, new: str, gone: Iterable[str], added: Iterable[str]) -> bool:
    """True only if the two texts differ in nothing but the lines that name these tests."""
    before, after = _tokens(old), _tokens(new)
    lost, gained = before - after, after - before
    titles = [title_of(name) for name in gone]
    were_unnamed = all(old.count(title) > new.count(title) for title in titles)
    return were_unnamed and _only_name(lost, titles) and _only_name(gained, map(title_of, added))


def are_kept(old: str, new: str) -> bool:
    """Whether all of one text is in the other, however it is arranged."""
    return not _tokens(old) - _tokens(new)


def title_of(name: str) -> str:
    """Without the file or the suite."""
    return re.split(r"::| › ", name)[-1]


def _only_name(tokens: Counter[str], titles: Iterable[str]) -> bool:
    return set(tokens - _tokens(" ".join(titles))) <= _DEFINING


def _tokens(text: str) -> Counter[str]:
    return Counter(_TOKEN.findall(_IMPORT.sub("", text)))
