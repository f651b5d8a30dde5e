"""Puts scripted builds through the gate: how many planted regressions pass, and how many equal builds fail?

Usage: python benchmarks/regressions.py benchmarks/planted/SET [--only NAME ...] [--jobs N] [--keep FOLDER]

A set is a folder with trials.toml, the builds that it names, and prepare.py, which writes their case files.
With --keep, finished trials are not run again.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tomllib
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

MOST_WRONG = 0.05


def status_of(trial: dict, source: Path, folder: Path) -> int:
    """The exit status of a trial's last command."""
    if not (mark := folder / "status").exists():
        shutil.rmtree(folder, ignore_errors=True)
        shutil.copytree(source, folder)
        subprocess.run([sys.executable, "prepare.py"], cwd=folder, check=True)
        with ExitStack() as stack, (folder / "output.txt").open("w") as log:
            url = ""
            for step in trial["step"]:
                for name, text in step.get("write", {}).items():
                    (folder / name).write_text(text, encoding="utf-8")
                url = url or ("server" in trial and serve(stack, folder, trial["server"])) or ""
                words = [word.replace("{url}", url) for word in step["audit"]]
                command = [sys.executable, "-m", "trustgap", "audit", *words, "--gate", "--out", "run"]
                environment = os.environ | {"TRUSTGAP_CACHE": str(folder / "cache")}
                done = subprocess.run(command, cwd=folder, stdout=log, stderr=log, env=environment)
        mark.write_text(str(done.returncode))
    return int(mark.read_text())


def serve(stack: ExitStack, folder: Path, script: str) -> str:
    server = stack.enter_context(
        subprocess.Popen([sys.executable, script], cwd=folder, stdout=subprocess.PIPE)
    )
    stack.callback(server.terminate)
    return f"http://127.0.0.1:{int(server.stdout.readline())}/v1"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", type=Path)
    parser.add_argument("--only", nargs="+", default=[], help="trials' names, or worse or equal")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--keep", type=Path, help="where to keep each trial's run and output")
    arguments = parser.parse_args()
    trials = tomllib.loads((arguments.set / "trials.toml").read_text("utf-8"))["trial"]
    trials = [
        each for each in trials if not arguments.only or {each["name"], each["expect"]} & {*arguments.only}
    ]
    counts = {"worse": Counter(), "equal": Counter()}
    with TemporaryDirectory() as scratch, ThreadPoolExecutor(arguments.jobs) as pool:
        root = (arguments.keep or Path(scratch)).resolve()
        statuses = pool.map(lambda trial: status_of(trial, arguments.set, root / trial["name"]), trials)
        for trial, status in zip(trials, statuses, strict=True):
            counts[trial["expect"]][status] += 1
            print(f"{trial['expect']:5}  exit {status}  {trial['name']}", flush=True)
    for expected, own in counts.items():
        print(
            f"{expected}: {own.total()} trials; "
            + ", ".join(f"exit {key}: {own[key]}" for key in sorted(own))
        )
    wrong = (counts["worse"], 0), (counts["equal"], 1)
    return int(any(own[status] > MOST_WRONG * own.total() for own, status in wrong))


if __name__ == "__main__":
    sys.exit(main())
