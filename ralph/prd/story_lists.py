"""Finding the lists of stories in what JSON or YAML has been parsed into."""

from collections.abc import Collection, Iterator
from typing import Any

from ralph.errors import RalphError
from ralph.prd.story import Fields, key_for
from ralph.prd.syntax import CONVERT

STORY_LISTS = ("userStories", "user_stories", "stories", "features", "tasks", "items", "requirements", "units")
GROUP_LISTS = ("phases", "milestones", "epics", "sprints")

type Route = tuple[str | int, ...]


def story_lists(node: Any, route: Route) -> Iterator[tuple[Route, list[Any]]]:
    if isinstance(node, list):
        if any(map(_is_group, node)):
            yield from _groups(node, route)
        elif node:
            yield route, node
    elif isinstance(node, dict):
        key = _list_key(node)
        flat = list(story_lists(node[key], (*route, key))) if key else []
        groups = (key for key in GROUP_LISTS if isinstance(node.get(key), list))
        # Beside a flat list, phases may be a mere legend, and beside phases a flat list may be mere requirements.
        grouped = [found for key in groups for found in _groups(node[key], (*route, key), strict=not flat)]
        flagged = [side for side in (flat, grouped) if any(_has_flags(entries) for _, entries in side)]
        for side in flagged or [flat or grouped]:
            yield from side


def _groups(groups: list[Any], route: Route, strict: bool = True) -> Iterator[tuple[Route, list[Any]]]:
    for position, group in enumerate(groups):
        found = list(story_lists(group, (*route, position))) if isinstance(group, dict) else []
        if strict and not found and isinstance(group, dict) and not any(group.get(key) == [] for key in STORY_LISTS):
            lists = (value for value in group.values() if isinstance(value, list))
            if key_for("flag", group) not in (None, "status") or any(map(_has_flags, lists)):
                place = f"entry {position + 1} of {route[-1]!r}" if route else f"entry {position + 1}"
                raise RalphError(
                    f'{place} has no list of stories, while others do. Put its work under "stories". {CONVERT}'
                )
        yield from found


def _is_group(entry: Any) -> bool:
    """A feature or phase that holds the real stories, as against a story with a list of its own."""
    key = _list_key(entry) if isinstance(entry, dict) else None
    if key is None:
        return False
    return "stories" in key.lower() or (not key_for("flag", entry) and _has_flags(entry[key]))


def _list_key(node: Fields) -> str | None:
    if isinstance(node.get("userStories"), list) and node["userStories"]:
        return "userStories"
    keys = [key for key in STORY_LISTS if isinstance(node.get(key), list)]
    keys = [key for key in keys if any(isinstance(entry, dict) for entry in node[key])]
    keys = [key for key in keys if _has_flags(node[key])] or keys
    if len(keys) > 1:
        raise RalphError(
            f'both "{keys[0]}" and "{keys[1]}" could be the stories. Rename the right one "userStories". {CONVERT}'
        )
    return keys[0] if keys else None


def _has_flags(entries: list[Any]) -> bool:
    return any(isinstance(entry, dict) and key_for("flag", entry) for entry in entries)


def flagged_outside(root: Any, flag: str, routes: Collection[Route], at: Route) -> Iterator[Route]:
    """The entries of other lists that have the stories' flag. One that holds stories is a mere group."""
    on_the_way = ways_to(routes)

    def walk(node: Any, route: Route) -> Iterator[Route]:
        if route in routes or not isinstance(node, dict | list):
            return
        is_a_story = isinstance(node, dict) and flag in node and key_for("title", node)
        if is_a_story and route not in on_the_way and isinstance(route[-1], int):
            yield route
        for key, child in node.items() if isinstance(node, dict) else enumerate(node):
            yield from walk(child, (*route, key))

    return walk(root, at)


def ways_to(routes: Collection[Route]) -> set[Route]:
    return {route[:length] for route in routes for length in range(len(route) + 1)}
