"""Ralph beside its peers, from PRD to branch."""

import itertools
import random
import statistics
import time

from tests.benchmarks.arena import Arena, Story, story_id
from tests.benchmarks.tools import TOOLS

JOBS, STORIES, SEEDS = 4, 24, 6


def random_graph(seed):
    dice, stories = random.Random(seed), []
    for number in range(1, STORIES + 1):
        earlier = range(max(1, number - 10), number)
        needs = dice.sample(earlier, min(len(earlier), dice.choice([0, 1, 1, 2])))
        seconds = round(min(8, 1.6 * dice.lognormvariate(0, 0.7)), 2)
        stories.append(Story(seconds, [story_id(need) for need in sorted(needs)]))
    return stories


def lower_bound(stories, check_seconds):
    """No schedule beats the longest chain, nor the total work shared evenly. One check is the preflight."""
    ends = {}
    for number, story in enumerate(stories, 1):
        ends[story_id(number)] = max((ends[need] for need in story.needs), default=0) + story.seconds + check_seconds
    return check_seconds + max(*ends.values(), sum(story.seconds + check_seconds for story in stories) / JOBS)


def graph(tools=TOOLS, check_seconds=0):
    seeds = random.sample(range(1000, 10**6), SEEDS)  # fresh each time, so that nothing is tuned to them
    print("seeds", *seeds)
    for name in tools:
        ratios, blind, lost = [], 0, 0
        for stories in map(random_graph, seeds):
            with Arena(TOOLS[name], stories, check_seconds=check_seconds) as arena:
                ratios.append(arena.run(JOBS) / lower_bound(stories, check_seconds))
                blind, lost = blind + arena.blind_starts, lost + arena.undelivered
        print(f"{name:10} {statistics.mean(ratios):.2f} times the bound ({min(ratios):.2f} to {max(ratios):.2f})")
        print(f"{'':10} stories begun without the code they need: {blind}; not delivered: {lost}", flush=True)


def checked():
    graph(["ralph"], check_seconds=2)


def gap(arena):
    arena.run()
    return 1000 * statistics.median(b["began"] - a["ended"] for a, b in itertools.pairwise(arena.calls()))


def serial():
    for name, count in (("ralph", 200), ("ralph-tui", 200), ("ralphy", 200), ("ralph", 2000)):
        with Arena(TOOLS[name], [Story()] * count) as arena:
            print(f"{name:10} {count:5} stories: gap {gap(arena):.0f} ms, peak {arena.peak_mb:.0f} MB")


def large():
    with Arena(TOOLS["ralph"], [Story()] * 60, files=20_000) as arena:
        ours, bare = gap(arena), []
        for number in range(30):
            arena.write(f"bare/{number}.txt", "done\n")
            began = time.monotonic()
            arena.git("add", "-A"), arena.git("commit", "-m", "Bare")
            bare.append(1000 * (time.monotonic() - began))
        print(f"20,000 files: gap {ours:.0f} ms; git add -A && git commit {statistics.median(bare):.0f} ms")
