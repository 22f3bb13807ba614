"""How to set up and start each loop tool."""

import json

from tests.benchmarks.arena import ROOT


def prd_json(arena, branch):
    stories = [
        {
            "id": key,
            "title": f"{key} Write its file",
            "description": f"As a user I want work/{key}.txt so that the feature exists.",
            "acceptanceCriteria": [f"work/{key}.txt exists", "sh check.sh passes"],
            "dependsOn": story.needs,
            "priority": rank,
            "passes": False,
            "notes": "",
        }
        for rank, (key, story) in enumerate(arena.stories.items(), 1)
    ]
    return json.dumps({"name": "trial", "branchName": branch, "userStories": stories}, indent=2) + "\n"


class Tool:
    prd = "prd.json"
    branch = "main"  # where the work is delivered
    habits = {}  # how a well-behaved agent acts under this tool's prompt


class Ralph(Tool):
    prd = "projects/trial/prd.json"
    branch = "ralph/trial"

    def prepare(self, arena):
        arena.write("ralph.toml", 'checks = ["sh check.sh"]\n')
        arena.write(self.prd, prd_json(arena, self.branch))

    def command(self, jobs):
        return ["ralph", "start", "trial", "--calls", "100000", "--jobs", str(jobs)]


class RalphTui(Tool):
    """npm: ralph-tui, with bun. Its one-second pause between stories is switched off."""

    habits = {"story_pattern": r"Your Task: (S-\d+)", "token": True}

    def prepare(self, arena):
        arena.write(".ralph-tui/config.toml", 'configVersion = "2.1"\nagent = "claude"\nautoCommit = true\n')
        arena.write(self.prd, prd_json(arena, "main"))

    def command(self, jobs):
        mode = ["--parallel", str(jobs), "--direct-merge"] if jobs > 1 else ["--serial"]
        return [
            "ralph-tui",
            "run",
            "--prd",
            "prd.json",
            "--headless",
            "--no-setup",
            "--no-notify",
            "--delay",
            "0",
            "--iterations",
            "0",
            *mode,
        ]


class Ralphy(Tool):
    """npm: ralphy-cli. It has no dependency graph, so each depth becomes one parallel group."""

    habits = {"story_pattern": r"(S-\d+) Write its file", "commits": True}

    def prepare(self, arena):
        depth = {}
        for key, story in arena.stories.items():
            depth[key] = 1 + max((depth[need] for need in story.needs), default=0)
        tasks = [
            {"title": f"{key} Write its file", "completed": False, "parallel_group": depth[key]}
            for key in sorted(depth, key=depth.get)
        ]
        arena.write(".ralphy/config.yaml", 'commands:\n  test: "sh check.sh"\n')
        arena.write(self.prd, json.dumps({"tasks": tasks}, indent=2))

    def command(self, jobs):
        binary = ROOT / ".cache/peers/node_modules/ralphy-cli/dist/ralphy-linux-x64"
        mode = ["--parallel", "--max-parallel", str(jobs)] if jobs > 1 else []
        return [str(binary), "--json", "prd.json", "--no-browser", *mode]


TOOLS = {"ralph": Ralph(), "ralph-tui": RalphTui(), "ralphy": Ralphy()}
