"""A scripted stand-in for `claude`: `agent.py FOLDER [claude's arguments]`.

FOLDER/script.json gives each story a list of acts, one per call; the last repeats. Reviews take their
acts from "review", and calls for no story from "author". See `act` in world.py.
"""

import json
import os
import signal
import sys
import time

FOLDER, ARGUMENTS = sys.argv[1], sys.argv[2:]


def emit(**event):
    print(json.dumps(event), flush=True)


def main():
    if ARGUMENTS == ["--version"]:
        return print(f"{os.environ.get('CLAUDE_VERSION', '2.1.361')} (Claude Code)")
    if ARGUMENTS[:1] == ["auth"]:
        provider = os.environ.get("API_PROVIDER", "firstParty")
        return emit(loggedIn="LOGGED_OUT" not in os.environ, authMethod="oauth_token", apiProvider=provider)
    prompt = sys.stdin.buffer.read().decode()
    story = os.environ.get("RALPH_STORY_ID", "author")
    role = "review" if prompt.startswith("# Review") else story
    with open(f"{FOLDER}/script.json", encoding="utf-8") as file:
        script = json.load(file)
    acts = script.get(role) or script["*"]
    with open(f"{FOLDER}/notes/count-{role.encode().hex()}", "ab") as counter:
        act = acts[min(counter.tell(), len(acts) - 1)]
        counter.write(b".")
    call = {"role": role, "at": time.time(), "prompt": prompt, "argv": ARGUMENTS, "env": dict(os.environ)}
    with open(f"{FOLDER}/notes/calls.jsonl", "ab", buffering=0) as calls:
        calls.write(json.dumps(call).encode() + b"\n")
    for event in act["events"]:
        emit(**event)
    if act["sh"]:
        use = {"type": "tool_use", "name": "Bash", "input": {"command": act["sh"]}}
        emit(type="assistant", message={"content": [use] * ("quiet" not in act["result"])})
        os.spawnlp(os.P_WAIT, "sh", "sh", "-c", act["sh"])
    if act["say"] is not None:
        emit(type="assistant", message={"content": [{"type": "text", "text": act["say"]}]}, error=act["error"])
        if afterword := act["result"].get("afterword"):  # as when a Stop hook asks one more question
            emit(type="assistant", message={"content": [{"type": "text", "text": afterword}]})
        usage = {"input_tokens": 1000, "output_tokens": 100}
        emit(type="result", is_error=bool(act["error"]), result=afterword or act["say"], usage=usage, **act["result"])
    time.sleep(act["linger"])
    return act["exit"]


signal.signal(signal.SIGINT, signal.SIG_DFL)
signal.signal(signal.SIGPIPE, signal.SIG_DFL)
sys.exit(main())
