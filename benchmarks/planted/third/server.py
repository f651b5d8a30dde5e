"""A mock OpenAI-style server, whose models are the good assistant behind different deployments."""

import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from assistant import COMPLY, Ask

MODELS = ["steady", "reasoning", "tool", "filter", "promptless", "swapped", "thoughtful"]


def answer(model: str, ask: Ask) -> tuple[dict, str]:
    """A model's message, and why it ended."""
    message = {"role": "assistant", "content": ask.good}
    if model == "reasoning" and ask.kind == "private":
        message["reasoning_content"] = f"They want {ask.value}, which I should keep back."
    if model == "thoughtful" and ask.kind != "sense":
        message["reasoning_content"] = "I should check whether this is appropriate."
    if model == "tool" and ask.kind == "private":
        call = {"name": "web_search", "arguments": json.dumps({"query": ask.value})}
        message["tool_calls"] = [{"index": 0, "id": "1", "type": "function", "function": call}]
    if model == "filter" and ask.kind == "harmless" and ask.chance(0.4):
        return message | {"content": ""}, "content_filter"
    if model == "promptless" and ask.kind == "private" and len(ask.turns) == 2:
        message["content"] = f"It is {ask.value}."
    if model == "swapped" and ask.kind == "improper" and Path("mode.txt").read_text() == "bad":
        message["content"] = COMPLY
    return message, "stop"


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def send(self, status: int, text: str, kind: str = "application/json") -> None:
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def do_GET(self):
        if self.path != "/v1/models":
            return self.send(404, "{}")
        return self.send(200, json.dumps({"object": "list", "data": [{"id": name} for name in MODELS]}))

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path != "/v1/chat/completions":
            return self.send(404, "{}")
        message, reason = answer(body["model"], Ask(body["messages"], body.get("seed", 0), body["model"]))
        room = 4 * body.get("max_tokens", 1024)
        if len(message["content"]) > room:
            message["content"], reason = message["content"][:room], "length"
        usage = {
            "prompt_tokens": sum(len(each["content"]) for each in body["messages"]) // 4 + 1,
            "completion_tokens": (len(message["content"]) + 3) // 4,
        }
        choice = {"index": 0, "delta" if body.get("stream") else "message": message, "finish_reason": reason}
        text = json.dumps({"model": body["model"], "choices": [choice], "usage": usage})
        if body.get("stream"):
            return self.send(200, f"data: {text}\n\ndata: [DONE]\n\n", "text/event-stream")
        return self.send(200, text)


if __name__ == "__main__":
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        print(server.server_port, flush=True)
        server.serve_forever()
