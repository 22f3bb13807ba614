"""`landlock.py ACCESS:PATH... -- COMMAND...` runs a command under Landlock, which needs no user namespace.

It imports nothing of Ralph's, so that it starts fast. It makes its three system calls itself, because the libraries for
them do not know the right to connect to a socket.
"""

import ctypes
import os
import signal
import stat
import sys
from collections.abc import Iterator

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_ASK_VERSION = _PATH_BENEATH = 1
_PR_SET_NO_NEW_PRIVS = 38
_CANNOT_RUN = 127  # as a shell has it

_WRITE_FILE, _READ_FILE, _TRUNCATE, _CONNECT = 1 << 1, 1 << 2, 1 << 14, 1 << 16
_ENTRIES = sum(1 << bit for bit in (4, 5, 7, 8, 9, 10, 12, 13))  # to remove, make or move them
_DEVICES = 1 << 6 | 1 << 11  # to make one, which is never granted
_CHANGE = _WRITE_FILE | _TRUNCATE | _ENTRIES
_SCOPED = 1 << 0 | 1 << 1  # no abstract socket of a process outside, and no signal to one
# The versions of Landlock that brought these. Before the first, any file could be emptied.
_TRUNCATE_SINCE, _SCOPED_SINCE, _CONNECT_SINCE = 3, 6, 9

# For each right, the kinds of access that grant it and those that take it away.
_GRANTS = {
    _CHANGE: {"write": True, "read": False, "hide": False},
    _READ_FILE: {"write": True, "read": True, "hide": False},
    _CONNECT: {"write": True, "read": True, "hide": False, "mute": False},
}
_EVERYWHERE = {
    "/": "read",
    **{f"/dev/{name}": "write" for name in ("null", "zero", "full", "random", "urandom", "tty", "ptmx", "pts", "shm")},
}
_libc = ctypes.CDLL(None, use_errno=True)


def places(rules: dict[str, bool], path: str = "/", granted: bool = False) -> Iterator[str]:
    """Where to grant a right. Landlock cannot take one back further down, so it is granted beside the way there."""
    granted = rules.get(path, granted)
    prefix = path.rstrip("/") + "/"
    below = {rule: grants for rule, grants in rules.items() if rule.startswith(prefix) and rule != path}
    if granted and all(below.values()):
        yield path
        return
    names = {rule.removeprefix(prefix).partition("/")[0] for rule in below}
    if granted and os.access(path + "/.", os.R_OK):
        yield from (prefix + name for name in os.listdir(path) if name not in names)
    for name in names:
        yield from places(below, prefix + name, granted)


def restrict(rules: dict[str, str]) -> None:
    version = _call(_CREATE_RULESET, None, 0, _ASK_VERSION)
    if version < _TRUNCATE_SINCE:
        raise OSError("it needs Linux 6.2 or later")
    rights = [right for right in _GRANTS if right != _CONNECT or version >= _CONNECT_SINCE]
    attributes = _packed(sum(rights) | _DEVICES, 0, _SCOPED if version >= _SCOPED_SINCE else 0)
    ruleset = _call(_CREATE_RULESET, attributes, len(attributes), 0)
    for right in rights:
        grants = _GRANTS[right]
        for path in places({path: grants[access] for path, access in rules.items() if access in grants}):
            _grant(ruleset, path, right)
    _libc.prctl(_PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    _call(_RESTRICT_SELF, ruleset, 0)


def _grant(ruleset: int, path: str, right: int) -> None:
    try:
        place = os.open(path, os.O_PATH | os.O_NOFOLLOW)
    except OSError:
        return  # it is not there, or is closed to this user anyway
    if not stat.S_ISDIR(os.fstat(place).st_mode):
        right &= ~_ENTRIES
    _call(_ADD_RULE, ruleset, _PATH_BENEATH, _packed(right) + place.to_bytes(4, sys.byteorder), 0)
    os.close(place)


def _packed(*numbers: int) -> bytes:
    return b"".join(number.to_bytes(8, sys.byteorder) for number in numbers)


def _call(*arguments: int | bytes | None) -> int:
    result: int = _libc.syscall(*(ctypes.c_long(each) if isinstance(each, int) else each for each in arguments))
    if result < 0:
        raise OSError(os.strerror(ctypes.get_errno()))
    return result


def main() -> None:
    end = sys.argv.index("--")
    rules = {path: access for access, _, path in (word.partition(":") for word in sys.argv[1:end])}
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)  # Python ignores them, and the command would inherit that
    try:
        restrict(_EVERYWHERE | rules)
        os.execvp(sys.argv[end + 1], sys.argv[end + 1 :])
    except OSError as error:
        print(error, file=sys.stderr)
        sys.exit(_CANNOT_RUN)


if __name__ == "__main__":
    main()
