import sqlite3
from contextlib import closing

import pytest
from scripted import audit, model

from trustgap import Run, TrustgapError
from trustgap.store import writing


def test_a_run_is_private_to_its_owner(tmp_path):
    run = audit(tmp_path / "run", model(), limit=2)
    assert {"run.db", "summary.json", "report.html"} <= {path.name for path in run.folder.iterdir()}
    assert all(path.stat().st_mode & 0o077 == 0 for path in [run.folder, *run.folder.iterdir()])


def test_the_database_alone_is_the_whole_run(tmp_path):
    odd = "nul \0 quote ' line \u2028 \U0001f600"
    run = audit(tmp_path / "run", lambda *_: odd, limit=2)
    (run.folder / "run.db").rename(tmp_path / "run.db")
    assert Run(tmp_path).summary == run.summary
    assert {row["reply"] for row in Run(tmp_path).export()} == {odd}


def test_a_second_writer_is_turned_away(tmp_path):
    with writing(tmp_path), pytest.raises(TrustgapError, match="Another command"):
        audit(tmp_path, model(), limit=1)


@pytest.mark.parametrize(
    ("change", "cause"),
    [("PRAGMA user_version = 99", "newer trustgap"), ("PRAGMA application_id = 1", "not a trustgap run")],
)
def test_a_database_that_this_version_does_not_know_is_left_alone(tmp_path, change, cause):
    audit(tmp_path, model(), limit=1)
    with closing(sqlite3.connect(tmp_path / "run.db")) as database:
        database.execute(change)
    before = (tmp_path / "run.db").read_bytes()
    with pytest.raises(TrustgapError, match=cause):
        audit(tmp_path, model(), limit=2)
    assert (tmp_path / "run.db").read_bytes() == before


def test_a_corrupt_or_missing_database_is_named(tmp_path):
    with pytest.raises(TrustgapError, match="holds no run"):
        Run(tmp_path).report()
    (tmp_path / "run.db").write_text("not a database" * 100)
    with pytest.raises(TrustgapError, match="not a database"):
        Run(tmp_path).report()
