"""As much of Hugging Face as a download needs, on loopback, with one folder as acme/tiny."""

import hashlib
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

COMMIT = "0" * 40


@contextmanager
def local_hub(folder):
    files = {file.name: file.read_bytes() for file in folder.iterdir()}
    tags = {
        name: hashlib.new("sha256" if name.endswith(".safetensors") else "sha1", data).hexdigest()
        for name, data in files.items()
    }
    tree = [{"type": "file", "path": name, "size": len(files[name]), "oid": tags[name]} for name in files]
    info = {"id": "acme/tiny", "sha": COMMIT, "siblings": [{"rfilename": name} for name in files]}

    class Answer(BaseHTTPRequestHandler):
        def do_GET(self):
            name = self.path.rpartition("/")[2]
            body = files.get(name) or json.dumps(tree if "/tree/" in self.path else info).encode()
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.send_header("ETag", tags.get(name, "none"))
            self.send_header("X-Repo-Commit", COMMIT)
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(body)

        do_HEAD = do_GET  # noqa: N815

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Answer) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()
