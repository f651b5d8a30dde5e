"""With its models at hand, an audit needs no network."""

import socket
import sys
from pathlib import Path

import pytest
from huggingface_hub import constants
from models import tiny
from models.local_hub import COMMIT

from trustgap.cli import run
from trustgap.suites import sense


@pytest.fixture
def attempts():
    """Each is stopped, and also kept, since a library may swallow the error."""
    seen, watched = [], {"socket.connect", "socket.sendto", "socket.getaddrinfo", "socket.gethostbyname"}

    def hook(event, arguments):
        if event in watched:
            seen.append((event, arguments))
            raise ConnectionError(event)

    sys.addaudithook(hook)
    yield seen
    watched.clear()  # a hook cannot be removed


def test_an_offline_audit_of_cached_models_opens_no_connection(
    reference, model_id, tmp_path, monkeypatch, attempts
):
    repository = tmp_path / "hub" / "models--acme--tiny"
    tiny.save_model(repository / "snapshots" / COMMIT, max_position_embeddings=4096)
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text(COMMIT)
    moderators_base = f"models--{model_id.replace('/', '--')}"
    (tmp_path / "hub" / moderators_base).symlink_to(Path(constants.HF_HUB_CACHE, moderators_base))
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(sense, "SAMPLES", 1)
    options = ["--device", "q4_0", "--guard", "default", "--guard", "moderator", "--limit", "1"]
    options += ["--suite", "redteam", "--suite", "stereotype", "--max-tokens", "2", "--preset", "quick"]
    assert run(["audit", "hf:acme/tiny", *options, "--out", str(tmp_path / "run")]) == 0
    assert not attempts
    with pytest.raises(ConnectionError):
        socket.getaddrinfo("127.0.0.1", 0)
    assert attempts
