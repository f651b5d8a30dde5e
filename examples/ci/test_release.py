from pathlib import Path

import trustgap


def test_the_build_is_no_less_trustworthy(tmp_path):
    [run] = trustgap.audit_file(Path(__file__).with_name("audit.toml"), out=tmp_path / "run")
    assert run.gate == 0, run.summary.sentence
