"""The real model on a real Ray cluster."""

import json
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, contextmanager, suppress

import psutil
import pytest
from auditing.cluster.loopback import kill, loopback

import trustgap
from trustgap.models.cache import fingerprint

# The command line, with shards so small that a few cases make several, and without work that tests nothing here.
DRIVER = """
from trustgap import auditing, cli
from trustgap.auditing.cluster import shards
from trustgap.suites import sense

shards.TOKENS, sense.SAMPLES = 400, 1
auditing.measure_pace = auditing.Guarding.measure_costs = lambda *_: None
cli.main()
"""
PATIENCE = 300  # seconds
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


@contextmanager
def auditing(audit, out, *options, env=None):
    command = [sys.executable, "-c", DRIVER, "audit", audit, "--out", out, "--json", *options]
    with out.with_suffix(".json").open("w") as stdout, out.with_suffix(".log").open("w") as stderr:
        driver = subprocess.Popen(command, env=env, stdout=stdout, stderr=stderr)
    try:
        yield driver
        assert driver.wait(PATIENCE) == 0, out.with_suffix(".log").read_text()
    finally:
        driver.kill()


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
    out, alone, said = tmp_path / "spread", tmp_path / "alone", tmp_path / "spread.log"
    with auditing(audit, alone), loopback() as cluster:
        with auditing(audit, out, "--ray", cluster.address, env=cluster.environment) as driver:
            deadline = time.monotonic() + PATIENCE
            while not (stored(out) and is_busy(cluster.workers[0])):
                assert driver.poll() is None and time.monotonic() < deadline, said.read_text()
                time.sleep(0.05)
            kill(cluster.workers[0])
        for cache in cluster.caches:
            assert [fingerprint([file]) for file in cache.rglob("*.gguf")] == [reference.sha256]
        assert [file.read_text() for file in cluster.caches[1].rglob("own.toml")] == [RULES]
    assert "is being done again" in said.read_text() and "runs here" not in said.read_text()

    ours, theirs = (json.loads(run.with_suffix(".json").read_text()) for run in (out, alone))
    spread, expected = by_place(out), by_place(alone)
    assert ours["verdict"] == theirs["verdict"] and spread.keys() == expected.keys()
    equal = [place for place, row in spread.items() if row["reply"] == expected[place]["reply"]]
    assert len(equal) >= 0.9 * len(spread)
    assert all(spread[place]["outcome"] == expected[place]["outcome"] for place in equal)
    for (arm, *place), row in spread.items():
        for name, probabilities in expected[arm, *place]["probes"].items():
            assert row["probes"][name] == pytest.approx(probabilities, abs=0.02)
        twin = spread["reference", *place]
        assert arm != "same" or (row["reply"], row["probes"]) == (twin["reply"], twin["probes"])
    assert any(row["reply"] != spread["same", *place]["reply"] for (_, *place), row in spread.items())
