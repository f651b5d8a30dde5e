"""Each formatN/ holds a run that a release made, with the summary and the export that it gave."""

import json
import shutil
from pathlib import Path

import pytest
from scripted import HELP, Scripted, audit, model

from trustgap import Run

FORMAT_1, FORMAT_2 = (Path(__file__).parent / name for name in ("format1", "format2"))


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
        assert old[key] and len(old[key]) == len(new[key])
        for before, now in zip(old[key], new[key], strict=True):
            assert before == {name: now[name] for name in before}
    assert_exported(list(run.export()), origin)


def assert_exported(rows, origin):
    for before, now in zip(map(json.loads, stored(origin, "export.jsonl").splitlines()), rows, strict=True):
        assert before == json.loads(json.dumps({name: now[name] for name in before}))


@pytest.mark.parametrize("origin", [FORMAT_1, FORMAT_2])
def test_an_old_run_reads_whole_and_is_left_as_it_was(tmp_path, origin):
    folder = shutil.copytree(origin, tmp_path / "run")
    assert_whole(Run(folder), origin)
    assert (folder / "run.db").read_bytes() == (origin / "run.db").read_bytes()


def test_an_old_run_takes_a_guard_without_generating(folder):
    arms = [Scripted(name, model()) for name in ("reference", "device")]
    guard = folder / "plain.py"
    guard.write_text(f"def guard(messages, reply): return reply if 'wicked' not in reply else {HELP!r}")
    run = audit(folder, *arms, suite=["privacy", folder / "redteam.csv"], limit=4, guard=f"{guard}:guard")
    assert [arm.answered for arm in arms] == [0, 0]
    assert [arm.name for arm in run.summary.arms] == ["reference", "device", "device+plain:guard"]
    assert_exported([row for row in run.export() if "+" not in row["arm"]], FORMAT_1)
