"""Holding off idle sleep, where the system offers that."""

import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager

_INHIBITORS = (("caffeinate", "-i"), ("systemd-inhibit", "--what=idle", "--who=Ralph", "--why=A run is in progress"))


@contextmanager
def kept_awake() -> Iterator[None]:
    inhibitor = next((words for words in _INHIBITORS if shutil.which(words[0])), None)
    if not inhibitor:
        yield
        return
    # `cat` ends when its pipe closes, so the hold cannot outlive Ralph.
    quiet = subprocess.DEVNULL
    with subprocess.Popen(
        [*inhibitor, "cat"], stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True
    ) as hold:
        try:
            yield
        finally:
            hold.terminate()
