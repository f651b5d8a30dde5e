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


@pytest.fixture(
    scope="module", params=sorted(Path(__file__).parent.glob("*.tar.xz")), ids=lambda path: path.name
)
def unpacked(request, tmp_path_factory):
    with tarfile.open(request.param) as archive:
        archive.extractall(folder := tmp_path_factory.mktemp("unpacked"), filter="data")
    return folder


@pytest.fixture(autouse=True)
def _in_a_copy(unpacked, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(unpacked, tmp_path / "stored"))
    monkeypatch.setattr(sys, "path", [*sys.path])  # which a guard's file adds its folder to


def assert_kept(before, now, path=""):
    """A release may add keys, and nothing else."""
    if isinstance(before, dict):
        assert not before.keys() - now.keys(), path
        for key in before:
            assert_kept(before[key], now[key], f"{path}.{key}")
    elif isinstance(before, list):
        assert len(before) == len(now), path
        for place, pair in enumerate(zip(before, now, strict=True)):
            assert_kept(*pair, f"{path}[{place}]")
    else:
        assert now == (pytest.approx(before) if isinstance(before, float) else before), path


@pytest.mark.parametrize(("read", "name"), stored.READINGS)
def test_it_gives_what_its_release_made_of_it(read, name):
    if not (expected := json.loads(Path("expected.json").read_text()).get(f"{read.__name__} {name}")):
        pytest.skip("that release did not store it yet")
    assert_kept(expected, json.loads(json.dumps(read(name))))


def test_the_command_of_a_run_that_was_drawn_in_rounds_finds_nothing_left_to_do():
    arms = [Scripted(name, model()) for name in ("reference", "device")]
    run = audit("rounds", *arms, suite="privacy", limit=300, until_settled=True)
    assert (run.verdict, [arm.answered for arm in arms]) == ("worse", [0, 0])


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
