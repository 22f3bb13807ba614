"""Which story a comment on the pull request is about."""

from ralph.store.view import View


def story_for(view: View, path: str, line: int | None) -> str | None:
    """The one that wrote the line, else the latest in that file, else the latest of all. None if none is left."""
    histories = view.state.histories
    standing = [name for name in view.document.by_id if histories[name].landed or histories[name].revisions]
    owners = {commit.commit: name for name in standing for commit in histories[name].commits.present}
    tip = view.ledger.tips.own or "HEAD"
    searches: list[tuple[str, ...]] = [("rev-list", tip, "--")]
    if path:
        searches.insert(0, ("--literal-pathspecs", "rev-list", tip, "--", path))
    if path and line:
        searches.insert(0, ("blame", "--no-textconv", "-ls", "--root", f"-L{line},{line}", tip, "--", path))
    found = (entry.partition(" ")[0] for search in searches for entry in (view.git.ask(*search) or "").split("\n"))
    return next(filter(None, map(owners.get, found)), standing[-1] if standing else None)
