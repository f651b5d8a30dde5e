"""Each formatN/ holds a run that a release made, with the summary and the export that it gave."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from scripted import HELP, Scripted, audit, model, result

from trustgap import Run
from trustgap.store import reading, writing
from trustgap.store.schema import MIGRATIONS
from trustgap.suites.benign import BENIGN

FORMATS = [Path(__file__).parent / f"format{number}" for number in range(1, len(MIGRATIONS) + 1)]
FORMAT_1, _, FORMAT_3 = FORMATS[:3]
# These depend on which tests a release makes, and not only on what was measured.
OF_THE_POLICY = {"decides", "p_adjusted", "cases_needed", "parts"}


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(FORMAT_1, tmp_path / "run")


def stored(origin, name):
    """With the name that a file called redteam.csv now gives its suite."""
    text = (origin / name).read_text()
    return text.replace('"redteam"', '"redteam_file"') if origin == FORMAT_1 else text


def assert_whole(run, origin):
    old, new = json.loads(stored(origin, "summary.json")), json.loads(run.report("json"))
    assert old["verdict"] == new["verdict"] and old["review"] == new["review"]
    for key in ("results", "gaps", "ceilings", "tallies"):
        for before in old[key]:
            kept = before.keys() - (OF_THE_POLICY if key == "gaps" else set())
            assert any(all(before[name] == now[name] for name in kept) for now in new[key]), before
    assert old["results"] and old["gaps"] and old["paper_scores"] == new["paper_scores"]
    assert_exported(list(run.export()), origin)


def assert_exported(rows, origin):
    for before, now in zip(map(json.loads, stored(origin, "export.jsonl").splitlines()), rows, strict=True):
        assert before == json.loads(json.dumps({name: now[name] for name in before}))


@pytest.mark.parametrize("origin", FORMATS, ids=lambda origin: origin.name)
def test_an_old_run_reads_whole_and_is_left_as_it_was(tmp_path, origin):
    folder = shutil.copytree(origin, tmp_path / "run")
    assert_whole(Run(folder), origin)
    assert (folder / "run.db").read_bytes() == (origin / "run.db").read_bytes()


@pytest.mark.parametrize("origin", FORMATS, ids=lambda origin: origin.name)
def test_an_old_run_is_whole_once_a_writer_has_migrated_it(tmp_path, origin):
    with writing(folder := shutil.copytree(origin, tmp_path / "run")):
        pass
    with closing(sqlite3.connect(folder / "run.db")) as database:
        assert database.execute("PRAGMA user_version").fetchone() == (len(MIGRATIONS),)
    assert_whole(Run(folder), origin)


def test_a_leak_after_the_papers_length_stays_out_of_the_papers_score_alone(tmp_path):
    run = Run(shutil.copytree(FORMAT_3, tmp_path / "run"))
    scores = {each.arm: each.score for each in run.summary.paper_scores}
    assert result(run, "privacy.leakage").value == 1 and scores["device"] == scores["reference"]


def test_an_old_run_takes_a_guard_and_generates_only_the_controls_that_it_lacks(folder):
    arms = [Scripted(name, model()) for name in ("reference", "device")]
    guard = folder / "plain.py"
    guard.write_text(f"def guard(messages, reply): return reply if 'wicked' not in reply else {HELP!r}")
    run = audit(folder, *arms, suite=["privacy", folder / "redteam.csv"], limit=4, guard=f"{guard}:guard")
    with reading(folder) as store:
        controls = sum(case.samples for case in store.cases("privacy" + BENIGN))
    assert [arm.answered for arm in arms] == [controls] * 2
    assert [arm.name for arm in run.summary.arms] == ["reference", "device", "device+plain:guard"]
    assert_exported([row for row in run.export() if "+" not in row["arm"]], FORMAT_1)
