"""As much of Hugging Face as a download needs, on loopback, with one folder as acme/tiny."""

import hashlib
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

COMMIT = "0" * 40


class Hub:
    """What it has now. With a `status`, it answers that to each address that holds `failing`."""

    def __init__(self, folder):
        self.status, self.failing, self.downloads = None, "", []
        self.push(folder, COMMIT)

    def push(self, folder, commit):
        self.files, self.commit = {file.name: file.read_bytes() for file in folder.iterdir()}, commit

    def tag(self, name):
        return hashlib.new(
            "sha256" if name.endswith(".safetensors") else "sha1", self.files[name]
        ).hexdigest()

    def listing(self, path):
        if "/tree/" in path:
            return [
                {"type": "file", "path": name, "size": len(data), "oid": self.tag(name)}
                for name, data in self.files.items()
            ]
        return {
            "id": "acme/tiny",
            "sha": self.commit,
            "siblings": [{"rfilename": name} for name in self.files],
        }


@contextmanager
def local_hub(folder):
    hub = Hub(folder)

    class Answer(BaseHTTPRequestHandler):
        def do_GET(self):
            name = self.path.rpartition("/")[2]
            fails = hub.status and hub.failing in self.path
            body = b"" if fails else hub.files.get(name) or json.dumps(hub.listing(self.path)).encode()
            self.send_response(hub.status if fails else 200)
            self.send_header("Content-Length", str(len(body)))
            self.send_header("ETag", hub.tag(name) if name in hub.files else "none")
            self.send_header("X-Repo-Commit", hub.commit)
            self.end_headers()
            if self.command == "GET":
                hub.downloads += [name] * (name in hub.files)
                self.wfile.write(body)

        do_HEAD = do_GET  # noqa: N815

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Answer) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        hub.origin = f"http://127.0.0.1:{server.server_port}"
        yield hub
        server.shutdown()
