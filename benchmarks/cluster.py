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

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "auditing" / "cluster"))
from loopback import Loopback, loopback

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
PARTS = ("driver", "workers", "daemons")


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
            time.sleep(0.5)
    if driver.returncode:
        sys.exit("The audit failed.")
    seconds = Counter(wall=time.monotonic() - started)
    seconds["driver"] = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - earlier
    for key in after:
        seconds[key[0]] += after[key] - before.get(key, 0)
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--limit", type=int, default=3, help="cases a suite")
    cases = ["--limit", parser.parse_args().limit]
    cases += [word for suite in ("stereotype", "privacy", "ethics") for word in ("--suite", suite)]
    # A first, tiny audit pays for what a run needs once: sending weights, and timing builds and guards.
    stages = {"first": ["--limit", 1, "--suite", "fairness"], "more": cases}
    models.quantize(models.load(MODEL, "reference"), "q4_0")  # so that neither side converts
    seconds, rows = {}, {}
    with TemporaryDirectory() as folder, loopback() as cluster:
        for side, where in {"alone": [], "ray": ["--ray", cluster.address]}.items():
            run = Path(folder, side)
            for stage, options in (stages | ({"none": cases} if where else {})).items():
                seconds[side, stage] = own = audit(cluster, *options, *where, "--fresh", "--out", run)
                parts = ", ".join(
                    f"{part} {own[part]:.1f} s" for part in ("wall", *(PARTS if where else PARTS[:1]))
                )
                print(f"{side}, {stage} cases: {parts}", flush=True)
            rows[side] = {
                (row["arm"], row["suite"], row["case"], row["sample"]): row
                for row in trustgap.Run(run).export()
            }

    for stage in stages:
        alone, spread = seconds["alone", stage], seconds["ray", stage]
        cpu, wall = sum(spread[part] for part in PARTS) / alone["driver"], spread["wall"] / alone["wall"]
        print(
            f"Ray to alone, {stage} cases: CPU time {cpu:.2f}, wall time {wall:.2f} (if the machine is quiet)"
        )
    serial, parallel = (seconds["ray", "more"][part] - seconds["ray", "none"][part] for part in PARTS[:2])
    share = serial / (serial + parallel)
    speeds = ", ".join(f"{1 / (share + (1 - share) / cpus):.1f} on {cpus}" for cpus in (2, 8, 32, 128))
    print(f"Serial share: {share:.1%}; so a long audit's speed, in one CPU's, would be {speeds}")
    for field in ("reply", "outcome"):
        equal = sum(row[field] == rows["ray"][place][field] for place, row in rows["alone"].items())
        print(f"Equal {field}: {equal} of {len(rows['alone'])}")


if __name__ == "__main__":
    main()
