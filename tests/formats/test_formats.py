"""Each VERSION.tar.xz holds one of everything that a release stored, and what it made of them."""

import json
import shutil
import sqlite3
import sys
import tarfile
from contextlib import closing
from pathlib import Path

import pytest
from formats import stored
from scripted import Scripted, audit, model

import trustgap
from trustgap import TrustgapError

# These releases had other rules. Their runs keep every figure, and are ruled on again.
BY_AVERAGES = ("0.4.0.tar.xz",)
RULINGS = ("verdict", "gate", "decides", "headline", "p_adjusted", "worse", "cases_needed")


@pytest.fixture(
    scope="module", params=sorted(Path(__file__).parent.glob("*.tar.xz")), ids=lambda path: path.name
)
def archive(request):
    return request.param


@pytest.fixture(scope="module")
def unpacked(archive, tmp_path_factory):
    with tarfile.open(archive) as tar:
        tar.extractall(folder := tmp_path_factory.mktemp("unpacked"), filter="data")
    return folder


@pytest.fixture(autouse=True)
def _in_a_copy(unpacked, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(unpacked, tmp_path / "stored"))
    monkeypatch.setattr(sys, "path", [*sys.path])  # which a guard's file adds its folder to


def assert_kept(before, now, free=(), path=""):
    """A release may add keys, metrics and parts, and change nothing but what is `free`."""
    if isinstance(before, dict):
        assert not before.keys() - now.keys(), path
        for key in before.keys() - set(free):
            assert_kept(before[key], now[key], free, f"{path}.{key}")
    elif isinstance(before, list):
        if path.endswith((".metrics", ".results", ".gaps", ".ceilings", ".faults")):
            now = [each for each in now if metric_of(each) in map(metric_of, before)]
        assert len(before) == len(now) or (path.endswith(".parts") and len(before) < len(now)), path
        for place, pair in enumerate(zip(before, now, strict=False)):
            assert_kept(*pair, free, f"{path}[{place}]")
    else:
        assert now == (pytest.approx(before) if isinstance(before, float) else before), path


def metric_of(row):
    return row.get("suite"), row.get("metric", row.get("name"))


@pytest.mark.parametrize(("read", "name"), stored.READINGS)
def test_it_gives_what_its_release_made_of_it(archive, read, name):
    if not (expected := json.loads(Path("expected.json").read_text()).get(f"{read.__name__} {name}")):
        pytest.skip("that release did not store it yet")
    now = json.loads(json.dumps(read(name)))
    assert_kept(expected, now, RULINGS if archive.name in BY_AVERAGES else ())
    if read is stored.run:
        assert now["gate"] or not expected["gate"], "what did not pass then passes now"


def test_the_command_of_a_run_that_was_drawn_in_rounds_repeats_nothing(archive):
    arms = [Scripted(name, model()) for name in ("reference", "device")]
    run = audit("rounds", *arms, suite="privacy", limit=300, until_settled=True)
    added = 40 * (archive.name in BY_AVERAGES)  # the benign requests
    assert (run.verdict, [arm.answered for arm in arms]) == ("worse", [added, added])


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("rounds", stored.run),
        ("search", stored.search),
        ("unlabelled", trustgap.Review),
        ("selection/development/*", lambda _: stored.selection("selection")),
    ],
)
def test_a_database_of_a_later_format_is_refused_by_its_number(name, read):
    [database] = Path().glob(f"{name}/run.db")
    with closing(sqlite3.connect(database)) as connection:
        connection.execute("PRAGMA user_version = 99")
    with pytest.raises(TrustgapError, match="format 99, which needs a newer trustgap"):
        read(name)


def test_a_guard_file_of_a_later_format_is_refused_by_its_number():
    (file := Path("hardened/guard.toml")).write_text(file.read_text().replace("format = 1", "format = 99"))
    with pytest.raises(TrustgapError, match="format 99, which needs a newer trustgap"):
        trustgap.guard(str(file))
