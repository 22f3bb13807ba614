"""Making any text safe to show and short enough to fit."""

import re
import time
from collections.abc import Iterable, Sequence

from ralph.redaction import mask

_TERMINAL_CODES = re.compile(
    r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)"
    r"|[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
)


def printable(text: str) -> str:
    """Without secrets, and without anything that a terminal would obey instead of showing."""
    return mask(_TERMINAL_CODES.sub("", text))


def one_line(text: str, width: int = 300) -> str:
    line = " ".join(printable(mask(text)[: width * 8]).split())
    return line if len(line) <= width else line[: width - 1] + "…"


def clip(text: str, size: int) -> str:
    """At most `size` bytes of UTF-8."""
    text = mask(text)  # half a secret would no longer be known for one
    data = text.encode(errors="replace")
    return text if len(data) <= size else data[: size - 3].decode(errors="ignore") + "…"


def last_that_fit(parts: Sequence[str], size: int) -> list[str]:
    """The last parts that take at most `size` bytes, one to a line."""
    kept = []
    for part in reversed(parts):
        size -= len(part.encode(errors="replace")) + 1
        if size < 0:
            break
        kept.append(part)
    return kept[::-1]


def fenced(text: str, language: str = "") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"


def some(names: Iterable[str], most: int = 5, separator: str = ", ") -> str:
    listed = list(names)
    more = f" and {len(listed) - most} more" if len(listed) > most else ""
    return separator.join(listed[:most]) + more


def count(number: int, noun: str) -> str:
    plural = noun[:-1] + "ies" if noun.endswith("y") else noun + "s"
    return f"{number} {noun if number == 1 else plural}"


def duration(seconds: float) -> str:
    minutes, seconds = divmod(max(0, round(seconds)), 60)
    hours, minutes = divmod(minutes, 60)
    if hours:
        return f"{hours}h{minutes:02}m"
    return f"{minutes}m{seconds:02}s" if minutes else f"{seconds}s"


def clock(moment: float) -> str:
    today = time.localtime(moment)[:3] == time.localtime()[:3]
    return time.strftime("%H:%M:%S" if today else "%b %d %H:%M", time.localtime(moment))


def money(dollars: float | None, partial: bool = False) -> str:
    return "unknown" if dollars is None else f"${dollars:.2f}{'+' * partial}"
