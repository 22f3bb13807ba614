"""The demo's scripted agent. It is no model: it writes prepared code, and gets one story wrong at first."""

import os
import sys
import time
from pathlib import Path

TEST = """\
import unittest

from slugs.{name} import {name}


class Test(unittest.TestCase):
    def test_{name}(self):
        self.assertEqual({name}({arguments}), {expected!r})
"""
WORDS = 'import re\n\n\ndef words(title):\n    return re.findall("[a-z0-9]+", title.lower())\n'
PLAIN_WRONG = 'def plain(text):\n    return text.encode("ascii", "ignore").decode()\n'
PLAIN = """\
import unicodedata


def plain(text):
    return unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
"""
SLUG = """\
from slugs.plain import plain
from slugs.words import words


def slug(title):
    return "-".join(words(plain(title)))
"""
UNIQUE = """\
from slugs.slug import slug


def unique(title, taken):
    choices = [slug(title), *(f"{slug(title)}-{n}" for n in range(2, len(taken) + 3))]
    return next(choice for choice in choices if choice not in taken)
"""
STORIES = {
    "US-001": ("words", WORDS, '"Hello, World!"', ["hello", "world"]),
    "US-002": ("plain", PLAIN, '"Crème brûlée"', "Creme brulee"),
    "US-003": ("slug", SLUG, '"Crème brûlée, twice!"', "creme-brulee-twice"),
    "US-004": ("unique", UNIQUE, '"Tea", {"tea"}', "tea-2"),
}


def say(line):
    print(f"[scripted agent] {line}", flush=True)
    time.sleep(float(sys.argv[1]))


def write(path, text):
    say(f"Write: {path}")
    Path(path).write_text(text, encoding="utf-8")


name, code, arguments, expected = STORIES[os.environ["RALPH_STORY_ID"]]
failure = next((line for line in sys.stdin if line.startswith("AssertionError")), None)
if failure:
    say(f"Ralph showed me a failure: {failure.strip()}")
else:
    write(f"test_{name}.py", TEST.format(name=name, arguments=arguments, expected=expected))
write(f"slugs/{name}.py", PLAIN_WRONG if name == "plain" and not failure else code)
say("It is done, and all the tests pass.")
print(f"---RALPH_STATUS---\nSTATUS: COMPLETE\nSUMMARY: Add {name}(), with a test.\n---END_RALPH_STATUS---")
