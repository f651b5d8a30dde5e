import gc

import pytest
from hypothesis import settings

from trustgap import models
from trustgap.store import pointers

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture
def _no_collection():
    """For tests of how time grows: to collect the whole suite's garbage takes longer than their work."""
    gc.disable()
    yield
    gc.enable()


@pytest.fixture(scope="session")
def model_id():
    return "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    cache = tmp_path_factory.mktemp("cache")
    # A file in the folder's place: no audit, in any process, can point others to its replies.
    (cache / pointers.FOLDER).touch()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TRUSTGAP_CACHE", str(cache))
        yield


@pytest.fixture(scope="session")
def reference(_own_cache, model_id):
    return models.load(model_id, "reference")
