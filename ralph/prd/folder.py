"""A folder of task files as one PRD. Its files are packed into one text, which is compared and kept like any other."""

import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from ralph import files
from ralph.errors import RalphError

MARKDOWN = (".md", ".markdown")
HEAD = "ralph: the files of a folder, one to a line\n"


def pack(contents: Mapping[str, bytes]) -> bytes:
    lines = (line_for(name, contents[name]) for name in sorted(contents, key=_naturally))
    return (HEAD + "".join(lines)).encode() if contents else b""


def unpack(data: bytes) -> dict[str, bytes]:
    return dict(map(file_in, data.decode().splitlines()[1:]))


def line_for(name: str, content: bytes) -> str:
    return json.dumps([name, content.decode(errors="surrogateescape")]) + "\n"


def file_in(line: str) -> tuple[str, bytes]:
    name, text = json.loads(line)
    return name, text.encode(errors="surrogateescape")


def is_packed(data: bytes) -> bool:
    return data.startswith(HEAD.encode())


def is_a_member(name: str) -> bool:
    return name.lower().endswith(MARKDOWN) and not name.startswith(".")


def members(path: Path) -> list[Path]:
    """The files that a PRD consists of. A link may lead anywhere, and is none of a folder's."""
    if not path.is_dir():
        return [path]
    return [each for each in path.iterdir() if is_a_member(each.name) and each.is_file() and not each.is_symlink()]


def read(path: Path) -> bytes:
    """A PRD, whether it is a file or a folder."""
    return pack(dict(_contents(path))) if path.is_dir() else files.read_bytes(path)


def as_text(data: bytes, path: Path) -> str:
    """For an agent to read."""
    if not is_packed(data):
        return files.decode(data, path).replace("\r\n", "\n")
    return "\n\n".join(f"# The file {name}\n\n{as_text(each, path / name)}" for name, each in unpack(data).items())


def write_over(path: Path, expected: bytes, data: bytes) -> bytes | None:
    """As `files.write_over`. Of a folder, only the files that differ are written."""
    if not is_packed(data):
        return files.write_over(path, expected, data)
    found = dict(_contents(path)) if path.is_dir() else {}
    if found != unpack(expected):
        return pack(found)
    for name, content in unpack(data).items():
        if content != found.get(name):
            if (theirs := files.write_over(path / name, found.get(name, b""), content)) is not None:
                return pack(found | {name: theirs})
            found[name] = content
    return None


def over(found: bytes, data: bytes) -> bytes:
    """What is there once `data` is written. No file of a folder is ever deleted."""
    return pack(unpack(found) | unpack(data)) if is_packed(data) else data


def keep_copy(data: bytes, place: Path, name: str) -> Path:
    """As `files.keep_copy`. That of a folder is a folder."""
    if not is_packed(data):
        return files.keep_copy(data, place, name)
    copy = files.backup_name(place, name)
    for file, content in unpack(data).items():
        files.write_atomically(copy / file, content, durable=False)
    return copy


def signature(path: Path) -> object:
    """Differs whenever the PRD has changed."""
    return {each.name: files.signature(each) for each in members(path)}


def changed_at(path: Path) -> int:
    """In nanoseconds."""
    return max(each.stat().st_ctime_ns for each in (path, *members(path)))


def _contents(folder: Path) -> Iterator[tuple[str, bytes]]:
    size = 0
    for path in members(folder):
        size += len(content := files.read_bytes(path))
        if size > files.MAX_BYTES:
            raise RalphError(f"{folder} is over the limit of {files.MAX_BYTES // 10**6} MB. Move finished tasks away.")
        yield path.name, content


def _naturally(name: str) -> list[str]:
    return [part.zfill(20) if part.isdecimal() else part for part in re.findall(r"\d+|\D", name.casefold())] + [name]
