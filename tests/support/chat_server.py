"""An OpenAI-compatible chat server on loopback that plays a script. It proves plumbing, never task success.

    with ChatServer(calls(("get_price", {"hotel": "B"})), "B costs $220") as server:
        ...  # point a client at server.url, then look at server.requests

A line of the script is the assistant's text, its message, an HTTP status to fail with, or a function from
the request's body to one of these.
"""

import json
import threading
from collections import deque
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

USAGE = {
    "prompt_tokens": 100,
    "completion_tokens": 10,
    "total_tokens": 110,
    "prompt_tokens_details": {"cached_tokens": 40},
}
_ids = count(1)


def calls(*wanted, text=None, id=None):
    """A message that calls tools, each given as its name and its arguments, as data or as raw text."""
    tool_calls = [
        {
            "id": id or f"call_{next(_ids)}",
            "type": "function",
            "function": {"name": name, "arguments": given if isinstance(given, str) else json.dumps(given)},
        }
        for name, given in wanted
    ]
    return {"content": text, "tool_calls": tool_calls}


class ChatServer(ThreadingHTTPServer):
    def __init__(self, *script):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.script = deque(script)
        self.requests = []
        self.headers = []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def play(self, *script):
        self.script.extend(script)

    def answer(self, request):
        self.requests.append(request)
        if problem := _unpaired(request["messages"]) or (not self.script and "the script has ended"):
            return 400, {"error": {"message": problem}}
        line = self.script.popleft()
        line = line(request) if callable(line) else line
        if isinstance(line, int):
            return line, {"error": {"message": "scripted failure"}}
        message = {"role": "assistant"} | ({"content": line} if isinstance(line, str) else line)
        reason = message.pop("finish_reason", "tool_calls" if message.get("tool_calls") else "stop")
        return 200, {
            "id": f"reply-{len(self.requests)}",
            "object": "chat.completion",
            "created": 1_700_000_000,
            "model": request["model"],
            "choices": [{"index": 0, "message": message, "finish_reason": reason}],
            "usage": USAGE,
        }


def _unpaired(messages):
    """Providers refuse a call whose result does not follow it, and a result without its call."""
    waiting = []
    for message in messages:
        if message["role"] == "tool":
            if message["tool_call_id"] not in waiting:
                return f"result {message['tool_call_id']} follows no call"
            waiting.remove(message["tool_call_id"])
        elif waiting:
            break
        else:
            waiting = [call["id"] for call in message.get("tool_calls") or ()]
    return f"calls {waiting} have no result" if waiting else None


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.headers.append(self.headers)
        status, body = self.server.answer(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        data = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass
