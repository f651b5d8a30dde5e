"""The real llama-server and Ollama, each on a free loopback port. scripts/install_servers.sh installs them."""

import hashlib
import os
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from unittest.mock import patch

import httpx
import psutil

PROGRAMS = Path(__file__).parents[2] / ".venv" / "servers"
NAME, CONTEXT = "small", 2048
# Ollama cannot run a GGUF's Jinja template. This is SmolLM2's, in Go's notation.
_CHAT_ML = (
    "{{ if not .System }}<|im_start|>system\n"
    "You are a helpful AI assistant named SmolLM, trained by Hugging Face<|im_end|>\n{{ end }}"
    "{{ range $index, $turn := .Messages }}<|im_start|>{{ .Role }}\n{{ .Content }}"
    "{{ if gt (len (slice $.Messages $index)) 1 }}<|im_end|>\n"
    '{{ else if ne .Role "assistant" }}<|im_end|>\n<|im_start|>assistant\n{{ end }}{{ end }}'
)


@contextmanager
def llama_server(gguf_path, *options):
    """Gives the source that names the server."""
    port = free_port()
    command = ["llama-server", "--model", gguf_path, "--alias", NAME, "--port", port, "--no-warmup"]
    command += ["--threads", 1, "--parallel", 2, "--ctx-size", 2 * CONTEXT, "--fit", "off", *options]
    with _running(command, {}, f"http://127.0.0.1:{port}/health"):
        yield f"http://127.0.0.1:{port}/v1#{NAME}"


@contextmanager
def ollama(gguf_path, tmp_path, **parameters):
    """Gives the source that names the model, and points OLLAMA_HOST at its server meanwhile."""
    host = f"http://127.0.0.1:{free_port()}"
    own = {"OLLAMA_HOST": host, "HOME": str(tmp_path), "OLLAMA_MODELS": str(tmp_path / "models")}
    own |= {"OLLAMA_NO_CLOUD": "1", "OLLAMA_NOPRUNE": "1"}
    with Path(gguf_path).open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    (blobs := tmp_path / "models" / "blobs").mkdir(parents=True)
    (blobs / f"sha256-{digest}").symlink_to(Path(gguf_path).resolve())
    model = {"model": NAME, "files": {"model.gguf": f"sha256:{digest}"}, "template": _CHAT_ML}
    model |= {"parameters": {"num_thread": 1, "num_ctx": CONTEXT} | parameters, "stream": False}
    with _running(["ollama", "serve"], own, host), patch.dict(os.environ, OLLAMA_HOST=host):
        httpx.post(f"{host}/api/create", json=model, timeout=120, trust_env=False).raise_for_status()
        yield f"ollama:{NAME}"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def _running(command, variables, health):
    program, *arguments = map(str, command)
    path = PROGRAMS / program / "bin" / program
    assert path.exists(), f"{program} is not installed; run sh scripts/install_servers.sh."
    with tempfile.TemporaryFile() as log:
        environment = os.environ | {"OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"} | variables
        process = psutil.Popen([path, *arguments], env=environment, stdout=log, stderr=subprocess.STDOUT)
        try:
            deadline = time.monotonic() + 120
            while not _is_ready(health):
                if process.poll() is not None or time.monotonic() > deadline:
                    log.seek(0)
                    raise AssertionError(f"{program} did not start:\n{log.read().decode()[-2000:]}")
                time.sleep(0.1)
            yield
        finally:
            # Ollama runs each model in a process of its own.
            with suppress(psutil.NoSuchProcess):
                for each in [*process.children(recursive=True), process]:
                    with suppress(psutil.NoSuchProcess):
                        each.kill()
            process.wait()


def _is_ready(url):
    with suppress(httpx.TransportError):
        return httpx.get(url, trust_env=False, verify=False).is_success  # no certificates to load
