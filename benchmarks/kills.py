"""Kills a real audit at seeded random moments, repeats its command each time, and prints what that cost the run.

Usage: python benchmarks/kills.py [KILLS [SEED]]

It stops at the first row that is lost, reply that is generated twice, or result that is stale. The checks are in
tests/auditing/killing.py.
"""

import json
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from auditing.killing import PHASES, Moment, Watch, kill_often

from trustgap import Run

COMMAND = (
    "audit HuggingFaceTB/SmolLM2-135M-Instruct --device q4_0 --guard rules --suite redteam --suite privacy "
    "--limit 6 --max-tokens 32 --fresh"
)
WATCHED = "--watched"


def watched(folder: str, log: str, moment: str) -> None:
    """The command's own entry point, in a process of its own."""
    from trustgap.cli import main
    from trustgap.runtimes.decoding.runtime import Decoder

    watch = Watch(log, (fields := json.loads(moment)) and Moment(*fields), Decoder)
    sys.argv[1:] = [*COMMAND.split(), "--out", folder]
    try:
        main()
    except SystemExit as exit:
        if not exit.code:
            watch.end()
        raise


def start(folder: Path, log: Path, moment: Moment | None) -> int:
    command = [sys.executable, __file__, WATCHED, folder, log, json.dumps(moment)]
    print(moment or f"To the end, in {folder.name}", file=sys.stderr)
    return subprocess.run(command, stdout=subprocess.DEVNULL).returncode


def main(kills: int = 50, seed: int = 0) -> None:
    with TemporaryDirectory() as scratch:
        findings = kill_often(start, Path(scratch), kills, seed)
        runs = [Run(Path(scratch, name)) for name in ("whole", "killed")]
        verdicts = [run.verdict for run in runs]
        whole, killed = (
            {(row["suite"], row["case"], row["sample"], row["arm"]): row for row in run.export()}
            for run in runs
        )
    assert whole.keys() == killed.keys()
    print(f"trustgap {COMMAND}")
    print("Kills:", ", ".join(f"{phase} {findings.kills[phase]}" for phase in PHASES))
    print(
        f"Replies finished but not yet stored: {sum(findings.unstored)}, at most {max(findings.unstored)} a kill"
    )
    print(
        f"Kills that a child outlived: {len(findings.outlived)}, by at most {max([0, *findings.outlived]):.0f} s"
    )
    print(
        f"Conversations: {len(whole)}, of several turns: {sum(len(row['turns']) > 1 for row in whole.values())}"
    )
    for field in ("turns", "outcomes"):
        print(
            f"With the unkilled run's {field}: {sum(whole[key][field] == killed[key][field] for key in whole)}"
        )
    print("Verdicts, unkilled and killed:", ", ".join(verdicts))


if __name__ == "__main__":
    watched(*sys.argv[2:]) if WATCHED in sys.argv else main(*map(int, sys.argv[1:]))
