"""Times start-up, and all that reads a stored run, on made-up runs of 20,000 and 200,000 replies.

python benchmarks/large_run.py [--replies N]... [--shape samples|cases]... [--keep FOLDER]

Each step is a process of its own, so its time includes start-up and its memory is its own peak.
The page is opened in the system's Chromium. The two slowest steps, a comparison and a review, are timed on the last
shape alone. It needs 2 GB of disk.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path
from statistics import median
from typing import NamedTuple

SHAPES = ("samples", "cases")
PYTHON, TRUSTGAP = [sys.executable, "-c"], [sys.executable, "-m", "trustgap"]
MAKE = [sys.executable, Path(__file__).with_name("made_up_run.py")]
STARTS = {
    "`python -c pass` (peer)": [*PYTHON, "pass"],
    "`import trustgap`": [*PYTHON, "import trustgap"],
    **{
        f"`trustgap {words}`": [*TRUSTGAP, *words.split()]
        for words in ("--help", "--version", "reprot", "report --help", "guard --help", "audit --help")
    },
}
ROWS = """
import sqlite3, sys
db = sqlite3.connect(sys.argv[1] + "/run.db")
rows = [db.execute(f"SELECT {columns} FROM {table}").fetchall() for table, columns in
    [("cases", "*"), ("prompts", "id, messages"), ("replies", "id, prompt, sample, turn, text, stop"),
     ("outcomes", "*"), ("decisions", "*")]]
"""
# These print the seconds of their parts, a line each.
TIMED = """
import sys, time, trustgap
from contextlib import contextmanager
@contextmanager
def timed(name):
    start = time.perf_counter()
    yield
    print(name, time.perf_counter() - start)
"""
IN_PYTHON = f"""{TIMED}
run = trustgap.Run(sys.argv[1])
with timed("read and measure"):
    run.evidence
with timed("summarize"):
    run.summary
for format in ("html", "md", "json", "junit", "csv"):
    with timed(f"write {{format}}"):
        run.report(format)
"""
REREAD = f"""{TIMED}
from pathlib import Path
from trustgap.store import reading
with reading(Path(sys.argv[1])) as store:
    places = [(build.name, suite) for build, _ in store.arms() for suite in store.suites()]
    with timed("`facts`"):
        store.facts()
    with timed("`cases`"):
        [store.cases(suite) for suite in store.suites()]
    with timed("`filled`"):
        [len(store.filled(*place)) for place in places]
    with timed("`observations`"):
        [len(store.observations(*place)) for place in places]
"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    printed: str


def cost(command: list[str | Path], status: int = 0, printed: bool = False) -> Cost:
    start = time.perf_counter()
    process = subprocess.Popen(
        command,
        stdout=subprocess.PIPE if printed else subprocess.DEVNULL,
        stderr=subprocess.DEVNULL if status else None,
        text=True,
    )
    text = process.stdout.read() if printed else ""
    _, ended, usage = os.wait4(process.pid, 0)
    assert os.waitstatus_to_exitcode(ended) == status, command
    return Cost(time.perf_counter() - start, usage.ru_maxrss / 1024, text)


def start_up() -> None:
    print("| Start-up, median of 5 | Seconds |\n|---|--:|")
    for name, command in STARTS.items():
        seconds = median(cost(command, status=2 * ("reprot" in name)).seconds for _ in range(5))
        print(f"| {name} | {seconds:.3f} |", flush=True)


def make(run: Path, shape: str, replies: int) -> dict[str, str]:
    stored, seconds = cost([*MAKE, run, shape, str(replies)], printed=True).printed.split()
    return {"Replies": f"{int(stored):,}", "Storing one": f"{float(seconds) * 1e6:.0f} µs"}


def column(run: Path, whole: bool) -> dict[str, str]:
    cells = {}

    def step(name: str, *command: str | Path, parts: bool = False) -> None:
        took = cost(list(command), printed=parts)
        cells[name] = f"{took.seconds:.1f} s, {took.megabytes:.0f} MB"
        for part, _, seconds in (line.rpartition(" ") for line in took.printed.splitlines()):
            cells[f"- {part}"] = f"{float(seconds):.2f} s"

    print(f"Timing {run.name}", file=sys.stderr)
    step("The same rows from SQLite (peer)", *PYTHON, ROWS, run)
    step("`trustgap report`", *TRUSTGAP, "report", run)
    cells |= page(run / "report.html")
    step("`Run.report`, in all five formats", *PYTHON, IN_PYTHON, run, parts=True)
    step("Reading the store again", *PYTHON, REREAD, run, parts=True)
    step("`trustgap export`", *TRUSTGAP, "export", run)
    if whole:
        later = shutil.copytree(run, run.with_name(f"{run.name}-later"))
        step("`trustgap report RUN RUN`", *TRUSTGAP, "report", run, later)
        step("`trustgap review`", *TRUSTGAP, "review", later)
        shutil.rmtree(later)
    return cells


def page(path: Path) -> dict[str, str]:
    from playwright.sync_api import sync_playwright

    painted = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        start = time.perf_counter()
        tab.goto(path.as_uri())
        tab.evaluate(painted)
        loaded = time.perf_counter()
        tab.locator("summary").last.click()
        tab.evaluate(painted)
        unfolded = time.perf_counter()
    return {
        "- page size": f"{path.stat().st_size / 1e6:.2f} MB",
        "- page load": f"{loaded - start:.2f} s",
        "- scroll and unfold": f"{unfolded - loaded:.2f} s",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replies", type=int, action="append")
    parser.add_argument("--shape", choices=SHAPES, action="append")
    parser.add_argument("--keep", type=Path, help="a new folder to leave the runs in")
    options = parser.parse_args()
    start_up()
    shapes = options.shape or SHAPES
    sizes = list(product(shapes, options.replies or (20_000, 200_000)))
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(2) as pool:
        runs = [(options.keep or Path(scratch)).resolve() / f"{shape}-{replies}" for shape, replies in sizes]
        made = list(pool.map(make, runs, *zip(*sizes, strict=True)))
        columns = {
            f"Many {shape}, {replies:,}": cells | column(run, whole=shape == shapes[-1])
            for run, cells, (shape, replies) in zip(runs, made, sizes, strict=True)
        }
    print(f"\n| | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
    for name in [*columns.values()][-1]:
        print(f"| {name} | {' | '.join(cells.get(name, '') for cells in columns.values())} |")


if __name__ == "__main__":
    main()
