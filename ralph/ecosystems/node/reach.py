"""Whether a tool that runs at the top of a workspace reads a member's files."""

import re

from ralph.ecosystems.commit_files import Folder, is_inside
from ralph.ecosystems.node.scripts import Call
from ralph.ecosystems.node.work import role_of_call


def looks_at(call: Call, member: Folder) -> bool:
    """Where in doubt, it does not."""
    program, *arguments = call.words or [""]
    way = call.folder.way_to(member)
    named = [_fixed_part(word) for word in arguments if not word.startswith("-")]
    configs = [word for word in named if word.endswith(".json")] if named else ["tsconfig.json"]
    if program == "tsc" and configs:
        return is_inside(configs[0], way) or ("/" not in configs[0] and _includes(call.folder.text(configs[0]), way))
    if any(word and _overlap(word, way) for word in named):
        return True
    has_project = any(word.partition("=")[0] in ("-p", "--project", "--projects", "--dir") for word in arguments)
    names_a_place = any("/" in word or call.folder.has_folder(word) or word in call.folder for word in named if word)
    return bool(role_of_call(call)) and not (has_project or names_a_place)


def _includes(tsconfig: str, way: str) -> bool:
    """By patterns, since the file may have comments."""
    lists = re.findall(r'(?s)"(include|files|exclude|references)"\s*:\s*\[(.*?)\]', tsconfig)
    places = {key: list(map(_fixed_part, re.findall(r'"(.*?)"', entries))) for key, entries in lists}
    excluded = places.pop("exclude", [])
    if not tsconfig or any(place and is_inside(way, place) for place in excluded):
        return False
    return not places or any(_overlap(place, way) for entries in places.values() for place in entries)


def _fixed_part(pattern: str) -> str:
    return pattern.removeprefix("./").partition("*")[0].rstrip("/")


def _overlap(place: str, way: str) -> bool:
    return place == "." or is_inside(way, place) or is_inside(place, way)
