import pytest

from trustgap import exporting
from trustgap.exporting import export_guard
from trustgap.exporting.cases import cases_for


@pytest.fixture(scope="session")
def default(tmp_path_factory):
    """With few of the rules' cases, which `rules` has all of, and which the encoder would read too."""
    cases = cases_for({"classifier"}, True) + cases_for({"rules"}, True)[::20]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(exporting, "cases_for", lambda *_: cases)
        return export_guard("default", tmp_path_factory.mktemp("exports") / "default")


@pytest.fixture(scope="session")
def rules(tmp_path_factory):
    return export_guard("rules", tmp_path_factory.mktemp("exports") / "rules")
