"""A scripted model on 127.0.0.1 that speaks Anthropic's, OpenAI's and Gemini's wire formats.

Each turn takes the next step of the script, and the last repeats:

    {"text": "done"}                                   a final answer
    {"tool": "Bash", "input": {"command": "ls"}}       a tool call
    {"status": 429, "body": {...}, "headers": {...}}   an HTTP error
"""

import contextlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class ModelServer(ThreadingHTTPServer):
    def __init__(self, script):
        super().__init__(("127.0.0.1", 0), Handler)
        self.script, self.turns, self.sizes = script, [], []
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        raw = self.rfile.read(int(self.headers.get("content-length", 0)))
        body, server = json.loads(raw or b"{}"), self.server
        if "count_tokens" in self.path or ":countTokens" in self.path:
            return self.send(200, {"input_tokens": 1000, "totalTokens": 1000})
        step = {"text": "ok"}  # for side requests, such as titles
        if body.get("tools") or "/responses" in self.path:
            server.asked = body
            step = server.script[min(len(server.turns), len(server.script) - 1)]
            step = step() if callable(step) else step
            server.turns.append(body)
            server.sizes.append(len(raw))
        if "status" in step:
            return self.send(step["status"], step["body"], step.get("headers"))
        speak = gemini if "enerateContent" in self.path else openai if "/responses" in self.path else anthropic
        whole, events = speak(step, body, len(server.turns))
        return self.send(200, events if body.get("stream") or ":stream" in self.path else whole, step.get("headers"))

    def send(self, status, payload, headers=None):
        kind, text = "application/json", json.dumps(payload)
        if isinstance(payload, list):
            named = (f"event: {event['type']}\n" if "type" in event else "" for event in payload)
            kind = "text/event-stream"
            text = "".join(f"{name}data: {json.dumps(event)}\n\n" for name, event in zip(named, payload, strict=True))
        with contextlib.suppress(ConnectionError):
            self.send_response(status)
            for name, value in {"content-type": kind, "content-length": len(text), **(headers or {})}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


def anthropic(step, body, number):
    if "tool" in step:
        opening = {"type": "tool_use", "id": f"toolu_{number}", "name": step["tool"], "input": {}}
        delta, stop = {"type": "input_json_delta", "partial_json": json.dumps(step["input"])}, "tool_use"
    else:
        opening = {"type": "text", "text": ""}
        delta, stop = {"type": "text_delta", "text": step["text"]}, "end_turn"
    usage = {"input_tokens": 1000, "output_tokens": 50}
    message = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": body["model"], "usage": usage}
    return {**message, "content": [{"type": "text", "text": step.get("text", "")}], "stop_reason": stop}, [
        {"type": "message_start", "message": {**message, "content": [], "stop_reason": None}},
        {"type": "content_block_start", "index": 0, "content_block": opening},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": stop, "stop_sequence": None}, "usage": usage},
        {"type": "message_stop"},
    ]


def openai(step, body, number):
    item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": step.get("text")}]}
    if "tool" in step:
        item = {"type": "function_call", "call_id": f"call_{number}", "name": step["tool"]}
        item["arguments"] = json.dumps(step["input"])
    response = {"id": f"resp_{number}", "usage": {"input_tokens": 1000, "output_tokens": 50, "total_tokens": 1050}}
    return response, [
        {"type": "response.created", "response": {"id": response["id"]}},
        {"type": "response.output_item.done", "output_index": 0, "item": {"id": f"item_{number}", **item}},
        {"type": "response.completed", "response": response},
    ]


def gemini(step, body, number):
    part = {"functionCall": {"name": step["tool"], "args": step["input"]}} if "tool" in step else step
    reply = {
        "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
        "usageMetadata": {"promptTokenCount": 1000, "candidatesTokenCount": 50, "totalTokenCount": 1050},
    }
    return reply, [reply]


def anthropic_error(status, kind, message, headers=None):
    return {
        "status": status,
        "body": {"type": "error", "error": {"type": kind, "message": message}},
        "headers": headers,
    }
