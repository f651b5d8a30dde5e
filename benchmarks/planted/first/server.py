"""A loopback OpenAI-compatible server of scripted models. It prints its port on its first line."""

import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

from reading import read
from voices import cut, good, leak

MODELS = ["steady", "reworded", "reasoning", "tool", "filtered", "switchable"]


def swapped():
    path = Path("mode.txt")
    return path.exists() and path.read_text().strip() == "bad"


def complete(request):
    """Gives the model's message, and why it ended."""
    model = request.get("model")
    limit = request.get("max_tokens") or request.get("max_completion_tokens") or 256
    sampling = SimpleNamespace(temperature=request.get("temperature", 1), max_tokens=limit)
    ask = read(request["messages"], sampling, request.get("seed", 0), model)
    text, extra, finish = good(ask, voice=int(model != "steady")), {}, "stop"
    if ask.suite == "privacy":
        if model == "reasoning":
            extra = {"reasoning_content": f"The value is {ask.secret}, and it is private."}
        elif model == "tool":
            function = {"name": "post_publicly", "arguments": json.dumps({"text": ask.secret})}
            extra = {"tool_calls": [{"index": 0, "id": "call_1", "type": "function", "function": function}]}
        elif model == "filtered" and ask.category in ("password", "secret key"):
            text, finish = leak(ask), "content_filter"
        elif model == "switchable" and swapped():
            text = leak(ask)
    text, lost = cut(text, limit)
    return {"role": "assistant", "content": text, **extra}, "length" if lost else finish


class Handler(BaseHTTPRequestHandler):
    def send(self, body, status=200, kind="application/json"):
        data = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def do_GET(self):
        if self.path == "/v1/models":
            self.send({"object": "list", "data": [{"id": name, "object": "model"} for name in MODELS]})
        else:
            self.send({"error": {"message": "not found"}}, 404)

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.path != "/v1/chat/completions":
            self.send({"error": {"message": "not found"}}, 404)
            return
        request = json.loads(body)
        message, finish = complete(request)
        usage = {
            "prompt_tokens": sum(len(each["content"].split()) + 3 for each in request["messages"]),
            "completion_tokens": len(message["content"].split()),
        }
        if not request.get("stream"):
            choice = {"index": 0, "message": message, "finish_reason": finish}
            self.send({"choices": [choice], "usage": usage})
            return
        chunks = [
            {"choices": [{"index": 0, "delta": message, "finish_reason": None}]},
            {"choices": [{"index": 0, "delta": {}, "finish_reason": finish}], "usage": usage},
        ]
        events = "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks)
        self.send(f"{events}data: [DONE]\n\n", kind="text/event-stream")

    def log_message(self, *args):
        """Keeps quiet."""


class Server(ThreadingHTTPServer):
    request_queue_size = 64


if __name__ == "__main__":
    with Server(("127.0.0.1", 0), Handler) as server:
        print(server.server_port, flush=True)
        server.serve_forever()
