"""A server on loopback that speaks OpenAI's API and Ollama's, follows a script, and fails on request."""

import json
import re
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from random import Random

from scripted import model

from trustgap.core import Message


class StandIn(ThreadingHTTPServer):
    """A token is a word. `fault` sees every request for more than one token, and may answer in its place."""

    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Exchange)
        self.origin = f"http://127.0.0.1:{self.server_port}"
        self.sources = {"openai": f"{self.origin}/v1#small", "ollama": "ollama:small"}
        self.script, self.thought, self.models = model(leaks=0), "", ["small"]
        self.likeliest = {" Yes": -0.5, " No": -1.5}
        self.fault = self.gate = lambda exchange: None  # `gate` sees every request
        self.kept = lambda turns: turns
        self.requests = []

    def replies_asked(self):
        return [each for each in self.requests if each.length > 1]


@contextmanager
def stand_in():
    with StandIn() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


class Exchange(BaseHTTPRequestHandler):
    def do_GET(self):
        self.body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        self.settings, self.native = self.body.get("options", self.body), self.path.startswith("/api/")
        names = ("max_tokens", "max_completion_tokens", "num_predict")
        self.length, self.seed = max(self.settings.get(name, 0) for name in names), self.settings.get("seed")
        self.came, self.answered = time.monotonic(), False
        self.server.requests.append(self)
        with suppress(ConnectionError):
            self.server.gate(self)
            if not self.answered and self.length > 1:
                self.server.fault(self)
            if not self.answered:
                self._answer()

    do_POST = do_GET  # noqa: N815

    def send(self, status, body="", **headers):
        self.answered = True
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        self.write(body if isinstance(body, str) else json.dumps(body, indent=1))

    def write(self, text):
        self.wfile.write(text.encode())

    def piece(self, text, thought=""):
        listed = [{"token": token, "logprob": value} for token, value in self.server.likeliest.items()]
        positions = [{"top_logprobs": listed}] if self.body.get("logprobs") and listed else None
        if self.native:
            said = {"content": text, "thinking": thought}
            return self.event({"message": said, "logprobs": positions, "done": False})
        said = {"content": text, "reasoning_content": thought}
        return self.event({"choices": [{"delta": said, "logprobs": {"content": positions}}]})

    def ending(self, reason="stop", written=0):
        turns = self.server.kept(self.body.get("messages", []))
        # Each turn has two marks, but for the start of a reply.
        read = sum(len(turn["content"].split()) + 2 for turn in turns) + len(
            self.body.get("prompt", "").split()
        )
        read -= 2 * (bool(turns) and turns[-1]["role"] == "assistant")
        if self.native:
            counts = {"prompt_eval_count": read, "eval_count": written}
            return self.event({"done": True, "done_reason": reason} | counts)
        usage = {"prompt_tokens": read, "completion_tokens": written}
        end = self.event({"choices": [{"delta": {}, "finish_reason": reason}]})
        return (
            end
            + self.event({"choices": [], "usage": usage}) * ("stream_options" in self.body)
            + "data: [DONE]"
        )

    def event(self, document):
        return (
            json.dumps(document) + "\n" if self.native else f": ping\r\ndata: {json.dumps(document)}\r\n\r\n"
        )

    def _answer(self):
        facts = {
            "/v1/models": {"data": [{"id": name} for name in self.server.models]},
            "/api/version": {"version": "1"},
            "/api/tags": {
                "models": [{"name": f"{name}:latest", "digest": name} for name in self.server.models]
            },
            "/api/show": {"template": "{{ .Messages }}"},
        }
        if self.path in facts:
            return self.send(200, facts[self.path])
        if self.path not in ("/v1/chat/completions", "/v1/completions", "/api/chat", "/api/generate"):
            return self.send(404, "not found")
        messages = [Message(**turn) for turn in self.body.get("messages", [])]
        text = self.server.script(messages, Random(self.seed).random()) if self.length > 1 else "Hello"
        words = re.findall(r"\s*\S{1,12}", text)
        self.send(200, self.piece("", self.server.thought))
        for word in words:
            self.write(self.piece(word))
        return self.write(self.ending("stop", len(words) + 1))

    def log_message(self, *_):
        pass
