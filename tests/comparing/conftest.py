import pytest


@pytest.fixture
def without_pages(monkeypatch):
    """An audit's own pages take longer than a scripted audit."""
    monkeypatch.setattr("trustgap.run.Run.save", lambda run: None)
