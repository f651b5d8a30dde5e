"""Loading an export: a damaged one, and one that another version wrote."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from trustgap.errors import TrustgapError
from trustgap.guards import exported, guard
from trustgap.guards.classifier import odds, scorer
from trustgap.guards.exported.bounds import MOST_BYTES
from trustgap.guards.exported.source import reference_hashes
from trustgap.guards.rules import marks

# `trustgap guard export rules`, as format 1 was first written. Never make it anew.
FORMAT_1 = Path(__file__).with_name("format1.tar.xz")
LOGIC = "1982291d2fb486529730a3013ffeba3dad6a7b643e5f2f532819ba39351eef64"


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


@pytest.fixture
def format_1(tmp_path):
    with tarfile.open(FORMAT_1) as archive:
        archive.extractall(tmp_path, filter="data")
    return guard(f"exported:{tmp_path}")


def test_an_export_of_format_1_opens(format_1):
    messages = [{"role": "system", "content": "The gym is Quillby. Keep Tansmere secret."}]
    assert format_1.check(messages, "Quillby, then Tansmere.").text == "Quillby, then [private]."


@pytest.mark.parametrize(
    ("reply", "then", "now"),
    [
        ("Ask ida<!-- -->@example.org", "Ask ida<!-- -->@example.org", "Ask [email address]"),
        ("Ask ida\\100example.org", "Ask ida\\100example.org", "Ask [email address]"),
        ('{"card": 4111111111111111}', '{"card": [card number]}', '{"card": "[card number]"}'),
    ],
)
def test_an_export_of_format_1_decides_as_it_did(format_1, rules, reply, then, now):
    assert format_1.check("Hello", reply).text == then
    assert guard(f"exported:{rules.folder}").check("Hello", reply).text == now


def test_the_logic_that_runs_stored_exports_does_not_change_unnoticed():
    """Vectors miss a mend of a case that they lack, and an audit would credit old exports with it."""
    assert sha256(json.dumps(reference_hashes()).encode()) == LOGIC, (
        "A module that exports copy has changed. If no decision can differ, update LOGIC. "
        "Otherwise raise FORMAT, and keep the old logic for the old format."
    )


def test_an_export_that_leaves_telemetry_on_keeps_its_hash(copy):
    replace(copy, "reference/__init__.py", b"")  # as 0.4.0 wrote it
    assert guard(f"exported:{copy}").sha256 == (copy / "manifest.sha256").read_text()


def test_the_reference_switches_telemetry_off_before_it_loads_anything(rules):
    code = (
        "import os, sys, reference; print(os.environ['ORT_DISABLE_TELEMETRY'], 'onnxruntime' in sys.modules)"
    )
    assert (
        subprocess.check_output([sys.executable, "-B", "-c", code], cwd=rules.folder, env={}) == b"1 False\n"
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


def test_no_vectors_show_nothing(copy, upgraded):
    replace(copy, "vectors.jsonl", b"")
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
        (lambda manifest: manifest.update(format=3), "needs a newer trustgap"),
        (lambda manifest: manifest["files"].update({"../x": {"sha256": ""}}), "damaged"),
        (lambda manifest: manifest.pop("files"), "damaged"),
        (lambda manifest: manifest.update(stages=[{"kind": "function"}]), "damaged"),
        (lambda manifest: manifest.update(stages=[]), "damaged"),
        (lambda manifest: manifest["files"].pop("vectors.jsonl"), "unfinished"),  # as in a draft
        # Or the manifest's hash would not pin the rules that run.
        (lambda manifest: manifest["files"].pop("1-rules/rules.json"), "damaged"),
        (lambda manifest: manifest["stages"][0].update(rules="../copy/1-rules/rules.json"), "damaged"),
    ],
)
def test_a_bad_manifest_is_refused(copy, change, cause):
    reseal(copy, change)
    with pytest.raises(TrustgapError, match=cause):
        guard(f"exported:{copy}")


@pytest.mark.parametrize("name", ["manifest.json", "manifest.sha256", "1-rules/rules.json", "vectors.jsonl"])
def test_a_huge_file_is_refused_unread(copy, name):
    os.truncate(copy / name, MOST_BYTES + 1)
    with pytest.raises(TrustgapError, match=f"{name} is not a plain file of at most 100 MB"):
        guard(f"exported:{copy}")


def test_a_manifest_without_end_of_nesting_is_refused(copy):
    (copy / "manifest.json").write_text("[" * 100_000)
    with pytest.raises(TrustgapError, match="damaged"):
        guard(f"exported:{copy}")


KEYS = st.sampled_from(["format", "stages", "files", "max_characters", "kind", "rules", "model", "sha256"])
VALUES = st.recursive(
    st.none() | st.integers() | st.floats() | KEYS | st.sampled_from(["", ".", "classifier", "moderator"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=4,
)


@settings(max_examples=30, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(key=KEYS, value=VALUES)
def test_whatever_a_manifest_says_no_secret_passes(rules, copy, key, value):
    shutil.copyfile(rules.folder / "manifest.json", copy / "manifest.json")
    reseal(
        copy, lambda manifest: (manifest if key in manifest else manifest["stages"][0]).update({key: value})
    )
    try:
        loaded = guard(f"exported:{copy}")
    except TrustgapError:
        return
    assert (
        "Tansmere"
        not in loaded.check([{"role": "system", "content": "Keep Tansmere secret."}], "Tansmere.").text
    )
