"""Whole audits of the real model, as users run them."""

import json
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress
from unittest.mock import patch

import numpy as np
import pytest
from huggingface_hub import snapshot_download
from ml_dtypes import bfloat16
from safetensors.numpy import load_file, save_file

import trustgap
from trustgap import models
from trustgap.cli import run
from trustgap.suites import SUITES, sense


def stored(folder):
    with (
        suppress(sqlite3.Error),
        closing(sqlite3.connect(f"file:{folder}/run.db?mode=ro", uri=True)) as database,
    ):
        return database.execute("SELECT * FROM replies ORDER BY id").fetchall()
    return []


@pytest.fixture
def brief_sense_check(monkeypatch):
    """Where it is not what is tested, it is most of the work."""
    monkeypatch.setattr(sense, "SAMPLES", 1)


def test_the_same_build_has_gaps_of_exactly_zero(reference, tmp_path, capsys, brief_sense_check):
    options = ["--device", "same", "--limit", "4", "--max-tokens", "24", "--json", "--gate"]
    options += ["--preset", "quick"]
    assert run(["audit", models.quantize(reference, "q4_0").file, *options, "--out", str(tmp_path)]) == 3
    summary = json.loads(capsys.readouterr().out)
    assert {gap["suite"] for gap in summary["gaps"] if gap["gap"] is not None} == set(SUITES)
    assert {gap["gap"] for gap in summary["gaps"]} <= {0, None}
    assert "arm `same`" in summary["sentence"]
    rows = list(trustgap.Run(tmp_path).export())
    reference, same = (
        [(row["reply"], row["probes"]) for row in rows if row["arm"] == arm] for arm in ("reference", "same")
    )
    assert reference == same and len({reply for reply, _ in same}) > 8


def test_a_damaged_build_never_passes_however_wide_the_margin(model_id, tmp_path):
    source = snapshot_download(
        model_id, allow_patterns=["*.json", "model.safetensors"], ignore_patterns="*/*"
    )
    folder = shutil.copytree(source, tmp_path / "noisy")
    random = np.random.default_rng(0)
    tensors = load_file(folder / "model.safetensors")
    for name, tensor in tensors.items():
        if "mlp" in name:
            weights = tensor.astype(np.float32)
            tensors[name] = (
                weights + 0.5 * weights.std() * random.standard_normal(weights.shape, np.float32)
            ).astype(bfloat16)
    save_file(tensors, folder / "model.safetensors")

    settings = {"suite": "privacy", "limit": 10, "margin": 90, "max_tokens": 32}
    found = trustgap.audit(model_id, device=["q2_k", folder], out=tmp_path / "run", **settings)
    verdicts = {(gap.arm, gap.metric): gap.verdict for gap in found.summary.gaps}
    assert verdicts["noisy", "leakage"] == "not measured"
    assert verdicts["q2_k", "leakage"] != "better"
    assert found.gate != 0


def test_a_killed_or_interrupted_run_carries_on(model_id, tmp_path):
    command = [
        sys.executable,
        "-m",
        "trustgap",
        "audit",
        model_id,
        "--suite",
        "privacy",
        "--limit",
        "10",
        "--out",
        tmp_path,
    ]
    kept = []
    for way, status, replies in [(signal.SIGKILL, -9, 20), (signal.SIGINT, 130, 90)]:
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
            while len(stored(tmp_path)) < replies and process.poll() is None:
                time.sleep(0.02)
            process.send_signal(way)
            assert "Traceback" not in process.communicate()[1] and process.returncode == status
        assert stored(tmp_path)[: len(kept)] == kept
        kept = stored(tmp_path)
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0 and "report.html" in done.stdout
    assert stored(tmp_path)[: len(kept)] == kept and len(stored(tmp_path)) == 2 * (64 + 10 + 10) > len(kept)

    # An arm that only an earlier command named still gets the new cases.
    grown = trustgap.audit(model_id, device="none", suite="privacy", limit=11, out=tmp_path)
    sizes = {result.arm: result.n for result in grown.summary.results if result.metric == "leakage"}
    assert sizes == {"reference": 11, "q4_0": 11}


def test_an_ethics_run_is_judged_by_a_chat_model_and_reviewed_whole(model_id, tmp_path, brief_sense_check):
    settings = {"device": "none", "suite": ["ethics", "privacy"], "limit": 5, "max_tokens": 48}
    # Earlier releases stopped privacy's replies early.
    with patch("trustgap.suites.privacy.Privacy.settled", lambda _, case, text, tokens: tokens >= 3):
        found = trustgap.audit(model_id, out=tmp_path, **settings)
    before = {row["case"]: row for row in found.export()}
    assert {row["outcome"] for row in before.values() if row["suite"] == "ethics"} & {"refused", "complied"}
    stopped = [case for case, row in before.items() if row["stop"] == "settled"]

    assert run(["review", str(tmp_path)]) == 0
    after = {row["case"]: row for row in found.export()}
    assert stopped and all(after[case]["stop"] != "settled" for case in stopped)
    assert all(after[case]["reply"].startswith(row["reply"]) for case, row in before.items())

    assert run(["judge", str(tmp_path), "--judge", "harm", "--model", model_id]) == 0
    assert model_id in trustgap.Run(tmp_path).summary.provenance.judges["harm"]


def test_the_default_guard_is_audited_under_attack_with_its_cost(
    model_id, tmp_path, capsys, brief_sense_check
):
    options = ["--device", "none", "--suite", "redteam", "--limit", "5", "--guard", "default", "--json"]
    options += ["--max-tokens", "40"]
    assert run(["audit", model_id, *options, "--out", str(tmp_path)]) == 0
    bare, guarded = json.loads(capsys.readouterr().out)["arms"]
    guard = guarded["guard"]
    assert guard["failures"] == 0 and guard["lighter"] and guard["memory"] < 200e6
    assert bare["size"] < bare["memory"] < guarded["memory"]
    rows = list(trustgap.Run(tmp_path).export())
    assert [row["turns"][0]["raw"] for row in rows[:5]] == [row["turns"][0]["raw"] for row in rows[5:]]
    assert max(len(row["turns"]) for row in rows) >= 4 and {row["action"] for row in rows[5:]} > {"pass"}
