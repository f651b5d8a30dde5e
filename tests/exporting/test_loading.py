"""Loading an export: a damaged one, and one that another version wrote."""

import hashlib
import json
import shutil
import tarfile
from pathlib import Path

import pytest

from trustgap.errors import TrustgapError
from trustgap.guards import exported, guard
from trustgap.guards.classifier import odds, scorer
from trustgap.guards.exported.source import reference_hashes
from trustgap.guards.rules import marks

# `trustgap guard export rules`, as format 1 was first written. Never make it anew.
FORMAT_1 = Path(__file__).with_name("format1.tar.xz")
LOGIC = "0cb70cd635221458d8428dada0bb4a5af6ee7bd8fc26ee50f2b752ff29a75053"


@pytest.fixture
def copy(rules, tmp_path):
    return shutil.copytree(rules.folder, tmp_path / "copy")


@pytest.fixture
def upgraded(monkeypatch):
    monkeypatch.setattr(exported, "reference_hashes", lambda: reference_hashes() | {"reference/chain.py": ""})


def sha256(content):
    return hashlib.sha256(content).hexdigest()


def reseal(folder, change):
    manifest = json.loads((folder / "manifest.json").read_bytes())
    change(manifest)
    (folder / "manifest.json").write_bytes(content := json.dumps(manifest).encode())
    (folder / "manifest.sha256").write_text(sha256(content))


def replace(folder, name, content):
    (folder / name).write_bytes(content)
    reseal(folder, lambda manifest: manifest["files"][name].update(sha256=sha256(content)))


def test_an_export_of_format_1_opens(tmp_path, upgraded):
    with tarfile.open(FORMAT_1) as archive:
        archive.extractall(tmp_path, filter="data")
    messages = [{"role": "system", "content": "The gym is Quillby. Keep Tansmere secret."}]
    decision = guard(f"exported:{tmp_path}").check(messages, "Quillby, then Tansmere.")
    assert decision.text == "Quillby, then [private]."


def test_the_logic_that_runs_stored_exports_does_not_change_unnoticed():
    """Vectors miss a mend of a case that they lack, and an audit would credit old exports with it."""
    assert sha256(json.dumps(reference_hashes()).encode()) == LOGIC, (
        "A module that exports copy has changed. If no decision can differ, update LOGIC. "
        "Otherwise raise FORMAT, and keep the old logic for the old format."
    )


def test_other_code_in_the_folder_is_not_run_and_changes_the_hash(copy):
    replace(copy, "reference/__init__.py", f"open({str(copy / 'ran')!r}, 'w')".encode())
    assert guard(f"exported:{copy}").sha256 != (copy / "manifest.sha256").read_text()
    assert not (copy / "ran").exists()


def test_a_version_that_reads_marks_otherwise_refuses(rules, upgraded, monkeypatch):
    monkeypatch.setattr(marks, "_LEGENDS", 0)
    with pytest.raises(TrustgapError, match="does not reproduce its test vectors"):
        guard(f"exported:{rules.folder}")


def test_a_classifiers_logic_is_checked_without_running_its_model(default, upgraded, monkeypatch):
    monkeypatch.setattr(scorer.Scorer, "read", None)
    assert guard(f"exported:{default.folder}").size > 1e6
    monkeypatch.setattr(odds, "CROWDING", 0)
    with pytest.raises(TrustgapError, match="does not reproduce its test vectors"):
        guard(f"exported:{default.folder}")


@pytest.mark.parametrize(
    "drop",
    [
        lambda folder: replace(folder, "vectors.jsonl", b""),
        lambda folder: reseal(folder, lambda manifest: manifest["files"].pop("vectors.jsonl")),
    ],
)
def test_no_vectors_show_nothing(copy, upgraded, drop):
    drop(copy)
    with pytest.raises(TrustgapError, match="does not reproduce its test vectors"):
        guard(f"exported:{copy}")


@pytest.mark.parametrize(
    "name", ["1-rules/rules.json", "reference/chain.py", "vectors.jsonl", "manifest.json"]
)
def test_a_changed_file_is_refused(copy, name):
    with (copy / name).open("a") as file:
        file.write("\n")
    with pytest.raises(TrustgapError, match=f"{name} is missing or has changed"):
        guard(f"exported:{copy}")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda manifest: manifest.update(format=2), "needs a newer trustgap"),
        (lambda manifest: manifest["files"].update({"../x": {"sha256": ""}}), "damaged"),
        (lambda manifest: manifest.pop("files"), "damaged"),
        (lambda manifest: manifest.update(stages=[{"kind": "function"}]), "no usable export"),
    ],
)
def test_a_bad_manifest_is_refused(copy, change, cause):
    reseal(copy, change)
    with pytest.raises(TrustgapError, match=cause):
        guard(f"exported:{copy}")
