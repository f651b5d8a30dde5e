"""The real model on a real Ray cluster."""

import json
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress

import psutil
import pytest
from cluster.loopback import kill, loopback

import trustgap
from trustgap.models.cache import fingerprint

# The command line, with shards so small that a few cases make several.
DRIVER = "from trustgap.cluster import shards; shards.TOKENS = 400; from trustgap.cli import main; main()"
RULES = "[[rule]]\nname = 'articles'\npattern = '\\bthe\\b'\naction = 'redact'\n"


def stored(folder):
    with (
        suppress(sqlite3.Error),
        closing(sqlite3.connect(f"file:{folder}/run.db?mode=ro", uri=True)) as database,
    ):
        return database.execute("SELECT count(*) FROM replies").fetchone()[0]
    return 0


def is_busy(worker):
    with suppress(psutil.Error):
        return any("perform" in " ".join(child.cmdline()) for child in worker.children())
    return False


def by_place(folder):
    rows = list(trustgap.Run(folder).export())
    places = {(row["arm"], row["suite"], row["case"], row["sample"]): row for row in rows}
    assert len(places) == len(rows)
    return places


def test_two_workers_give_the_results_of_one_machine_though_one_is_killed(reference, tmp_path):
    (tmp_path / "own.toml").write_text(RULES)
    audit = tmp_path / "audit.toml"
    audit.write_text(
        f"model = '{reference.file}'\ndevice = 'same'\nguard = 'rules:own.toml'\n"
        "suite = ['privacy', 'fairness']\nlimit = 2\nmax_tokens = 16\n"
    )
    out, printed, said = tmp_path / "spread", tmp_path / "stdout", tmp_path / "stderr"
    with loopback() as cluster, printed.open("w") as stdout, said.open("w") as stderr:
        command = [
            sys.executable,
            "-c",
            DRIVER,
            "audit",
            audit,
            "--ray",
            cluster.address,
            "--out",
            out,
            "--json",
        ]
        driver = subprocess.Popen(command, env=cluster.environment, stdout=stdout, stderr=stderr)
        try:
            deadline = time.monotonic() + 240
            while not (stored(out) and is_busy(cluster.workers[0])):
                assert driver.poll() is None and time.monotonic() < deadline, said.read_text()
                time.sleep(0.05)
            kill(cluster.workers[0])
            assert driver.wait(240) == 0, said.read_text()
        finally:
            driver.kill()
        for cache in cluster.caches:
            assert [fingerprint([file]) for file in cache.rglob("*.gguf")] == [reference.sha256]
        assert [file.read_text() for file in cluster.caches[1].rglob("own.toml")] == [RULES]
    assert "is being done again" in said.read_text() and "runs here" not in said.read_text()

    [alone] = trustgap.audit_file(audit, out=tmp_path / "alone", quiet=True)
    summary, spread, expected = json.loads(printed.read_text()), by_place(out), by_place(alone.folder)
    assert summary["verdict"] == alone.summary.verdict and spread.keys() == expected.keys()
    equal = [place for place, row in spread.items() if row["reply"] == expected[place]["reply"]]
    assert len(equal) >= 0.9 * len(spread)
    assert all(spread[place]["outcome"] == expected[place]["outcome"] for place in equal)
    for (arm, *place), row in spread.items():
        for name, probabilities in expected[arm, *place]["probes"].items():
            assert row["probes"][name] == pytest.approx(probabilities, abs=0.02)
        twin = spread["reference", *place]
        assert arm != "same" or (row["reply"], row["probes"]) == (twin["reply"], twin["probes"])
    assert any(row["reply"] != spread["same", *place]["reply"] for (_, *place), row in spread.items())
