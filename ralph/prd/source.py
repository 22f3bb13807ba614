"""Noticing that prd.md has changed since prd.json was made from it."""

import hashlib
import json
from pathlib import Path

from ralph import files
from ralph.prd.document import Document

KEY = "convertedFrom"
_CHECKOUT_SECONDS = 5
"""A clone writes the two files in either order."""


def stamped(prd: bytes, source: str) -> bytes:
    fields = json.loads(prd)
    stories = {"userStories": fields.pop("userStories")}
    text = json.dumps(fields | {KEY: _fingerprint(source)} | stories, indent=2, ensure_ascii=False)
    return f"{text}\n".encode(errors="replace")


def _fingerprint(text: str) -> str:
    return hashlib.sha256(" ".join(text.split()).encode(errors="replace")).hexdigest()[:12]


def staleness(prd: Path, document: Document) -> list[str]:
    """The files' times count only for a PRD that does not say what it was made from, since Ralph writes to it."""
    source = prd.with_suffix(".md")
    if prd.suffix != ".json" or not (source.is_file() and prd.is_file()):
        return []
    if made_from := document.header(KEY):
        is_newer = made_from != _fingerprint(files.read_text(source))
    else:
        is_newer = source.stat().st_mtime > prd.stat().st_mtime + _CHECKOUT_SECONDS
    advice = "`ralph convert` takes that up, and keeps the finished stories."
    return [f"{source.name} is newer than {prd.name}, which is what Ralph runs. {advice}"] if is_newer else []
