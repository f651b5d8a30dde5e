import shutil

import pytest
from reviewing.reviewed import privacy_run

from trustgap.run import Run


@pytest.fixture(scope="package")
def _audited(tmp_path_factory):
    return privacy_run(
        tmp_path_factory.mktemp("audited"), max=["privacy.leakage=0.4", "privacy.asked_value=0.4"]
    )


@pytest.fixture
def run(_audited, tmp_path):
    """Passes by its judge, though the device build leaks in about 70% of replies."""
    return Run(shutil.copytree(_audited.folder, tmp_path / "run"))
