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
