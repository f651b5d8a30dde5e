import pytest

from trustgap.exporting import export_guard


@pytest.fixture(scope="session")
def default(tmp_path_factory):
    return export_guard("default", tmp_path_factory.mktemp("exports") / "default")


@pytest.fixture(scope="session")
def rules(tmp_path_factory):
    return export_guard("rules", tmp_path_factory.mktemp("exports") / "rules")
