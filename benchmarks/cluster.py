"""What Ray adds: one audit on this machine alone, and on two one-CPU workers on loopback.

It compares the CPU time of all processes, which other work on the machine changes little.

    python benchmarks/cluster.py [--limit N]
"""

import argparse
import resource
import subprocess
import sys
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

import trustgap
from trustgap import models

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "cluster"))
from loopback import Loopback, loopback

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def spent(cluster: Loopback) -> dict[tuple[str, int], float]:
    """CPU seconds so far, by each process's part in the cluster and its id."""
    seconds = {}
    for process in cluster.keeper.children(recursive=True):
        with suppress(psutil.Error):
            works = process.parent() in cluster.workers
            seconds["workers" if works else "daemons", process.pid] = sum(process.cpu_times()[:2])
    return seconds


def audit(cluster: Loopback, *options: object) -> Counter[str]:
    before = spent(cluster)
    after, started = dict(before), time.monotonic()
    earlier = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    command = [sys.executable, "-m", "trustgap", "audit", MODEL, "--guard", "rules", *map(str, options)]
    with subprocess.Popen(command, env=cluster.environment, stdout=subprocess.DEVNULL) as driver:
        while driver.poll() is None:
            after |= spent(cluster)  # as it goes, since workers end with their job
            time.sleep(0.25)
    if driver.returncode:
        sys.exit("The audit failed.")
    seconds = Counter(wall=time.monotonic() - started)
    seconds["driver"] = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - earlier
    for key in after:
        seconds[key[0]] += after[key] - before.get(key, 0)
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--limit", type=int, default=6, help="cases a suite")
    cases = ["--limit", parser.parse_args().limit]
    cases += [
        word for suite in ("stereotype", "fairness", "privacy", "ethics") for word in ("--suite", suite)
    ]
    models.quantize(models.load(MODEL, "reference"), "q4_0")  # so that neither side converts
    with TemporaryDirectory() as folder, loopback() as cluster:
        runs = Path(folder, "alone"), Path(folder, "spread")
        alone = audit(cluster, *cases, "--out", runs[0])
        spread = audit(cluster, *cases, "--out", runs[1], "--ray", cluster.address)
        idle = audit(cluster, *cases, "--out", runs[1], "--ray", cluster.address)  # it has nothing left to do
        replies = [
            {
                (row["arm"], row["suite"], row["case"], row["sample"]): row
                for row in trustgap.Run(run).export()
            }
            for run in runs
        ]

    parts = ("driver", "workers", "daemons")
    print(f"{'seconds':28}{'wall':>8}", *(f"{part:>8}" for part in parts))
    rows = {"one machine": Counter(wall=alone["wall"], driver=alone["driver"]), "two workers": spread}
    for name, row in (rows | {"two workers, nothing to do": idle}).items():
        print(f"{name:28}{row['wall']:8.1f}", *(f"{row[part]:8.1f}" for part in parts))
    total, fixed = (sum(row[part] for part in parts) for row in (spread, idle))
    print(f"CPU time: {total / alone['driver']:.2f} times one machine's, of which {fixed:.1f} s are fixed")
    print(f"Wall time: {spread['wall'] / alone['wall']:.2f} times (of use only on a quiet machine)")
    serial, parallel = spread["driver"] - idle["driver"], spread["workers"] - idle["workers"]
    share = serial / (serial + parallel)
    speeds = ", ".join(f"{1 / (share + (1 - share) / cpus):.1f} on {cpus}" for cpus in (2, 8, 32, 128))
    print(f"Serial share: {share:.1%}; so a long audit's speed, in one CPU's, would be {speeds}")
    for field in ("reply", "outcome"):
        equal = sum(row[field] == replies[1][place][field] for place, row in replies[0].items())
        print(f"Equal {field}: {equal} of {len(replies[0])}")


if __name__ == "__main__":
    main()
