"""Runs among resets, reverts, rebases, squashes, stashes and clones, in a seeded order.

Each story writes a file of its own, so the files say what git has.
"""

import os
import random
import time
from collections import Counter

import pytest

from ralph.store.project import find
from ralph.store.view import View
from tests.support.world import BRANCH, act, story

STEPS = 16
SEEDS = range(int(os.environ.get("SEEDS", "8")))
NAMES = "ABCDEFGH"
WRITE = act(
    'mkdir -p work; own="work/$RALPH_STORY_ID"; test ! -e "$own.txt" || own="$own-$(wc -l < "$NOTES/calls.jsonl")"; '
    'echo "$own" > "$own.txt"'
)


class Person:
    def __init__(self, world, seed):
        self.world = world
        self.random = random.Random(seed)
        self.clock = int(time.time()) + 600
        self.asked = Counter(NAMES)
        self.revised = set()
        """These may have lost just their second commit."""
        self.has_dropped_marks = False

    def step(self):
        always = [self.run, self.run, self.run, self.hotfix, self.stash, self.commit_flags, self.clone]
        rewriting = [self.reset, self.revert, self.rebase, self.amend, self.fixup, self.squash, self.merge, self.delete]
        asking = [self.sync, self.undo, self.revise]
        has_commits = self.exists(BRANCH) and self.world.git("rev-list", f"main..{BRANCH}")
        chosen = self.random.choice(always + (rewriting + asking) * bool(has_commits))
        print(chosen.__name__)
        self.clock += self.random.choice([0, 60])  # commits' times count where nothing else does
        self.world.env |= dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), f"{self.clock} +0000")
        chosen()

    def run(self):
        gone = self.having("missing")
        self.asked.update(gone)
        self.world.start("-n", self.random.choice("12"), *["--rebuild"] * bool(gone), code=None)
        assert self.world.code in (0, 3)

    def hotfix(self):
        self.world.sh("echo x >> hotfix; git add hotfix; git commit -qm Hotfix")

    def stash(self):
        self.world.git("stash", "-q")

    def commit_flags(self):
        self.world.git("commit", "-qam", "Flags", "--allow-empty")

    def clone(self):
        """With no mark and no journal, only committed flags can tell a clone what is done."""
        if self.having("missing") or self.has_dropped_marks:
            return
        if not self.exists(BRANCH) and self.exists(f"origin/{BRANCH}"):
            self.world.git("branch", BRANCH, f"origin/{BRANCH}")
        self.asked.update(self.having("skipped"))  # the revert may have been dropped with the story
        os.chdir(self.world.clone().repo)

    def reset(self):
        self.world.on_the_branch("git reset -q --hard HEAD~")

    def revert(self):
        if self.is_linear():
            self.world.on_the_branch("git diff --quiet HEAD~ || git revert --no-edit HEAD")

    def rebase(self):
        if self.is_linear():
            self.world.on_the_branch("git rebase -q main || git rebase --abort")

    def amend(self):
        self.has_dropped_marks = True
        self.world.on_the_branch("git commit -q --amend --allow-empty -m Reworded")

    def fixup(self):
        if self.is_linear() and len(self.world.git("rev-list", f"main..{BRANCH}").split()) > 1:
            self.has_dropped_marks = True
            self.world.on_the_branch("git reset -q --soft HEAD~; git commit -q --amend --no-edit --allow-empty")

    def squash(self):
        message = self.random.choice(["--no-edit", "-m Squashed"])
        self.has_dropped_marks |= message != "--no-edit"
        self.world.sh(f"git merge -q --squash {BRANCH}; git diff --cached --quiet || git commit -q {message}")
        if self.random.random() < 0.5:
            self.delete()

    def merge(self):
        self.world.git("merge", "-q", "--no-edit", BRANCH)

    def delete(self):
        self.world.git("branch", "-D", BRANCH)

    def sync(self):
        if not self.having("missing"):
            self.world.ralph("sync", "p")

    def undo(self):
        if (done := self.having("done")) and not self.having("missing"):
            self.world.ralph("undo", "p", self.random.choice(done))

    def revise(self):
        if (done := self.having("done")) and not self.having("missing"):
            name = self.random.choice(done)
            self.asked[name] += 1
            self.revised.add(name)
            self.world.ralph("revise", "p", name, "More")
            self.world.start("--only", name, code=None)

    def exists(self, branch):
        return bool(self.world.git("branch", "--all", "--list", branch))

    def is_linear(self):
        return not self.world.git("rev-list", "--merges", f"main..{BRANCH}")

    def having(self, state):
        return [each.id for each in View(find("p")).status().stories if each.state == state]

    def built_in(self, branch):
        files = self.world.files(branch) if self.exists(branch) else []
        return {name for name in NAMES if f"work/{name}.txt" in files}


@pytest.mark.parametrize("seed", SEEDS)
def test_no_story_is_done_without_its_change_and_none_is_built_twice_unasked(inside, seed):
    world = inside.project(*(story(name) for name in NAMES), permissions="edits", acts={"*": [WRITE]})
    person = Person(world, seed)
    person.run()
    for _ in range(STEPS):
        person.step()
        on_the_branch = person.built_in(BRANCH if person.exists(BRANCH) else f"origin/{BRANCH}")
        in_main = person.built_in("main")
        assert set(person.having("done")) <= on_the_branch | in_main
        assert not ((on_the_branch | in_main) - person.revised) & {*person.having("missing"), *person.having("pending")}
        assert Counter(call.role for call in world.calls()) <= person.asked
