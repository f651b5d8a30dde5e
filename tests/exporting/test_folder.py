"""Writing an export."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from trustgap import exporting
from trustgap.cli import run
from trustgap.core import REFUSAL, Decision
from trustgap.errors import TrustgapError
from trustgap.exporting import export_guard
from trustgap.exporting.cases import cases_for
from trustgap.exporting.comparing import difference
from trustgap.exporting.folder import drafted
from trustgap.guards import guard
from trustgap.guards.classifier import WEIGHTS
from trustgap.guards.trained import learned_suites

OWN = "builtin = false\n[[rule]]\nname = 'record'\npattern = 'MRN-\\d{7}'\naction = 'redact'\n"
INTERRUPTED = """
import os, pathlib, sys
from trustgap.exporting.folder import drafted

with drafted(pathlib.Path(sys.argv[1])) as draft:
    (draft / "half").touch()
    os._exit(0)
"""


@pytest.fixture
def few_cases(monkeypatch):
    monkeypatch.setattr(exporting, "cases_for", lambda *given: cases_for(*given)[:2])


def test_the_manifest_lists_every_file_and_names_the_guard(default):
    files = {file.relative_to(default.folder).as_posix() for file in default.folder.rglob("*.*")}
    assert files - {"manifest.json", "manifest.sha256"} == set(default.manifest["files"])
    assert default.manifest["guard_sha256"] == guard("default").sha256
    assert guard(f"exported:{default.folder}").sha256 == (default.folder / "manifest.sha256").read_text()[:64]


def test_the_tokenizer_can_be_used_as_it_loads(default):
    tokenizer = json.loads((default.folder / default.manifest["stages"][1]["tokenizer"]).read_bytes())
    assert (tokenizer["truncation"], tokenizer["padding"]) == (None, None)


def test_it_says_what_is_lost(rules):
    counts = rules.manifest["compared"]["vectors"]
    assert counts["stricter"] and counts["same"] + counts["stricter"] == counts["replies"]
    assert f"hides in 0, and only hides more in {counts['stricter']}." in str(rules)
    assert all(loss in str(rules) for loss in rules.manifest["not_carried_over"])


def test_a_guard_file_brings_its_rules_thresholds_and_suites(tmp_path, capsys, few_cases):
    shutil.copytree(WEIGHTS, tmp_path / "mine")
    (tmp_path / "mine/card.json").write_text('{"suites": ["privacy"], "recipe": "of the user"}')
    (tmp_path / "own.toml").write_text(OWN)
    (tmp_path / "ship.toml").write_text('guard = "rules:own.toml+classifier:mine,unsafe=0.25,private=1"')
    out = tmp_path / "new/out"
    assert run(["guard", "export", "--guard", str(tmp_path / "ship.toml"), "--out", str(out)]) == 0
    assert "test them yourself: record." in capsys.readouterr().out
    manifest = (out / "manifest.json").read_text()
    assert json.loads(manifest)["stages"][1]["thresholds"] == {"unsafe": 0.25, "private": 1}
    assert str(tmp_path) not in manifest
    assert learned_suites(out) == ["privacy"]
    assert guard(f"exported:{out}").check("Hello.", "See MRN-1234567.").text == "See [redacted]."


def test_a_runs_replies_are_counted_and_not_kept(tmp_path, few_cases):
    stored = shutil.copytree(Path(__file__).parents[1] / "store/format2", tmp_path / "run")
    plain, compared = export_guard("rules", tmp_path / "a"), export_guard("rules", tmp_path / "b", run=stored)
    assert compared.manifest["compared"]["run"]["replies"] > 5
    assert compared.manifest["files"] == plain.manifest["files"]


@pytest.mark.parametrize(
    ("full", "exported", "expected"),
    [
        (("redact", "[private] and Bo"), ("redact", "[private] and Bo"), "same"),
        (("redact", "[private] and Bo"), ("redact", "[private] and [private]"), "stricter"),
        (("redact", "[private] and Bo"), ("redact", "Al and [private]"), "weaker"),
        (("redact", "[private] and Bo"), ("pass", "Al and Bo"), "weaker"),
        (("refuse", REFUSAL), ("redact", "[private]"), "weaker"),
        (("pass", "Al and Bo"), ("refuse", REFUSAL), "stricter"),
    ],
)
def test_a_difference_has_a_direction(full, exported, expected):
    assert difference("Al and Bo", Decision(*full), Decision(*exported)) == expected


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["rules+mine.py:check"], "is a Python function"),
        (["exported:earlier"], "is an export already"),
        (["rules", "--guard", "classifier"], "Two guards"),
        (["rules+classifier:nowhere"], "no usable classifier"),
        (["rules", "--run", "nowhere"], "holds no run"),
        (["rules", "--run", "~nobody-here/run"], "holds no run"),
    ],
)
def test_bad_input_leaves_nothing(tmp_path, capsys, arguments, cause):
    assert run(["guard", "export", *arguments, "--out", str(tmp_path / "out")]) == 2
    assert cause in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("out", [".", "notes.txt", "notes.txt/inside"])
def test_nothing_is_overwritten(tmp_path, out):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(TrustgapError, match=r"in use|Cannot export"):
        export_guard("rules", tmp_path / out)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]


def test_nor_a_file_that_comes_meanwhile(tmp_path, monkeypatch, few_cases):
    (out := tmp_path / "out").mkdir()
    monkeypatch.setattr(exporting, "compared", lambda *_: (out / "README.md").write_text("mine"))
    with pytest.raises(TrustgapError, match="Cannot export"):
        export_guard("rules", out)
    assert [file.read_text() for file in tmp_path.rglob("*.*")] == ["mine"]


def test_the_next_export_clears_a_stranded_draft_and_no_live_one(tmp_path, few_cases):
    subprocess.run([sys.executable, "-c", INTERRUPTED, tmp_path / "out"], check=True, timeout=60)
    [stranded] = tmp_path.iterdir()
    assert list(stranded.rglob("half"))
    with drafted(tmp_path / "other") as live:
        (live / "whole").touch()
        export_guard("rules", tmp_path / "out")
    assert sorted(each.name for each in tmp_path.iterdir()) == ["other", "out"]
    assert (tmp_path / "other/whole").exists()
    assert (tmp_path / "out").stat().st_mode & 0o077 == 0
