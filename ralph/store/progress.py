"""progress.txt: patterns and key files on top, one dated entry per story below."""

import json
import re
import time
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple, Self

from ralph import files
from ralph.store.events import Landing
from ralph.text import clip, last_that_fit, one_line, some

PATTERNS = "## Codebase Patterns"
KEY_FILES = "## Key Files"
MAX_KEY_FILES = 12

_KEY_FILE = re.compile(r"^- (.+) \(changed by (\d+)\)\n", re.MULTILINE)
_NEXT_SECTION = re.compile(r"^(?:#{1,2} |---)", re.MULTILINE)


class Entry(NamedTuple):
    landing: Landing
    title: str
    claim: dict[str, str]
    left_out: Iterable[str] = ()


class Progress:
    def __init__(self, path: Path) -> None:
        self.path = path
        data = path.read_bytes() if path.exists() else files.template("progress.txt").encode()
        self._encoding = json.detect_encoding(data)
        self._text = data.decode(self._encoding, "surrogateescape")  # whatever is there is written back
        self._newline = "\r\n" if "\r" in self._text else "\n"
        if self._newline != "\n":
            self._text = self._text.replace("\r\n", "\n")

    def adding(self, entries: Iterable[Entry]) -> Self:
        """Those that it does not have yet."""
        for entry in entries:
            if f"- Commit: {entry.landing.commit[:12]}\n" not in self._text:
                self._add(entry)
        return self

    def save(self) -> None:
        text = self._text.replace("\n", self._newline)
        files.write_atomically(self.path, text.encode(self._encoding, "surrogateescape"))

    def _add(self, entry: Entry) -> None:
        known = self._section(PATTERNS)
        patterns = entry.claim.get("PATTERNS", "")
        lines = (f"- {one_line(line.lstrip('-* '))}\n" for line in patterns.splitlines() if line.strip("-* "))
        self._replace(KEY_FILES, _counted(self._section(KEY_FILES), entry.landing.files))
        self._replace(PATTERNS, known + "".join(line for line in dict.fromkeys(lines) if line not in known))
        facts = "".join(f"- {label}: {one_line(fact, 1000)}\n" for label, fact in _facts(entry).items() if fact)
        heading = one_line(f"{entry.landing.story} {entry.title}")
        self._text = f"{self._text.rstrip()}\n\n## {time.strftime('%Y-%m-%d %H:%M')} - {heading}\n{facts}"

    def digest(self) -> str:
        """The part that goes into a prompt, bounded however long the file is."""
        patterns = last_that_fit([clip(line, 400) for line in self._section(PATTERNS).splitlines()], 2000)
        key_files = last_that_fit(self._section(KEY_FILES).splitlines()[::-1], 500)[::-1]
        top = max(self._bounds(PATTERNS)[1], self._bounds(KEY_FILES)[1])
        tail = self._text[max(top, len(self._text) - 6000) :]
        entries = [clip(entry.strip(), 700) for entry in re.split(r"(?m)^## ", tail) if entry.strip()]
        parts = {"Codebase patterns": patterns, "Key files": key_files, "Latest": last_that_fit(entries[-3:], 1500)}
        return "\n\n".join(f"### {title}\n" + "\n".join(lines) for title, lines in parts.items() if lines)

    def _bounds(self, heading: str) -> tuple[int, int]:
        found = re.search(rf"^{heading}.*\n?", self._text, re.MULTILINE | re.IGNORECASE)
        if not found:
            return 0, 0
        following = _NEXT_SECTION.search(self._text, found.end())
        return found.end(), following.start() if following else len(self._text)

    def _section(self, heading: str) -> str:
        start, end = self._bounds(heading)
        body = self._text[start:end].strip("\n")
        return body and body + "\n"

    def _replace(self, heading: str, body: str) -> None:
        start, end = self._bounds(heading)
        if start:
            self._text = f"{self._text[:start].rstrip()}\n{body}\n{self._text[end:]}"
        else:
            at = self._bounds(PATTERNS)[1]
            self._text = f"{self._text[:at]}{heading}\n{body}\n{self._text[at:]}"


def _facts(entry: Entry) -> dict[str, str]:
    landing = entry.landing
    return {
        "Commit": landing.commit[:12],
        "Files": some(landing.files, 10),
        "Checks": ", ".join(landing.checks) or "none, so this story is unchecked",
        "Still failing, so this story is unchecked": ", ".join(landing.failing),
        "Summary": entry.claim.get("SUMMARY", ""),
        "Learnings": entry.claim.get("LEARNINGS", ""),
        "Undone or left out by Ralph": some(entry.left_out),
    }


def _counted(section: str, paths: list[str]) -> str:
    """The files that most stories changed, the latest first among equals. A person's lines stay."""
    counts = Counter(map(one_line, paths))
    counts.update({path: int(number) for path, number in _KEY_FILE.findall(section)})
    ranked = "".join(f"- {path} (changed by {number})\n" for path, number in counts.most_common(MAX_KEY_FILES))
    return _KEY_FILE.sub("", section) + ranked
