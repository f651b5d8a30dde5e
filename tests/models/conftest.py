import shutil

import pytest
from models import tiny


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TRUSTGAP_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(scope="session")
def _saved_model(tmp_path_factory):
    return tiny.save_model(tmp_path_factory.mktemp("tiny"))


@pytest.fixture
def folder(_saved_model, tmp_path):
    """A tiny model that the test may change."""
    return shutil.copytree(_saved_model, tmp_path / "model")


@pytest.fixture(autouse=True)
def _trial(request, monkeypatch):
    """Each test has an empty cache, so each would start a process to try its model."""
    if "tried" not in request.fixturenames:
        monkeypatch.setattr("trustgap.models.trial.try_out", lambda *_: None)


@pytest.fixture
def tried():
    """Leaves the trial in."""
