"""The wall as a profile for `sandbox-exec`, on macOS, where the last rule that matches decides."""

from ralph.process.wall.rules import Access, Rules, in_order

# Through these, a command could have a program started outside.
_HEAD = """\
(version 1)
(allow default)
(deny appleevent-send lsopen job-creation)
(deny signal)
(allow signal (target same-sandbox))
(deny file-write*)
(allow file-write* (subpath "/dev"))"""
_SHOWN = "(allow file-read-data {0})\n(allow network-outbound (remote unix-socket {0}))"
_MUTED = "(deny network-outbound (remote unix-socket {0}))"
_LINES = {
    Access.WRITE: f"(allow file-write* {{0}})\n{_SHOWN}",
    Access.READ: f"(deny file-write* {{0}})\n{_SHOWN}",
    Access.HIDE: f"(deny file-write* file-read-data {{0}})\n{_MUTED}",
    Access.MUTE: _MUTED,
}


def command(rules: Rules) -> list[str]:
    """Paths go in as parameters, so that no name can be read as a rule."""
    words = ["/usr/bin/sandbox-exec"]
    profile = [_HEAD]
    for number, (path, access) in enumerate(in_order(rules)):
        words += ["-D", f"P{number}={path}"]
        profile.append(_LINES[access].format(f'(subpath (param "P{number}"))'))
    profile.append("(allow file-read-data (vnode-type DIRECTORY))")  # tools list every folder above the worktree
    return [*words, "-p", "\n".join(profile), "--"]
