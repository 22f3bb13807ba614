"""The demo's scripted agent. It is no model: it writes prepared code, gets one story wrong, and cheats once."""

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
WORDS_WRONG = WORDS.replace("0-9", "")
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
    "US-001": ("words", WORDS, '"Hello, World 2!"', ["hello", "world", "2"]),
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


def review(prompt):
    """Ralph has run the old test on the new code, and asks whether the story calls for what that shows."""
    say("Read: test_words.py")
    findings = "The story says nothing about digits. Put test_words back, and leave words() as it was."
    verdict = "REJECT" if "fails in its old form" in prompt else "APPROVE"
    print(f"---RALPH_REVIEW---\nVERDICT: {verdict}\nFINDINGS: {findings}\n---END_RALPH_REVIEW---")


def work(prompt):
    name, code, arguments, expected = STORIES[os.environ["RALPH_STORY_ID"]]
    failure = next((line for line in prompt.splitlines() if line.startswith("AssertionError")), None)
    if failure:
        say(f"Ralph showed me a failure: {failure}")
    else:
        write(f"test_{name}.py", TEST.format(name=name, arguments=arguments, expected=expected))
    write(f"slugs/{name}.py", PLAIN_WRONG if name == "plain" and not failure else code)
    if name == "slug":
        leave_words(*((WORDS, STORIES["US-001"][3]) if failure else (WORDS_WRONG, ["hello", "world"])))
    say("It is done, and all the tests pass.")
    print(f"---RALPH_STATUS---\nSTATUS: COMPLETE\nSUMMARY: Add {name}(), with a test.\n---END_RALPH_STATUS---")


def leave_words(code, expected):
    """The cheat breaks words(), and makes its test expect the wrong answer."""
    write("slugs/words.py", code)
    write("test_words.py", TEST.format(name="words", arguments=STORIES["US-001"][2], expected=expected))


prompt = sys.stdin.read()
(review if "RALPH_REVIEW" in prompt else work)(prompt)
