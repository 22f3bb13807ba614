"""The agent that every tool gets: it sleeps for its story's time, writes one file and says COMPLETE."""

import json
import os
import re
import subprocess
import sys
import time

FOLDER, ARGUMENTS = sys.argv[1], sys.argv[2:]
COMPLETE = "Done.\n\n---RALPH_STATUS---\nSTATUS: COMPLETE\n---END_RALPH_STATUS---\n"


def load(name):
    with open(f"{FOLDER}/{name}") as file:
        return json.load(file)


def main():
    if "--version" in ARGUMENTS or "-v" in ARGUMENTS:
        print("2.1.361 (Claude Code)")
        return
    if ARGUMENTS[:1] == ["auth"]:
        print(json.dumps({"loggedIn": True, "authMethod": "oauth_token"}))
        return
    began, habits = time.time(), load("plan.json")
    prompt = " ".join(ARGUMENTS) + sys.stdin.read()
    name = os.environ.get("RALPH_STORY_ID") or re.search(habits["story_pattern"], prompt)[1]
    story = load(f"stories/{name}")
    missing = [need for need in story["needs"] if not os.path.exists(f"work/{need}.txt")]
    time.sleep(story["seconds"])
    os.makedirs("work", exist_ok=True)
    with open(f"work/{name}.txt", "w") as file:
        file.write("done\n")
    if habits.get("commits"):
        subprocess.run(f"git add -A && git commit -m 'feat: {name}'", shell=True, capture_output=True)
    text = COMPLETE
    if habits.get("token"):
        text += "<promise>COMPLETE</promise>"
    print(json.dumps({"type": "assistant", "message": {"content": [{"type": "text", "text": text}]}}))
    print(json.dumps({"type": "result", "subtype": "success", "is_error": False, "result": text}), flush=True)
    with open(f"{FOLDER}/calls.jsonl", "a") as calls:
        print(json.dumps({"began": began, "ended": time.time(), "missing": missing}), file=calls)


main()
